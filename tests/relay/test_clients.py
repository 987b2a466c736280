"""A reset from Django's own SMTP backend, and one from Nodemailer over STARTTLS, in Chromium."""

import smtplib
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from tests.harness.binaries import ROOT
from tests.harness.certificates import issue_certificates
from tests.harness.ports import free_port
from tests.harness.postgres import Postgres
from tests.harness.process import Process
from tests.harness.settings import API_KEY, environment
from tests.harness.stubs import Receiver
from tests.harness.waiting import PATIENCE
from tests.relay.installation import installation

ADA = "ada@example.com"
RULE = '[[recognize]]\nlink = "{}/reset"\nflow = "password_reset"\nttl = "3d"'
STORY = (
    f"password reset email to {ADA} was asked for",
    "a rule recognised its kind",
    "led on to the application's own link",
)


def test_django(postgres: Postgres, tmp_path: Path, page: Page) -> None:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with installation(postgres, tmp_path, RULE.format(url)) as site:
        arguments = [str(port), str(site.port), API_KEY, str(tmp_path / "db.sqlite3")]
        command = [sys.executable, "-m", "tests.relay.plain_django", *arguments]
        with Process(command, tmp_path / "django.log", environment({}), cwd=ROOT) as django:
            django.wait_for_port(port)
            page.goto(f"{url}/password_reset/")
            page.locator("[name=email]").fill(ADA)
            page.get_by_role("button", name="Reset my password").click()

            page.goto(site.scanned_link(site.email_to(ADA), f"{url}/reset/"))
            page.get_by_role("button").click()
            for name in ("new_password1", "new_password2"):
                page.locator(f"[name={name}]").fill("a new password")
            page.get_by_role("button", name="Change my password").click()
            expect(page.get_by_text("Your password has been set")).to_be_visible()
        assert all(words in site.explain(ADA) for words in STORY)


def test_nodemailer_over_starttls(postgres: Postgres, tmp_path: Path, page: Page) -> None:
    files = issue_certificates(tmp_path / "tls")
    tls = {"RELAY_CERTIFICATE": str(files.certificate), "RELAY_PRIVATE_KEY": str(files.key)}
    with Receiver() as shop, installation(postgres, tmp_path, RULE.format(shop.url), **tls) as site:
        path = "/reset?token=a%2Bb&next=/"
        arguments = [str(site.port), API_KEY, str(files.authority), ADA, shop.url + path]
        script = Path(__file__).with_name("nodemailer.cjs")
        subprocess.run(["node", script, *arguments], check=True, timeout=PATIENCE)

        page.goto(site.scanned_link(site.email_to(ADA), shop.url))
        assert shop.requests == []
        page.get_by_role("button").click()
        page.wait_for_url(shop.url + path)
        assert all(words in site.explain(ADA) for words in STORY)


def test_with_a_certificate_nothing_is_taken_in_the_clear(
    postgres: Postgres, tmp_path: Path
) -> None:
    files = issue_certificates(tmp_path / "tls")
    tls = {"RELAY_CERTIFICATE": str(files.certificate), "RELAY_PRIVATE_KEY": str(files.key)}
    with installation(postgres, tmp_path, "", **tls) as site:
        with smtplib.SMTP("127.0.0.1", site.port, "localhost") as client:
            with pytest.raises(smtplib.SMTPNotSupportedError):
                client.login("default", API_KEY)
            assert client.docmd("AUTH LOGIN")[0] == 530

        renewed = issue_certificates(tmp_path / "tls")
        context = ssl.create_default_context(cafile=renewed.authority)
        with socket.create_connection(("127.0.0.1", site.port), PATIENCE) as plain:
            plain.recv(100)
            plain.sendall(b"STARTTLS\r\nQUIT\r\n")
            plain.recv(100)
            with context.wrap_socket(plain, server_hostname="localhost") as secure:
                secure.sendall(b"NOOP\r\n")
                assert secure.recv(100).startswith(b"250"), "what came in the clear is dropped"
