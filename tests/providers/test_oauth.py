"""XOAUTH2, with tokens that expire while mail is waiting."""

import asyncio
import base64
import time
from collections.abc import Iterator
from urllib.parse import parse_qs

import pytest
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session

from tests.harness.api import expect
from tests.harness.mail_server import Email, MailServer
from tests.harness.stubs import Answer, Receiver, Request
from tests.harness.waiting import wait_for
from tests.providers.conftest import Start

SCOPE = "https://outlook.office365.com/.default"
LIFETIME = 2


class Tokens(Receiver):
    def __init__(self) -> None:
        super().__init__()
        self.ends: dict[str, float] = {}

    def answer(self, request: Request) -> Answer:
        form = {name: value for name, (value,) in parse_qs(request.body.decode()).items()}
        client = {"client_id": "app", "client_secret": "a&HUNTER2", "scope": SCOPE}
        if form != client | {"grant_type": "client_credentials"}:
            return Answer(401, {"error": "invalid_client"})
        token = f"HUNTER2-{len(self.requests)}"
        self.ends[token] = time.monotonic() + LIFETIME
        return Answer(content={"access_token": token, "expires_in": LIFETIME})

    def is_valid(self, token: str) -> bool:
        return self.ends.get(token, 0) > time.monotonic()


class Exchange(MailServer):
    """Takes no password, and no mail on a connection whose token has ended."""

    def __init__(self, tokens: Tokens) -> None:
        super().__init__()
        self.tokens = tokens

    async def auth_XOAUTH2(self, _: SMTP, arguments: list[str]) -> AuthResult:
        user, bearer = base64.b64decode(arguments[1]).decode().split("\x01")[:2]
        token = bearer.removeprefix("auth=Bearer ")
        is_valid = user == "user=accounts@example.com" and self.tokens.is_valid(token)
        return AuthResult(success=is_valid, handled=False, auth_data=token)

    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        if not self.tokens.is_valid(str(session.auth_data)):
            return "535 5.7.3 Authentication unsuccessful"
        return await super().handle_RCPT(server, session, envelope, address, options)

    async def take(self, email: Email) -> str | None:
        await asyncio.sleep(0.2)
        return await super().take(email)

    def transport(self, secret: str = "a%26HUNTER2") -> str:
        options = f"oauth_token_url={self.tokens.url}&oauth_client_id=app&oauth_scope={SCOPE}"
        return f"smtp://accounts%40example.com:{secret}@127.0.0.1:{self.port}?{options}"


@pytest.fixture
def exchange() -> Iterator[Exchange]:
    with Tokens() as tokens:
        server = Exchange(tokens)
        with server.running(auth_require_tls=False, auth_required=True):
            yield server


def test_tokens_that_end_or_are_revoked_in_a_backlog_cost_no_email(
    exchange: Exchange, start: Start
) -> None:
    api = start(exchange.transport(), role="api").api
    receipts = [api.ask(user_id=f"u{n}", email=f"{n}@example.org") for n in range(60)]
    start(exchange.transport(), SEND_CONCURRENCY="2")
    wait_for("a renewal", lambda: len(exchange.tokens.ends) > 1)
    exchange.tokens.ends.clear()
    wait_for("every email", lambda: len(exchange.emails) == len(receipts))
    assert {it.receipt_id for it in exchange.emails} == {it["receipt_id"] for it in receipts}
    assert 3 <= len(exchange.tokens.requests) < len(receipts) / 2


def test_a_wrong_secret_is_named(exchange: Exchange, start: Start) -> None:
    checks = expect(200, start(exchange.transport("wrong")).api.get("/v1/doctor"))["checks"]
    (mail,) = (check for check in checks if check["name"] == "mail")
    assert "oauth_failed" in mail["detail"] and "client secret" in mail["remedy"]
