"""An HTTP relay that can lose an answer after its request was carried out, or hold a request."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.harness.api import Api
from tests.harness.waiting import PATIENCE


class Relay(ThreadingHTTPServer):
    def __init__(self, upstream: Api) -> None:
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_port}"
        # Paths whose next answer is dropped, once for each entry.
        self.to_lose: list[str] = []
        # The path and the body of each request.
        self.seen: list[tuple[str, bytes]] = []
        self.flowing = threading.Event()
        self.flowing.set()

    @contextmanager
    def held(self) -> Iterator[None]:
        """No request goes on until the block ends."""
        self.flowing.clear()
        try:
            yield
        finally:
            self.flowing.set()


class _Forwarder(BaseHTTPRequestHandler):
    server: Relay

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, body))
        self.server.flowing.wait(PATIENCE)
        answer = self.server.upstream.request(
            self.command, self.path, content=body, headers=dict(self.headers)
        )
        if self.path in self.server.to_lose:
            self.server.to_lose.remove(self.path)
            return
        self.send_response_only(answer.status_code)
        self.send_header("Content-Length", str(len(answer.content)))
        if retry_after := answer.headers.get("Retry-After"):
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        self.wfile.write(answer.content)

    do_GET = do_POST = do_PUT = do_DELETE = forward


@contextmanager
def relay(url: str) -> Iterator[Relay]:
    with Api(url) as upstream, Relay(upstream) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
