"""HTTP servers that record what they are sent: any receiver, and SES as far as MiniStack is not."""

import json
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tests.harness.api import Json


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes

    def json(self) -> Json:
        content: Json = json.loads(self.body)
        return content


@dataclass(frozen=True)
class Answer:
    status: int = 200
    content: Json | bytes = field(default_factory=dict)
    error_type: str | None = None
    retry_after: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Whether `content` is repeated until the client hangs up.
    is_endless: bool = False


class Receiver(ThreadingHTTPServer):
    """Answers every request with `status`."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.status = 200

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: Request) -> Answer | None:
        """`None` hangs up instead."""
        return Answer(self.status)


def accept(_: Request) -> Answer:
    return Answer(content={"MessageId": str(uuid.uuid4())})


class Ses(Receiver):
    """Keeps headers and tags, which MiniStack drops, and fails as a test tells it to."""

    def __init__(self, rate: int = 200) -> None:
        super().__init__()
        self._rate = rate
        self.on_send: Callable[[Request], Answer | None] = accept
        self.on_delete = Answer()

    def sends(self) -> list[Json]:
        return [each.json() for each in self.requests if each.path == "/v2/email/outbound-emails"]

    def answer(self, request: Request) -> Answer | None:
        if request.path == "/v2/email/outbound-emails":
            return self.on_send(request)
        if request.path == "/v2/email/account":
            quota = {"Max24HourSend": 50_000, "MaxSendRate": self._rate, "SentLast24Hours": 0}
            account = {"SendQuota": quota, "SendingEnabled": True, "ProductionAccessEnabled": True}
            return Answer(content=account)
        if request.method == "DELETE":
            return self.on_delete
        return Answer(404, error_type="NotFoundException")


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def _handle(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, self.path, headers, body)
        self.server.requests.append(request)
        if (answer := self.server.answer(request)) is None:
            return
        content = answer.content
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(answer.status)
        self.send_header("Content-Type", "application/json")
        if not answer.is_endless:
            self.send_header("Content-Length", str(len(content)))
        for name, value in answer.headers.items():
            self.send_header(name, value)
        self.send_header("Connection", "close")
        if answer.error_type:
            self.send_header("X-Amzn-ErrorType", answer.error_type)
        if answer.retry_after:
            self.send_header("Retry-After", answer.retry_after)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content)
            while answer.is_endless:
                self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = _handle

    def log_message(self, *_: Any) -> None:
        pass
