"""`serve` with a relay in front of it, and what a test does with them."""

import re
import smtplib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.harness import command
from tests.harness.mail_server import Email, MailServer, mail_server
from tests.harness.ports import free_port
from tests.harness.postgres import Postgres
from tests.harness.process import Process
from tests.harness.settings import API_KEY, settings
from tests.harness.waiting import PATIENCE, wait_for


@dataclass
class Installation:
    server: command.Server
    relay: Process
    port: int
    mail: MailServer

    def email_to(self, address: str, number: int = 1) -> Email:
        def found() -> list[Email]:
            return [it for it in self.mail.emails if it.recipients == [address]][number - 1 :]

        return wait_for(f"email {number} to {address}", found)[0]

    def scanned_link(self, email: Email, instead_of: str) -> str:
        """Its link, after a scanner has been there. Neither learns of the software's own."""
        link = str(re.findall(rf"{self.server.url}/confirm\?token=\w+", email.body())[0])
        bodies = [
            it.get_content() for it in email.message.walk() if it.get_content_maintype() == "text"
        ]
        assert all(link in body and instead_of not in body for body in bodies)
        for method in ("HEAD", "GET"):
            scanned = httpx.request(method, link, follow_redirects=True, trust_env=False)
            assert (scanned.status_code, str(scanned.url)) == (200, link)
            assert instead_of not in scanned.text
        assert "opened_at" not in self.server.api.receipt(email.receipt_id)["token"]
        return link

    def explain(self, address: str) -> str:
        chosen = {"PUBLIC_URL": self.server.url, "API_KEY": API_KEY}
        done = command.run("explain", address, chosen=chosen)
        assert done.returncode == 0, done.stderr
        return " ".join(done.stdout.split())


def logged_in(port: int, brand: str = "default", key: str = API_KEY) -> smtplib.SMTP:
    client = smtplib.SMTP("127.0.0.1", port, "localhost", PATIENCE)
    try:
        client.login(brand, key)
    except OSError:
        client.close()
        raise
    return client


def submit(client: smtplib.SMTP, message: bytes, *to: str) -> tuple[int, str]:
    """The answer to the message, which is sent with its line endings as they are."""
    client.mail("software@example.org")
    for address in to:
        client.rcpt(address)
    code, text = client.data(message)
    return code, text.decode()


@contextmanager
def installation(
    postgres: Postgres, folder: Path, declarations: str, **for_relay: str
) -> Iterator[Installation]:
    (folder / "templates").mkdir()
    (folder / "templates/counterfoil.toml").write_text(declarations)
    database_url, port = postgres.create_database(), free_port()
    command.migrate(database_url)
    with mail_server() as mail:
        chosen = settings(database_url, SMTP_URL=mail.url, TEMPLATES_DIR=str(folder / "templates"))
        own = {"PUBLIC_URL": chosen["PUBLIC_URL"], "RELAY_LISTEN": f"127.0.0.1:{port}", **for_relay}
        with (
            command.serve(chosen, folder / "serve.log") as server,
            command.start_relay(own | {"LOG_LEVEL": "trace"}, folder / "relay.log") as relay,
        ):
            yield Installation(server, relay, port, mail)
            assert relay.stop() == 0
            assert not re.search(f"@|{API_KEY}|token=|panicked", relay.output())
