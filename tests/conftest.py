"""Fixtures that any suite may use. A test that needs Chromium counts as slow."""

from collections.abc import Iterator

import pytest

from tests.harness.command import migrate
from tests.harness.mail_server import MailServer, mail_server
from tests.harness.postgres import Postgres


def pytest_itemcollected(item: pytest.Function) -> None:
    if "browser" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    """One server for the whole run. A test that stops PostgreSQL starts its own."""
    with Postgres() as server:
        yield server


@pytest.fixture
def database_url(postgres: Postgres) -> str:
    """A migrated database that no other test uses."""
    url = postgres.create_database()
    migrate(url)
    return url


@pytest.fixture
def mail() -> Iterator[MailServer]:
    with mail_server() as running:
        yield running
