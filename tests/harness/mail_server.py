"""An SMTP server that keeps what it is sent.

Until an address is `mended`, its first word decides the answer: `gone` has no mailbox, `blocked` is
refused for good, `busy` and `greylisted` are put off, and `silent` is never answered.
"""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session

from tests.harness.ports import free_port
from tests.harness.waiting import PATIENCE, wait_for

_REFUSALS = {
    "gone": "550 5.1.1 No such user",
    "blocked": "554 5.6.0 Message refused",
    "greylisted": "450 4.2.0 Recipient address rejected: Greylisted",
    "busy": "451 4.3.0 Try again later",
}


@dataclass(frozen=True)
class Email:
    return_path: str
    recipients: list[str]
    encrypted: bool
    message: EmailMessage

    @property
    def receipt_id(self) -> str:
        return str(self.message["X-Receipt-Id"])

    def body(self, subtype: str = "plain") -> str:
        part = self.message.get_body((subtype,))
        assert part is not None
        return str(part.get_content()).replace("\r\n", "\n")


class MailServer:
    def __init__(self, port: int | None = None) -> None:
        self.port = port or free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.mended: set[str] = set()
        self.down = False
        self.emails: list[Email] = []

    def copies(self, receipt_id: str) -> list[Email]:
        return [email for email in self.emails if email.receipt_id == receipt_id]

    def email(self, receipt_id: str) -> Email:
        return wait_for("the email", lambda: self.copies(receipt_id))[-1]

    def token(self, receipt_id: str) -> str:
        return str(re.findall(r"token=(\w+)", self.email(receipt_id).body())[0])

    def code(self, receipt_id: str) -> str:
        return str(re.findall(r"(?<!#)\b\d{6}\b", self.email(receipt_id).body())[0])

    async def listen(self) -> asyncio.Server:
        """On the running loop, where `running` uses a thread."""
        return await asyncio.get_running_loop().create_server(
            lambda: SMTP(self, hostname="localhost"), "127.0.0.1", self.port
        )

    @contextmanager
    def running(self, **options: Any) -> Iterator[None]:
        """The options are aiosmtpd's."""
        controller = Controller(
            self,
            "127.0.0.1",
            self.port,
            server_hostname="localhost",
            ready_timeout=PATIENCE,
            **options,
        )
        controller.start()
        try:
            yield
        finally:
            controller.stop()

    async def refusal_of(self, address: str) -> str | None:
        if address in self.mended:
            return None
        if address.startswith("silent"):
            await asyncio.Event().wait()
        return next((it for word, it in _REFUSALS.items() if address.startswith(word)), None)

    async def take(self, email: Email) -> str | None:
        """Gives the answer, or `None` to hang up."""
        self.emails.append(email)
        return "250 OK"

    async def handle_MAIL(
        self, _: SMTP, __: Session, envelope: Envelope, address: str, ___: list[str]
    ) -> str:
        if address.startswith("refused"):
            return "550 5.7.1 Sender not allowed"
        envelope.mail_from = None if self.down else address
        return "421 4.3.2 Service not available" if self.down else "250 OK"

    async def handle_RCPT(
        self, _: SMTP, __: Session, envelope: Envelope, address: str, ___: list[str]
    ) -> str:
        if refusal := await self.refusal_of(address):
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, _: Session, envelope: Envelope) -> str:
        transport = server.transport
        assert transport
        message = message_from_bytes(envelope.original_content or b"", policy=policy.default)
        encrypted = bool(transport.get_extra_info("ssl_object"))
        answer = await self.take(
            Email(envelope.mail_from or "", envelope.rcpt_tos, encrypted, message)
        )
        if answer is None:
            transport.close()
        return answer or "421 Nobody hears this"


@contextmanager
def mail_server() -> Iterator[MailServer]:
    server = MailServer()
    with server.running():
        yield server
