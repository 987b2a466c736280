"""The support console on `counterfoil serve`, opened with a support key."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from tests.browser.console.steps import title, unlock
from tests.harness.command import Server, serve
from tests.harness.mail_server import MailServer
from tests.harness.settings import ADMIN_KEY, SUPPORT_KEY, settings


@pytest.fixture
def more_settings() -> dict[str, str]:
    return {}


@pytest.fixture
def server(
    database_url: str, mail: MailServer, tmp_path: Path, more_settings: dict[str, str]
) -> Iterator[Server]:
    chosen = settings(
        database_url,
        SMTP_URL=mail.url,
        EMAIL_VERIFICATION_COOLDOWN="0s",
        RESPONSE_FLOOR="10ms",
        ADMIN_KEYS=ADMIN_KEY,
    )
    with serve(chosen | more_settings, tmp_path / "serve.log") as running:
        yield running


@pytest.fixture
def console(server: Server, page: Page) -> Page:
    page.goto(f"{server.url}/console")
    unlock(page, SUPPORT_KEY)
    expect(title(page)).to_have_text("Overview")
    return page
