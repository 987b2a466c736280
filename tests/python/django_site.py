"""The Django example on `counterfoil dev`, and the steps that a visitor takes in it."""

import json
import secrets
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from playwright.sync_api import Page, expect

from counterfoil import Counterfoil, InboxMessage
from tests.browser.example_site import PASSWORD, new_address
from tests.harness.api import Api, Json
from tests.harness.binaries import ROOT
from tests.harness.command import DevServer, dev, run
from tests.harness.ports import free_port
from tests.harness.process import Process
from tests.harness.proxy import Proxy, proxy
from tests.harness.settings import environment
from tests.harness.waiting import PATIENCE

_MANAGE = [sys.executable, str(ROOT / "examples/django/manage.py")]
BRAND = "another-site"
PUBLIC_HOST = "shop.example.com"
# Counterfoil's limits are then the ones that a test meets, and pages are held only briefly.
_QUICK = {"ACCOUNT_RATE_LIMITS": False, "COUNTERFOIL_RESPONSE_FLOOR": 0.01}


@dataclass
class Backend:
    """One Counterfoil for all the sites, each of which has a port of its own."""

    server: DevServer
    client: Counterfoil
    ports: list[int]


@contextmanager
def backend(folder: Path) -> Iterator[Backend]:
    ports = [free_port() for _ in range(9)]
    sites = [f"https://{PUBLIC_HOST}", *(f"http://127.0.0.1:{port}" for port in ports)]
    (templates := folder / "templates").mkdir()
    (templates / "counterfoil.toml").write_text(f'[brands.{BRAND}]\nproduct_name = "Another"\n')
    chosen = {
        "TEMPLATES_DIR": str(templates),
        "ALLOWED_REDIRECTS": ",".join(sites),
        "IP_LIMIT": "off",
        "RESPONSE_FLOOR": "10ms",
        "PASSWORD_RESET_LIMIT": "2/1h",
        "PASSWORD_RESET_COOLDOWN": "2s",
        "EMAIL_VERIFICATION_LIMIT": "2/1h",
    }
    with dev(folder / "dev.log", chosen) as server, Counterfoil(server.url, server.key) as client:
        yield Backend(server, client, ports)


@dataclass
class Shop:
    url: str
    process: Process
    backend: Backend
    proxy: Proxy
    env: Mapping[str, str]
    probe: Api
    taken: set[int] = field(default_factory=set)

    def next_seen(self, what: str, to: str, flow: str | None = None) -> Json:
        """The next signal of that name, or for `django` the next email of Django's own."""

        def probe() -> Json | None:
            for number, seen in enumerate(self.probe.get("/seen").json()["seen"]):
                wanted = (seen["what"], seen["to"], seen.get("flow")) == (what, to, flow)
                if wanted and number not in self.taken:
                    self.taken.add(number)
                    return dict(seen)
            return None

        return self.process.wait_for(f"{what} of {flow}", probe)

    def next_email(self, to: str, flow: str) -> InboxMessage:
        receipt_id = self.next_seen("email_queued", to, flow)["receipt"]["receipt_id"]
        return self.backend.client.wait_for_email(receipt_id=receipt_id, wait=PATIENCE)

    def next_code(self, to: str, flow: str) -> str:
        email = self.next_email(to, flow)
        assert email["code"] and not email["link"]
        return email["code"]

    def follow_link(self, page: Page, to: str, flow: str) -> None:
        """A scanner gets there first, and must not reach the site."""
        email = self.next_email(to, flow)
        link = email["link"] or ""
        assert link.startswith(f"{self.backend.server.url}/confirm")
        assert self.url not in email["text"] + email["html"]
        for method in ("HEAD", "GET"):
            scanned = self.probe.request(method, link, follow_redirects=True)
            assert (scanned.status_code, str(scanned.url)) == (200, link)
            assert self.url not in scanned.text
        assert self._opened_at(email) is None

        page.goto(link)
        page.get_by_role("button").click()
        page.wait_for_url(f"{self.url}/**")
        assert self._opened_at(email)

    def _opened_at(self, email: InboxMessage) -> str | None:
        token = self.backend.client.get_receipt(email["receipt_id"])["token"]
        assert token
        return token.get("opened_at")

    def requests(self, email: str) -> list[Json]:
        asked = [each.json() for each in self.proxy.requests if each.path == "/v1/auth-emails"]
        return [fields for fields in asked if fields["email"] == email]

    def last_request(self, email: str) -> Json:
        return self.requests(email)[-1]

    def new_users(self, count: int) -> list[str]:
        """The verified addresses of accounts that have had no email."""
        emails = [new_address() for _ in range(count)]
        self.shell(f"""
for email in {emails}:
    user = User.objects.create_user(email, email, {PASSWORD!r})
    EmailAddress.objects.create(user=user, email=email, verified=True, primary=True)
""")
        return emails

    def lifetime(self, email: str, flow: str) -> int:
        """In seconds, of the newest email of that flow."""
        receipts = self.backend.client.iter_address_timeline(email=email)
        newest = next(receipt for receipt in receipts if receipt["flow"] == flow)
        assert newest["token"]
        ends = datetime.fromisoformat(newest["token"]["expires_at"])
        return round((ends - datetime.fromisoformat(newest["created_at"])).total_seconds())

    def explain(self, email: str) -> str:
        server = self.backend.server
        done = run("explain", email, chosen={"PUBLIC_URL": server.url, "API_KEY": server.key})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def send(self, page: Page, path: str | None = None, **fields: str) -> None:
        """Fills fields by name, and presses Enter in the last."""
        if path:
            page.goto(self.url + path)
        for name, value in fields.items():
            control = page.locator(f"input[name={name}]:visible").last
            control.fill(value)
        with page.expect_event("load"):
            control.press("Enter")

    def sign_in(self, page: Page, email: str, password: str = PASSWORD) -> None:
        page.context.clear_cookies()
        self.send(page, "/accounts/login/", login=email, password=password)
        self.expect_signed_in(page, email)

    def expect_signed_in(self, page: Page, email: str) -> None:
        page.goto(self.url)
        expect(page.get_by_text("Signed in as")).to_have_text(f"Signed in as {email}")

    def sign_up(self, page: Page) -> str:
        """Leaves the page signed in to a new account, and returns its address."""
        email = new_address()
        self.send(page, "/accounts/signup/", email=email, password1=PASSWORD)
        self.confirm_address(page, email, "email_verification")
        self.sign_in(page, email)
        return email

    def confirm_address(self, page: Page, email: str, flow: str) -> None:
        if page.locator("input[name=code]").count():
            self.send(page, code=self.next_code(email, flow))
            return
        self.follow_link(page, email, flow)
        with page.expect_event("load"):
            page.get_by_role("button", name="Confirm").click()

    def shell(self, source: str) -> None:
        subprocess.run([*_MANAGE, "shell", "-c", source], env=self.env, check=True)


def as_read(email: Mapping[str, object]) -> str:
    """Without the invisible characters that keep a mail program from making a link."""
    return str(email["text"]).replace("\u200c", "")


def manage(*arguments: str, env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    command = [*_MANAGE, *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


@contextmanager
def django_site(
    folder: Path, on: Backend, *, quick: bool = True, **more_settings: object
) -> Iterator[Shop]:
    port = on.ports.pop()
    url = f"http://127.0.0.1:{port}"
    with proxy(on.server.url) as between, Api(url) as probe:
        env = environment({}) | {
            "APP_SECRET_KEY": secrets.token_hex(),
            "APP_DATABASE": str(folder / "shop.sqlite3"),
            "APP_COUNTERFOIL_URL": between.url,
            "APP_COUNTERFOIL_KEY": on.server.key,
            "APP_MORE_SETTINGS": json.dumps((_QUICK if quick else {}) | more_settings),
            "DJANGO_SETTINGS_MODULE": "tests.python.shop_under_test.settings",
            "PYTHONPATH": f"{ROOT}:{ROOT / 'clients/python/src'}",
        }
        migrated = manage("migrate", env=env)
        assert migrated.returncode == 0, migrated.stderr
        command = [*_MANAGE, "runserver", "--noreload", f"127.0.0.1:{port}"]
        with Process(command, folder / "shop.log", env) as process:
            process.wait_for_port(port)
            yield Shop(url, process, on, between, env, probe)
