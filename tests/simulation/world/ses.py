"""The provider as SES's SendEmail."""

from base64 import b64decode
from email import message_from_bytes, policy

from aiohttp import web

from tests.harness import mail_server
from tests.harness.api import Json
from tests.simulation.world.provider import ACCEPTANCES, Conduct, Email, Provider

_ERRORS = {
    Conduct.THROTTLE: (429, "TooManyRequestsException", "Maximum sending rate exceeded."),
    Conduct.REFUSE_SENDER: (400, "MessageRejected", "Email address is not verified: {to}"),
}


class SesFront:
    url = "ses"

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self.down = False

    async def send_email(self, request: web.Request) -> web.Response:
        call = await request.json()
        (to,) = call["Destination"]["ToAddresses"]
        offered = _read(call["Content"], to)
        outage = Conduct.REFUSE_SENDER if self.down else None
        handover = await self._provider.take(offered, call["FromEmailAddress"], outage)
        conduct = handover.conduct
        if conduct in ACCEPTANCES:
            return web.json_response({"MessageId": handover.message_id})
        if conduct in _ERRORS:
            status, name, text = _ERRORS[conduct]
            body = {"message": text.format(to=to)}
            return web.json_response(body, status=status, headers={"x-amzn-ErrorType": name})
        if request.transport:
            request.transport.abort()
        return web.Response(status=500)


def _read(content: Json, to: str) -> Email:
    if simple := content.get("Simple"):
        headers = {header["Name"]: header["Value"] for header in simple["Headers"]}
        return Email.read(headers["X-Receipt-Id"], to, simple["Body"]["Text"]["Data"])
    message = message_from_bytes(b64decode(content["Raw"]["Data"]), policy=policy.default)
    raw = mail_server.Email("", [to], encrypted=False, message=message)
    return Email.read(raw.receipt_id, to, raw.body())
