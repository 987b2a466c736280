"""The provider as an SMTP server."""

from tests.harness import mail_server
from tests.simulation.world.provider import ACCEPTANCES, Conduct, Email, Provider


class SmtpFront(mail_server.MailServer):
    """Refusals quote the address, as real servers do, to tempt the product into logging it."""

    def __init__(self, provider: Provider) -> None:
        super().__init__()
        self._provider = provider

    async def refusal_of(self, address: str) -> str | None:
        if not self._provider.traps.spring(lambda conduct: conduct is Conduct.REFUSE_RECIPIENT):
            return None
        self._provider.unknown_recipients.add(address)
        return f"550 5.1.1 <{address}>: no such user"

    async def take(self, email: mail_server.Email) -> str | None:
        (to,) = email.recipients
        offered = Email.read(email.receipt_id, to, email.body())
        handover = await self._provider.take(offered, email.return_path)
        match handover.conduct:
            case conduct if conduct in ACCEPTANCES:
                return f"250 OK: queued as {handover.message_id}"
            case Conduct.THROTTLE:
                return f"451 4.7.1 too much mail for <{to}>"
            case Conduct.REFUSE_SENDER:
                return f"454 4.7.0 this account may not write to <{to}> for now"
        return None
