"""`verify_webhook`, against the Standard Webhooks library and a real delivery."""

import base64
import json
import queue
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from standardwebhooks import Webhook

from counterfoil import InvalidSignatureError, verify_webhook
from tests.harness.command import dev
from tests.harness.waiting import PATIENCE

SECRET, OTHER = (f"whsec_{base64.b64encode(bytes([n]) * 32).decode()}" for n in (1, 2))
BODY = json.dumps({"id": "1", "type": "from_a_later_release", "user_id": "Zoë"}, ensure_ascii=False)


def signed(*secrets: str, minutes: int = 0) -> dict[str, str]:
    at = datetime.now(UTC) + timedelta(minutes=minutes)
    return {
        "Webhook-Id": "1",
        "Webhook-Timestamp": str(int(at.timestamp())),
        "Webhook-Signature": " ".join(Webhook(secret).sign("1", at, BODY) for secret in secrets),
    }


def test_any_shared_secret_will_do() -> None:
    assert verify_webhook(BODY.encode(), signed(OTHER, SECRET), SECRET) == json.loads(BODY)
    assert verify_webhook(BODY.encode(), signed(SECRET), [OTHER, SECRET]) == json.loads(BODY)


def test_a_changed_old_or_unsigned_webhook_is_refused() -> None:
    for body, headers in [
        (BODY + " ", signed(SECRET)),
        (BODY, signed(OTHER)),
        (BODY, signed(SECRET) | {"Webhook-Id": "2"}),
        (BODY, signed(SECRET, minutes=-6)),
        (BODY, signed(SECRET, minutes=7)),
        (BODY, signed()),
        (BODY, {}),
    ]:
        with pytest.raises(InvalidSignatureError):
            verify_webhook(body.encode(), headers, SECRET)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["Webhook-Timestamp", "Webhook-Signature"]), st.text(st.characters()))
def test_a_malformed_header_raises_only_that_error(name: str, value: str) -> None:
    with pytest.raises(InvalidSignatureError):
        verify_webhook(BODY.encode(), signed(SECRET) | {name: value}, SECRET)


@pytest.mark.parametrize("secret", ["", "whsec_", "whsec_not base64"])
def test_a_malformed_secret_is_the_callers_fault(secret: str) -> None:
    with pytest.raises(ValueError, match="whsec_"):
        verify_webhook(BODY.encode(), signed(SECRET), secret)


def test_counterfoils_own_webhook_is_accepted(tmp_path: Path) -> None:
    arrived: queue.Queue[tuple[bytes, dict[str, str]]] = queue.Queue()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            arrived.put((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
            self.send_response_only(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{receiver.server_port}"
        with dev(tmp_path / "dev.log", {"WEBHOOK_URL": url, "WEBHOOK_SECRETS": SECRET}) as server:
            server.api.put("/v1/users/42", json={"email": "ada@example.com"})
            server.api.put("/v1/users/42", json={"suspended": True})
            event = verify_webhook(*arrived.get(timeout=PATIENCE), SECRET)
    assert (event["type"], event["user_id"]) == ("user_suspended", "42")
