"""The provider as Postmark's API."""

from aiohttp import web

from tests.harness.ports import free_port
from tests.simulation.world.provider import ACCEPTANCES, Conduct, Email, Provider

_ERRORS = {
    Conduct.THROTTLE: (429, 0, "Rate limit exceeded."),
    Conduct.REFUSE_SENDER: (422, 412, "While your account is pending, you cannot write to {to}."),
}


class HttpFront:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self.port = free_port()
        self.url = f"http://key@127.0.0.1:{self.port}"
        self.down = False

    async def send_email(self, request: web.Request) -> web.Response:
        call = await request.json()
        if self.down:
            return web.Response(status=503)
        offered = Email.read(call["Metadata"]["receipt_id"], call["To"], call["TextBody"])
        handover = await self._provider.take(offered, call["From"])
        if handover.conduct in ACCEPTANCES:
            return web.json_response({"ErrorCode": 0, "MessageID": handover.message_id})
        if handover.conduct in _ERRORS:
            status, code, text = _ERRORS[handover.conduct]
            body = {"ErrorCode": code, "Message": text.format(to=offered.to)}
            return web.json_response(body, status=status)
        if request.transport:
            request.transport.abort()
        return web.Response(status=500)
