"""The provider as an SMTP server."""

import asyncio
import email.policy
from email.parser import BytesParser

from aiosmtpd.smtp import SMTP, Envelope, Session

from tests.harness.ports import free_port
from tests.simulation.world.provider import ACCEPTANCES, Conduct, Email, Provider


class SmtpFront:
    """Refusals quote the address, as real servers do, to tempt the product into logging it."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._port = free_port()
        self.url = f"smtp://127.0.0.1:{self._port}"
        self.is_down = False

    async def listen(self) -> asyncio.Server:
        loop = asyncio.get_running_loop()
        return await loop.create_server(
            lambda: SMTP(self, hostname="localhost"), "127.0.0.1", self._port
        )

    async def handle_MAIL(
        self, _server: SMTP, _session: Session, envelope: Envelope, address: str, _: list[str]
    ) -> str:
        envelope.mail_from = None if self.is_down else address
        return "451 4.3.2 out of service" if self.is_down else "250 OK"

    async def handle_RCPT(
        self, _server: SMTP, _session: Session, envelope: Envelope, address: str, _: list[str]
    ) -> str:
        if self._provider.traps.spring(lambda conduct: conduct is Conduct.REFUSE_RECIPIENT):
            self._provider.unknown_recipients.add(address)
            return f"550 5.1.1 <{address}>: no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, _session: Session, envelope: Envelope) -> str:
        message = BytesParser(policy=email.policy.default).parsebytes(
            envelope.original_content or b""
        )
        text = message.get_body(("plain",))
        assert text and envelope.mail_from and server.transport
        (to,) = envelope.rcpt_tos
        offered = Email.read(str(message["X-Receipt-Id"]), to, text.get_content())
        trap = self._provider.traps.spring(lambda conduct: conduct is not Conduct.REFUSE_RECIPIENT)
        handover = await self._provider.take(offered, envelope.mail_from, trap or Conduct.ACCEPT)
        match handover.conduct:
            case conduct if conduct in ACCEPTANCES:
                return f"250 OK: queued as {handover.message_id}"
            case Conduct.THROTTLE:
                return f"451 4.7.1 too much mail for <{to}>"
            case Conduct.REFUSE_SENDER:
                return f"454 4.7.0 this account may not write to <{to}> for now"
        server.transport.close()
        return "421 nobody hears this"
