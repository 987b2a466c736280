"""The four providers' APIs, as far as Counterfoil uses them."""

import json
import re
import uuid
from collections.abc import Callable
from email import message_from_bytes, policy
from urllib.parse import unquote

from tests.harness.api import Json
from tests.harness.stubs import Answer, Receiver, Request

KEY = "provider-key-HUNTER2"
PROVIDERS = ["postmark", "resend", "sendgrid", "mailgun"]
_SENDING = re.compile(r"/email|/emails|/v3/mail/send|/v3/[^/]+/messages")
_UNSUPPRESSING = re.compile(r"/(suppressions|v3/[^/]+/bounces)/(?P<address>[^/]+@[^/]+)")


def fields_of(request: Request) -> object:
    """Its JSON, or the sorted parts of its form."""
    kind = request.headers["content-type"]
    if "json" in kind:
        return request.json()
    raw = f"Content-Type: {kind}\r\n\r\n".encode() + request.body
    parts = message_from_bytes(raw, policy=policy.HTTP).iter_parts()
    return sorted(
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename() or "",
            part.get_content_type(),
            part.get_payload(decode=True),
        )
        for part in parts
    )


def receipt_of(request: Request) -> str:
    return str(re.findall(r"<([\w-]{36})@", request.body.decode(errors="replace"))[0])


class ProviderApi(Receiver):
    def __init__(self, provider: str) -> None:
        super().__init__()
        self.provider = provider
        self.transport = f"{self.url.replace('//', f'//{KEY}@')}?provider={provider}&name=api"
        self.suppressed: set[str] = set()
        self.delivered: list[Request] = []
        # What a GET answers, by its path.
        self.settings: dict[str, Answer] = {}
        self.on_send: Callable[[Request], Answer | None] = self.accept

    def sends(self) -> list[Request]:
        return [each for each in self.requests if _SENDING.fullmatch(each.path)]

    def answer(self, request: Request) -> Answer | None:
        path = unquote(request.path).partition("?")[0]
        if request.method == "GET":
            return self.settings.get(path, Answer(404))
        if _SENDING.fullmatch(path):
            return self.on_send(request)
        if path == "/message-streams/outbound/suppressions/delete":
            self.suppressed.discard(request.json()["Suppressions"][0]["EmailAddress"])
            return Answer(content={"Suppressions": [{"Status": "Deleted"}]})
        named = _UNSUPPRESSING.fullmatch(path) if request.method == "DELETE" else None
        if named is None or named["address"] not in self.suppressed:
            return Answer(404)
        self.suppressed.remove(named["address"])
        return Answer()

    def accept(self, request: Request) -> Answer:
        """Only Postmark says at once that it holds an address back."""
        is_held = any(address.encode() in request.body for address in self.suppressed)
        if not is_held or b"bypass_list_management" in request.body:
            self.delivered.append(request)
        elif self.provider == "postmark":
            return Answer(422, {"ErrorCode": 406, "Message": json.dumps(list(self.suppressed))})
        its_id = uuid.uuid4().hex
        answers: dict[str, Json] = {
            "postmark": {"ErrorCode": 0, "MessageID": its_id, "Message": "OK"},
            "resend": {"id": its_id},
            "mailgun": {"id": f"<{its_id}@example.com>", "message": "Queued. Thank you."},
        }
        if self.provider in answers:
            return Answer(content=answers[self.provider])
        return Answer(202, b"", headers={"X-Message-Id": its_id})
