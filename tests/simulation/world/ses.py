"""The provider as SES's SendEmail."""

from aiohttp import web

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
        content = call["Content"]["Simple"]
        headers = {header["Name"]: header["Value"] for header in content["Headers"]}
        (to,) = call["Destination"]["ToAddresses"]
        offered = Email.read(headers["X-Receipt-Id"], to, content["Body"]["Text"]["Data"])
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
