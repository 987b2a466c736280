"""An HTTP server that gives prepared answers, such as a proxy's or a later Counterfoil's."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: object = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    fault: Literal["hang up", "stay silent", "trickle"] | None = None


@dataclass(frozen=True)
class Request:
    at: float
    path: str
    idempotency_key: str | None
    body: bytes
    user_id: str | None


class Scripted(ThreadingHTTPServer):
    def __init__(self, replies: tuple[Reply, ...]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = replies
        self.requests: list[Request] = []
        self.closing = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    server: Scripted

    def reply(self) -> None:
        server, sent = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = server.replies[min(len(server.requests), len(server.replies) - 1)]
        key, user_id = self.headers.get("Idempotency-Key"), self.headers.get("X-User-Id")
        server.requests.append(Request(time.monotonic(), self.path, key, sent, user_id))
        if reply.fault == "stay silent":
            server.closing.wait()
        if reply.fault in ("hang up", "stay silent"):
            return
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            while reply.fault == "trickle" and not server.closing.wait(0.01):
                self.wfile.write(b" ")
            body = reply.body
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_GET = do_POST = do_DELETE = reply


@contextmanager
def scripted(*replies: Reply) -> Iterator[Scripted]:
    """The last reply is repeated for ever."""
    with Scripted(replies) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
