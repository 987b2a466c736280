"""What is sent over HTTP, and what follows each kind of answer."""

import json
import re
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import psycopg

from tests.harness.api import expect
from tests.harness.environment import clean_environment
from tests.harness.mail_server import MailServer
from tests.harness.stubs import Answer, Receiver, Request
from tests.harness.waiting import PATIENCE, wait_for
from tests.providers.conftest import Start, only
from tests.providers.stand_in import KEY, ProviderApi, fields_of, receipt_of

FILES = [
    {"filename": "Terms 1.pdf", "content_type": "application/pdf", "base64": "JVBERi0A/w=="},
    {"filename": "a.png", "content_type": "image/png", "base64": "iVBORw==", "content_id": "logo"},
]


def essence(request: Request) -> object:
    login = request.headers.get("x-postmark-server-token") or request.headers["authorization"]
    fields = fields_of(request) if request.body.strip(b"{}") else None
    # Postmark's SDK writes out that an attachment has no id.
    written = json.dumps(fields, sort_keys=True, default=repr).replace('"ContentID": null, ', "")
    return request.method, unquote(request.path), login, json.loads(written)


def test_we_send_what_the_providers_own_sdk_sends(provider: ProviderApi, start: Start) -> None:
    api, to = start(provider.transport).api, "zoe+1@example.org"
    words = {"subject": "Zoë's terms", "text": "Grüße", "html": '<img src="cid:logo">'}
    content = words | {"headers": {"X-Order": "7"}, "attachments": FILES}
    byline = {"from_name": "Acme, Inc.", "reply_to": "help@example.com"}
    receipt_id = api.ask("other_email", email=to, content=content, **byline)["receipt_id"]
    (tried,) = api.wait_for_delivery(receipt_id, "sent")["tries"]
    assert len(tried["provider_message_id"]) == 32
    expect(200, api.post("/v1/suppressions/lift", json={"email": to}))
    ours, provider.requests = provider.requests, []
    assert ours[0].headers["user-agent"].startswith("Counterfoil")
    assert (receipt_id in ours[0].headers.get("idempotency-key", "")) == (
        provider.provider == "resend"
    )

    headers = {
        "Message-ID": f"<{receipt_id}@example.com>",
        "X-Order": "7",
        "X-Receipt-Id": receipt_id,
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "OOF, AutoReply",
        "References": f"<thread.{receipt_id}@example.com>",
        "X-Report-Id": re.findall(r"\w{32}\.\w{32}", ours[0].body.decode(errors="replace"))[0],
    }
    people = {"name": "Acme, Inc.", "from": "accounts@example.com", "to": to}
    email = words | people | {"replyTo": "help@example.com", "receiptId": receipt_id}
    given = json.dumps(email | {"headers": headers, "files": FILES})
    script = Path(__file__).with_name("sdk.cjs")
    command: list[str | Path] = ["node", script, provider.provider, provider.url, KEY, given]
    subprocess.run(command, env=clean_environment(provider.url), timeout=PATIENCE, check=True)
    # SendGrid's SDK has no method for its lists.
    compared = ours[:1] if provider.provider == "sendgrid" else ours
    assert list(map(essence, compared)) == list(map(essence, provider.requests))


@only("mailgun")
def test_a_name_cannot_be_one_of_mailguns_variables(provider: ProviderApi, start: Start) -> None:
    api = start(f"{provider.transport}&domain=mg.example.com").api
    fields = {"link_url": "https://app.example.com", "variables": {"team": "%unsubscribe_url%"}}
    api.wait_for_delivery(
        api.ask("invitation", email="a@example.org", **fields)["receipt_id"], "sent"
    )
    (sent,) = provider.sends()
    assert sent.path == "/v3/mg.example.com/messages"
    assert b"unsubscribe_url%" in sent.body and b"%unsubscribe_url%" not in sent.body


@only("postmark")
def test_a_strange_answer_is_a_failed_try_with_a_fixed_reason(
    provider: ProviderApi, mail: MailServer, start: Start
) -> None:
    api = start(provider.transport, mail.url, SEND_TIMEOUT="500ms").api

    def never(_: Request) -> None:
        time.sleep(4)

    with Receiver() as elsewhere:
        cases = [
            (
                Answer(content=b"<html>a@example.org HUNTER2"),
                "unknown",
                "provider_answer_unreadable",
            ),
            (
                Answer(content=b" " * 10_000, is_endless=True),
                "unknown",
                "provider_answer_unreadable",
            ),
            (Answer(401, b"[" * 10_000, is_endless=True), "refused", "provider_key_refused"),
            (Answer(307, headers={"Location": elsewhere.url}), "refused", "http_307"),
            (None, "unknown", "connection_lost"),
            (never, "unknown", "timeout"),
        ]
        for number, (answer, outcome, reason) in enumerate(cases):
            provider.on_send = never if callable(answer) else lambda _, it=answer: it  # type: ignore[misc]
            receipt = api.ask(user_id=f"user-{number}", email=f"{number}@example.org")
            first = api.wait_for_delivery(receipt["receipt_id"], "sent")["tries"][0]
            assert (first["outcome"], first["reason"]) == (outcome, reason)
            # A success in between, so that no pause begins.
            provider.on_send = provider.accept
            receipt = api.ask(user_id=f"other-{number}", email=f"other-{number}@example.org")
            api.wait_for_delivery(receipt["receipt_id"], "sent")
        assert elsewhere.requests == []


@only("resend")
def test_a_throttled_email_waits_as_long_as_it_is_told(
    provider: ProviderApi, start: Start, database_url: str
) -> None:
    server = start(provider.transport)
    provider.on_send = lambda _: Answer(429, {"name": "rate_limit_exceeded"}, retry_after="1800")
    receipt_id = server.api.ask(user_id="ann", email="ann@example.org")["receipt_id"]
    wait_for("the try", lambda: server.api.receipt(receipt_id)["delivery"]["reason"])
    with psycopg.connect(database_url) as database:
        waits = "SELECT reason, due_at > now() + '29 min' FROM counterfoil.outbox"
        assert database.execute(waits).fetchall() == [("provider_throttled", True)]
        assert database.execute("TABLE counterfoil.circuits").fetchall() == []


@only("postmark")
def test_killing_the_api_amid_a_thousand_emails_loses_none(
    provider: ProviderApi, mail: MailServer, start: Start, database_url: str
) -> None:
    api = start(provider.transport, role="api").api
    with ThreadPoolExecutor(8) as pool:
        receipts = pool.map(
            lambda n: api.ask(user_id=f"u{n}", email=f"{n}@example.org"), range(1000)
        )
        receipt_ids = {receipt["receipt_id"] for receipt in receipts}
    dying = threading.Event()

    def die_halfway(request: Request) -> Answer | None:
        """Those under way are taken and never answered, and then nothing listens."""
        answer = provider.accept(request)
        if len(provider.delivered) < 400:
            return answer
        dying.set()
        return None

    provider.on_send = die_halfway
    start(provider.transport, mail.url)
    assert dying.wait(PATIENCE)
    provider.__exit__()
    with psycopg.connect(database_url, autocommit=True) as database:
        unsent = "SELECT FROM counterfoil.outbox WHERE state <> 'sent' LIMIT 1"
        wait_for("every email", lambda: not database.execute(unsent).fetchall())
        unknown = (
            "SELECT receipt_id::text FROM counterfoil.delivery_tries WHERE outcome = 'unknown'"
        )
        doubtful = {receipt_id for (receipt_id,) in database.execute(unknown)}

    copies = Counter([*map(receipt_of, provider.delivered), *(it.receipt_id for it in mail.emails)])
    assert set(copies) == receipt_ids
    assert set() < {receipt_id for receipt_id, count in copies.items() if count > 1} <= doubtful
