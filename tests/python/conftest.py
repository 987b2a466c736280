import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack
from typing import Any, cast

import pytest
from anyio.from_thread import BlockingPortal, start_blocking_portal

from counterfoil import AsyncCounterfoil, Counterfoil
from tests.browser.conftest import browser, new_browser, page
from tests.harness.command import DevServer, dev
from tests.harness.waiting import PATIENCE
from tests.python import django_site

__all__ = ["browser", "new_browser", "page"]

Connect = Callable[..., Counterfoil]


@pytest.fixture(scope="package")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[DevServer]:
    chosen = {"ALLOWED_REDIRECTS": "https://app.example.com", "RESPONSE_FLOOR": "10ms"}
    with dev(tmp_path_factory.mktemp("client") / "dev.log", chosen) as running:
        yield running


@pytest.fixture(scope="package")
def backend(tmp_path_factory: pytest.TempPathFactory) -> Iterator[django_site.Backend]:
    with django_site.backend(tmp_path_factory.mktemp("django")) as running:
        yield running


class _Blocking:
    """Gives the asynchronous client the face of the other, so that one test covers both."""

    def __init__(self, client: AsyncCounterfoil, portal: BlockingPortal) -> None:
        self._client, self._portal = client, portal

    def __getattr__(self, name: str) -> Callable[..., object]:
        async def finish(started: Any) -> object:
            if isinstance(started, AsyncIterator):
                return [item async for item in started]
            assert inspect.iscoroutine(started)
            return await started

        method = getattr(self._client, name)
        return lambda *arguments, **fields: self._portal.call(finish, method(*arguments, **fields))


@pytest.fixture(params=["sync", "async"])
def connect(request: pytest.FixtureRequest) -> Iterator[Connect]:
    with ExitStack() as stack:

        def connect(url: str, key: str | None = None, **options: Any) -> Counterfoil:
            options = {"deadline": PATIENCE, "timeout": PATIENCE, **options}
            if request.param == "sync":
                return stack.enter_context(Counterfoil(url, key, **options))
            portal = stack.enter_context(start_blocking_portal())
            opened = portal.wrap_async_context_manager(AsyncCounterfoil(url, key, **options))
            return cast(Counterfoil, _Blocking(stack.enter_context(opened), portal))

        yield connect


@pytest.fixture
def client(connect: Connect, server: DevServer) -> Counterfoil:
    return connect(server.url, server.key)
