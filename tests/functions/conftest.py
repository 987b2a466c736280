import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.functions.database import create_database
from tests.functions.deployment import Deployment
from tests.functions.ministack import TOKEN, MiniStack, run_ministack
from tests.harness.postgres import Postgres
from tests.harness.settings import API_KEY, TOKEN_KEY
from tests.harness.stubs import Receiver, Ses


@pytest.fixture(scope="package")
def tls_postgres() -> Iterator[Postgres]:
    with Postgres(tls=True) as server:
        yield server


@pytest.fixture(scope="package")
def aws(tmp_path_factory: pytest.TempPathFactory) -> Iterator[MiniStack]:
    with run_ministack(tmp_path_factory.mktemp("ministack")) as ministack:
        yield ministack


@pytest.fixture
def unmigrated(tls_postgres: Postgres, aws: MiniStack, tmp_path: Path) -> Iterator[Deployment]:
    """Whatever a test does with it, it fails if a function logs an address or a secret."""
    database = create_database(tls_postgres)
    with Deployment(database, aws, tmp_path) as deployment:
        yield deployment
    logs = deployment.logs()
    assert not TOKEN.findall(logs)
    assert not re.findall(r"(?:@|%40)example\.org", logs, re.IGNORECASE)
    for secret in (API_KEY, TOKEN_KEY, database.owner_password, database.application_password):
        assert secret not in logs


@pytest.fixture
def functions(unmigrated: Deployment) -> Deployment:
    unmigrated["migrate"].invoke({})
    return unmigrated


@pytest.fixture
def ses(functions: Deployment) -> Iterator[Ses]:
    """Takes the place of MiniStack's SES."""
    with Ses() as stub:
        functions.env["AWS_ENDPOINT_URL_SESV2"] = stub.url
        yield stub


@pytest.fixture
def receiver() -> Iterator[Receiver]:
    with Receiver() as server:
        yield server
