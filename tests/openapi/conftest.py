from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.harness.command import Server, serve
from tests.harness.mail_server import MailServer
from tests.harness.settings import ADMIN_KEY, settings
from tests.openapi.history import APPLICATION


@pytest.fixture
def server(database_url: str, mail: MailServer, tmp_path: Path) -> Iterator[Server]:
    """Without request limits, which would answer most of a fuzzer's calls before any handler."""
    chosen = settings(
        database_url,
        SMTP_URL=mail.url,
        ALLOWED_REDIRECTS=APPLICATION,
        IP_LIMIT="off",
        ACCOUNT_LIMIT="off",
        RESPONSE_FLOOR="0s",
        ADMIN_KEYS=ADMIN_KEY,
    )
    with serve(chosen, tmp_path / "serve.log") as running:
        yield running
