"""Gitea with the rules that the manual gives for it."""

import os
import shutil
import subprocess
from pathlib import Path

import httpx
from playwright.sync_api import Page, expect

from tests.harness.binaries import ROOT
from tests.harness.ports import free_port
from tests.harness.postgres import Postgres
from tests.harness.process import Process
from tests.harness.settings import API_KEY
from tests.harness.waiting import PATIENCE
from tests.relay.installation import installation

ADA, OLD, NEW = "ada@example.com", "an old password", "a new password"
APP_INI = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[service]
REGISTER_EMAIL_CONFIRM = true
ENABLE_NOTIFY_MAIL = true
[mailer]
ENABLED = true
PROTOCOL = smtp
SMTP_ADDR = 127.0.0.1
SMTP_PORT = {relay_port}
USER = default
PASSWD = {key}
FROM = "Forge" <forge@example.org>
"""


def rules_to_copy(url: str) -> str:
    return (ROOT / "examples/relay/gitea.toml").read_text().replace("https://git.example.com", url)


def fill_in(page: Page, **fields: str) -> None:
    for name, value in fields.items():
        page.locator(f"input[name={name}]").fill(value)
    with page.expect_event("load"):
        page.locator(f"input[name={name}]").press("Enter")


def test_activation_reset_and_a_notification(
    postgres: Postgres, tmp_path: Path, page: Page
) -> None:
    port, program = free_port(), shutil.which("gitea") or ROOT / ".tools/gitea/bin/gitea"
    url, ini = f"http://127.0.0.1:{port}", tmp_path / "app.ini"
    gitea: list[str | Path] = [program, "--work-path", tmp_path, "--config", ini]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}

    with installation(postgres, tmp_path, rules_to_copy(url)) as site:
        ini.write_text(APP_INI.format(port=port, relay_port=site.port, key=API_KEY))

        def follow_link(number: int) -> None:
            page.goto(site.scanned_link(site.email_to(ADA, number), f"{url}/user/"))
            page.get_by_role("button").click()
            page.wait_for_url(f"{url}/user/**")

        with Process([*gitea, "web"], tmp_path / "gitea.log", env) as running:
            running.wait_for_port(port)
            # Gitea's first user is active without an email.
            bob = ["--username", "bob", "--password", OLD, "--email", "bob@example.com"]
            create = [*gitea, "admin", "user", "create", *bob, "--must-change-password=false"]
            subprocess.run(create, env=env, check=True)
            page.goto(f"{url}/user/sign_up")
            fill_in(page, user_name="ada", email=ADA, password=OLD, retype=OLD)
            follow_link(1)
            fill_in(page, password=OLD)
            expect(page.get_by_text("Account has been activated")).to_be_visible()

        # Gitea remembers in memory that it has just mailed this user, and would wait three minutes.
        with Process([*gitea, "web"], tmp_path / "gitea.log", env) as running:
            running.wait_for_port(port)
            page.context.clear_cookies()
            page.goto(f"{url}/user/forgot_password")
            fill_in(page, email=ADA)
            follow_link(2)
            fill_in(page, password=NEW)

            with httpx.Client(base_url=f"{url}/api/v1", timeout=PATIENCE, trust_env=False) as api:
                for login, path, fields in [
                    (("ada", NEW), "/user/repos", {"name": "engine"}),
                    (("bob", OLD), "/repos/ada/engine/issues", {"title": "Gears für Zoë"}),
                    (("bob", OLD), "/repos/ada/engine/issues/1/comments", {"body": "Still stuck"}),
                ]:
                    api.post(path, json=fields, auth=login).raise_for_status()
            both = [site.email_to(ADA, number) for number in (3, 4)]

        opened, comment = sorted(both, key=lambda email: "Still stuck" in email.body("html"))
        assert "Gears für Zoë" in comment.message["Subject"]
        assert comment.message["From"] == "bob <accounts@example.com>"
        assert comment.message["In-Reply-To"] == opened.message["Message-ID"]
        assert opened.message["Message-ID"] in comment.message["References"]
        assert comment.message["List-ID"] and comment.message["X-Gitea-Issue-ID"] == "1"
        story = site.explain(ADA)
        for flow in ("verification", "password reset", "general"):
            assert f"{flow} email to {ADA} was asked for" in story
        assert story.count("led on to the application's own link") == 2
