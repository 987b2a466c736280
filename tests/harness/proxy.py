"""An HTTP proxy that can lose an answer after its request was carried out, or hold a request."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tests.harness.api import Api
from tests.harness.stubs import Answer, Receiver, Request
from tests.harness.waiting import PATIENCE


class Proxy(Receiver):
    def __init__(self, upstream: Api) -> None:
        super().__init__()
        self.upstream = upstream
        # Paths whose next answer is dropped, once for each entry.
        self.to_lose: list[str] = []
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

    def answer(self, request: Request) -> Answer | None:
        self.flowing.wait(PATIENCE)
        answer = self.upstream.request(
            request.method, request.path, content=request.body, headers=request.headers
        )
        if request.path in self.to_lose:
            self.to_lose.remove(request.path)
            return None
        retry_after = answer.headers.get("Retry-After")
        return Answer(answer.status_code, answer.content, retry_after=retry_after)


@contextmanager
def proxy(url: str) -> Iterator[Proxy]:
    with Api(url) as upstream, Proxy(upstream) as server:
        yield server
