"""Encryption and logins, against a real SMTP server with a certificate from a test authority."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest
from aiosmtpd.smtp import AuthResult, LoginPassword

from tests.harness.api import Api, Json
from tests.harness.certificates import Certificates, issue_certificates
from tests.harness.command import serve
from tests.harness.mail_server import MailServer
from tests.harness.settings import settings
from tests.harness.waiting import wait_for

USER, PASSWORD = "mailer@example.com", "p@ss/word: 100%"
RECIPIENT = "ada@example.org"
STARTTLS, SMTPS = "smtp://{}?tls=required", "smtps://{}"

# aiosmtpd counts only STARTTLS as encryption, and warns about logins under implicit TLS.
pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")


class GuardedServer(MailServer):
    password = PASSWORD
    logins = 0

    @property
    def received(self) -> list[tuple[list[str], bool]]:
        return [(email.recipients, email.encrypted) for email in self.emails]

    def login_url(self, form: str) -> str:
        return form.format(f"{quote(USER, '')}:{quote(PASSWORD, '')}@localhost:{self.port}")

    def authenticate(self, *arguments: object) -> AuthResult:
        self.logins += 1
        is_right = arguments[-1] == LoginPassword(USER.encode(), self.password.encode())
        return AuthResult(success=is_right, handled=False)


@contextmanager
def mail_server(
    form: str, tls: ssl.SSLContext | None, without: tuple[str, ...] = ()
) -> Iterator[GuardedServer]:
    """It demands a login, and would take one in the clear: only the client can prevent that."""
    server = GuardedServer()
    with server.running(
        ssl_context=tls if form == SMTPS else None,
        tls_context=tls if form == STARTTLS else None,
        authenticator=server.authenticate,
        auth_required=True,
        auth_require_tls=False,
        auth_exclude_mechanism=without,
    ):
        yield server


@dataclass(frozen=True)
class Sender:
    database_url: str
    log: Path
    trusted: Certificates

    @contextmanager
    def sending_to(self, smtp_url: str) -> Iterator[tuple[Api, str]]:
        """Start `serve` and ask it for one email. Gives its API and the receipt's id."""
        chosen = settings(self.database_url, SMTP_URL=smtp_url, LOG_LEVEL="debug")
        with serve(chosen, self.log, env={"SSL_CERT_FILE": str(self.trusted.authority)}) as server:
            yield server.api, server.api.ask(user_id="ada", email=RECIPIENT)["receipt_id"]
        log = self.log.read_text()
        assert [text for text in (PASSWORD, quote(PASSWORD, ""), RECIPIENT) if text in log] == []


@pytest.fixture
def sender(database_url: str, tmp_path: Path) -> Sender:
    return Sender(database_url, tmp_path / "serve.log", issue_certificates(tmp_path / "trusted"))


def assert_refused_and_still_waiting(api: Api, receipt_id: str, reason: str) -> None:
    def first_result() -> Json | None:
        delivery: Json = api.receipt(receipt_id)["delivery"]
        return delivery if delivery["tries"] and delivery["state"] != "sending" else None

    delivery = wait_for("a try to end", first_result)
    assert (delivery["state"], delivery["tries"][0]["outcome"]) == ("pending", "refused")
    assert delivery["tries"][0]["reason"] == reason


@pytest.mark.parametrize("form", [STARTTLS, SMTPS], ids=["starttls", "smtps"])
class TestEncryptedConnection:
    def test_logs_in_and_sends(self, sender: Sender, form: str) -> None:
        with (
            mail_server(form, sender.trusted.server_context()) as server,
            sender.sending_to(server.login_url(form)) as (api, receipt_id),
        ):
            api.wait_for_delivery(receipt_id, "sent")
        assert server.received == [([RECIPIENT], True)]

    def test_refuses_an_untrusted_certificate(
        self, sender: Sender, form: str, tmp_path: Path
    ) -> None:
        stranger = issue_certificates(tmp_path / "stranger")
        with (
            mail_server(form, stranger.server_context()) as server,
            sender.sending_to(server.login_url(form)) as (api, receipt_id),
        ):
            assert_refused_and_still_waiting(api, receipt_id, "tls_certificate_untrusted")
        assert (server.logins, server.received) == (0, [])

    def test_trusts_every_authority_in_the_ca_file(
        self, sender: Sender, form: str, tmp_path: Path
    ) -> None:
        other, private = (issue_certificates(tmp_path / name) for name in ("other", "private"))
        bundle = tmp_path / "bundle.pem"
        bundle.write_text(other.authority.read_text() + private.authority.read_text())
        option = f"{'&' if '?' in form else '?'}ca={quote(str(bundle))}"
        with (
            mail_server(form, private.server_context()) as server,
            sender.sending_to(server.login_url(form) + option) as (api, receipt_id),
        ):
            api.wait_for_delivery(receipt_id, "sent")
        assert server.received == [([RECIPIENT], True)]

    def test_refuses_another_hosts_certificate(
        self, database_url: str, form: str, tmp_path: Path
    ) -> None:
        elsewhere = issue_certificates(tmp_path, names=("mail.example.net",))
        sender = Sender(database_url, tmp_path / "serve.log", trusted=elsewhere)
        with (
            mail_server(form, elsewhere.server_context()) as server,
            sender.sending_to(server.login_url(form)) as (api, receipt_id),
        ):
            assert_refused_and_still_waiting(api, receipt_id, "tls_certificate_wrong_host")
        assert (server.logins, server.received) == (0, [])


def test_required_tls_never_falls_back_to_plain_text(sender: Sender) -> None:
    with (
        mail_server(STARTTLS, tls=None) as server,
        sender.sending_to(server.login_url(STARTTLS)) as (api, receipt_id),
    ):
        assert_refused_and_still_waiting(api, receipt_id, "tls_failed")
    assert (server.logins, server.received) == (0, [])


def test_an_email_waits_until_the_password_is_right(sender: Sender) -> None:
    with mail_server(STARTTLS, sender.trusted.server_context()) as server:
        server.password = "changed without telling anyone"
        with sender.sending_to(server.login_url(STARTTLS)) as (api, receipt_id):
            assert_refused_and_still_waiting(api, receipt_id, "smtp_login_failed")
            server.password = PASSWORD
            api.wait_for_delivery(receipt_id, "sent")
    assert server.received == [([RECIPIENT], True)]


@pytest.mark.parametrize("missing", ["PLAIN", "LOGIN"])
def test_either_way_to_log_in_is_enough(sender: Sender, missing: str) -> None:
    with (
        mail_server(STARTTLS, sender.trusted.server_context(), without=(missing,)) as server,
        sender.sending_to(server.login_url(STARTTLS)) as (api, receipt_id),
    ):
        api.wait_for_delivery(receipt_id, "sent")
    assert server.logins == 1
