"""An installation with every setting that has changed does the same after the changelog's steps."""

import json
from pathlib import Path

import pytest

from tests.harness.command import migrate, serve
from tests.harness.mail_server import MailServer
from tests.harness.postgres import Postgres
from tests.harness.settings import settings
from tests.upgrade.released import released_program

pytestmark = pytest.mark.slow

LOGO, APP = "https://cdn.example.com/logo.png", "https://app.example.com/home"
PHRASES = {"subject": "Our news", "intro": "Here it is.", "button": "Read"}


def write_files(folder: Path, *, flow: str, brand: str, footer: str) -> None:
    (folder / "templates/languages").mkdir(parents=True, exist_ok=True)
    (folder / ".env").write_text(f"COUNTERFOIL_FOOTER={footer}\n")
    (folder / "templates/counterfoil.toml").write_text(
        f'[flows.{flow}]\nkind = "notice"\n[brands.globex]\nproduct_name = "Globex"\n{brand}'
    )
    (folder / "templates/languages/en.json").write_text(json.dumps({"flows": {flow: PHRASES}}))
    (folder / "templates/email_verification.subject.txt").write_text("Confirm, please")


def observe(
    program: Path | None, chosen: dict[str, str], folder: Path, mail: MailServer, flow: str
) -> dict[str, object]:
    with serve(chosen, folder / "serve.log", program=program) as server:
        api, user = server.api, {"user_id": flow, "email": f"{flow}@example.com"}
        email = mail.email(api.ask(**user, brand="globex", locale="de")["receipt_id"])
        notice = mail.email(api.ask(flow, **user)["receipt_id"])
        strangers = [{"X-Forwarded-For": f"198.51.100.{number}"} for number in range(3)]
        path, guess = "/v1/email-verifications/consume", {"token": "cfev" + "0" * 48}
        last = [api.post(path, json=guess, headers=each) for each in strangers][-1]
    return {
        "subject": email.message["Subject"],
        "is in German": 'lang="de"' in email.body("html"),
        "has the logo": LOGO in email.body("html"),
        "has the footer": "Acme Ltd" in email.body(),
        "notice": notice.message["Subject"],
        "a forged header": last.status_code,
    }


def test_the_steps_keep_what_the_installation_did(
    postgres: Postgres, mail: MailServer, tmp_path: Path
) -> None:
    url = postgres.create_database()
    before = settings(url, SMTP_URL=mail.url, LOGO_URL=LOGO, APP_URL=APP, IP_LIMIT="2/1h")
    before["TEMPLATES_DIR"] = str(tmp_path / "templates")
    write_files(tmp_path, flow="other_email", brand="", footer='Acme" Ltd"')
    migrate(url, program=released_program())
    did = observe(released_program(), before, tmp_path, mail, "other_email")
    assert did["is in German"] and did["has the logo"] and did["has the footer"]

    migrate(url)
    brand = f'logo_url = "{LOGO}"\napp_url = "{APP}"\n'
    write_files(tmp_path, flow="news", brand=brand, footer='"Acme Ltd"')
    (tmp_path / "templates/de").mkdir()
    (tmp_path / "templates/de/email_verification.subject.txt").write_text("Confirm, please")
    after = before | {"SMTP_URL": f"{mail.url}?tls=off", "TRUSTED_PROXY_HOPS": "0"}
    # Another token key starts the rate counters afresh.
    after["TOKEN_KEYS"] = f"{'new-key-' * 5},{before['TOKEN_KEYS']}"
    assert observe(None, after, tmp_path, mail, "news") == did
