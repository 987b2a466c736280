from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.harness.command import Server, serve
from tests.harness.settings import settings
from tests.providers.stand_in import PROVIDERS, ProviderApi

APPLICATION = "https://app.example.com"
Start = Callable[..., Server]


@pytest.fixture(params=PROVIDERS)
def provider(request: pytest.FixtureRequest) -> Iterator[ProviderApi]:
    with ProviderApi(request.param) as running:
        yield running


def only(name: str) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("provider", [name], indirect=True)


@pytest.fixture
def start(database_url: str, tmp_path: Path) -> Iterator[Start]:
    """Starts `serve` with these transports. No secret or address may reach its log."""
    servers: list[Server] = []
    with ExitStack() as stack:

        def start(*transports: str, role: str = "all", **more: str) -> Server:
            usual = {"TRANSPORTS": ",".join(transports), "ALLOWED_REDIRECTS": APPLICATION}
            log = tmp_path / f"serve-{len(servers)}.log"
            chosen = settings(database_url, **(usual | more))
            servers.append(stack.enter_context(serve(chosen, log, role=role)))
            return servers[-1]

        yield start
    for server in servers:
        assert not any(it in server.process.output() for it in ("HUNTER2", "@example.org"))
