import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.functions.database import Database, create_database
from tests.functions.ministack import MiniStack, run_ministack
from tests.harness.api import Api, Json
from tests.harness.binaries import binary
from tests.harness.postgres import Postgres
from tests.harness.stubs import Receiver
from tests.stack.stack import Stack, copy_project, sam_deploy

BRANDS = """
[brands.globex]
product_name = "Globex"
mail_from = "Globex <accounts@globex.example.com>"
"""


@pytest.fixture(scope="package")
def surface() -> Json:
    """The routes, metrics, settings and schema version that the code really has."""
    return dict(json.loads(subprocess.check_output([binary("examples/surface")])))


@pytest.fixture(scope="package")
def aws(tmp_path_factory: pytest.TempPathFactory) -> Iterator[MiniStack]:
    with run_ministack(tmp_path_factory.mktemp("ministack"), enforce_iam=True) as ministack:
        yield ministack


@pytest.fixture(scope="package")
def webhooks() -> Iterator[Receiver]:
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="package")
def project(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("project")
    copy_project(folder)
    (folder / "templates/de").mkdir()
    (folder / "templates/de/magic_link.subject.txt").write_text("Hallo {{ variables.name }}")
    (folder / "templates/counterfoil.toml").write_text(BRANDS)
    domains = (f"throwaway-{number}.example.net\n" for number in range(5000))
    (folder / "templates/_blocked_domains.txt").write_text("".join(domains))
    return folder


@pytest.fixture(scope="package")
def tls_postgres() -> Iterator[Postgres]:
    with Postgres(tls=True) as server:
        yield server


@pytest.fixture(scope="package")
def database(tls_postgres: Postgres) -> Database:
    return create_database(tls_postgres)


@pytest.fixture(scope="package")
def parameters(
    aws: MiniStack, database: Database, project: Path, webhooks: Receiver
) -> dict[str, str]:
    aws.client("s3").create_bucket(Bucket="archive")
    return {
        "MailFrom": "Acme <accounts@example.com>",
        "BrandSenders": "accounts@globex.example.com,hello@initech.example.com",
        "ProductName": "Acme",
        "AllowedRedirects": "https://app.example.com/",
        "WebhookUrl": webhooks.url,
        "ArchiveUrl": "s3://archive/auth",
        "DatabaseUrlSecretArn": aws.store_secret("application", database.application_url),
        "AdminSecretArn": aws.store_secret("owner", database.owner_url),
        "EmailVerificationCooldown": "0s",
        "IpLimit": "1000/1m",
        "BlockedDomainsFile": str(project / "templates/_blocked_domains.txt"),
        # MiniStack creates no metric math, and unpacks no layer for a custom runtime.
        "RatioAlarms": "false",
        "TemplatesDir": str(project / "templates"),
    }


@pytest.fixture(scope="package")
def deploy_output(aws: MiniStack, project: Path, parameters: dict[str, str]) -> str:
    return sam_deploy(Stack(aws, "counterfoil"), project, parameters)


@pytest.fixture(scope="package")
def stack(aws: MiniStack, deploy_output: str) -> Stack:
    deployed = Stack(aws, "counterfoil")
    deployed.complete()
    return deployed


@pytest.fixture
def api(stack: Stack) -> Iterator[Api]:
    with stack.api(stack.secret("ApiKeyCommand")) as client:
        yield client


@pytest.fixture
def browser(stack: Stack) -> Iterator[Api]:
    with stack.api() as client:
        yield client
