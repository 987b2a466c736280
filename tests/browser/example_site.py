"""The example application on `counterfoil dev`, and the steps that a visitor takes in it."""

import secrets
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psycopg
from playwright.sync_api import Page, expect

from tests.browser.accessibility import check_accessibility
from tests.browser.chromium import check_layout
from tests.harness.api import Api, Json
from tests.harness.api import expect as expect_status
from tests.harness.binaries import ROOT
from tests.harness.command import dev
from tests.harness.ports import free_port
from tests.harness.process import Process
from tests.harness.proxy import Proxy, proxy
from tests.harness.settings import environment
from tests.harness.waiting import PATIENCE

PASSWORD = "the first password"
NEW_PASSWORD = "the second password"
TRIES = 3


@dataclass(frozen=True)
class Site:
    url: str
    process: Process
    api: Api
    proxy: Proxy
    database_url: str

    def user_id(self, email: str) -> str:
        found = self.api.post("/v1/users/lookup", json={"email": email})
        return str(expect_status(200, found)["user_id"])

    def receipts(self, email: str, flow: str) -> list[Json]:
        """Of the user who now has this address, newest first."""
        timeline = expect_status(200, self.api.get(f"/v1/users/{self.user_id(email)}/timeline"))
        return [receipt for receipt in timeline["receipts"] if receipt["flow"] == flow]

    def newest_email(self, email: str, flow: str) -> Json:
        return self.api.inbox_message(self.receipts(email, flow)[0]["receipt_id"])

    def ask(self, page: Page, path: str, email: str) -> None:
        page.goto(self.url + path)
        page.get_by_label("Email address").fill(email)
        page.get_by_role("button").click()
        expect(page.get_by_role("heading", name="Check your email")).to_be_visible()

    def sign_up(self, page: Page) -> str:
        """Leaves the page signed in to a new account, and returns its address."""
        email = new_address()
        self.ask(page, "/sign-up", email)
        page.goto(self.newest_email(email, "email_verification")["link"])
        submit(page, "Save and sign in", {"New password": PASSWORD})
        expect_signed_in(page, email)
        return email

    def sign_in(self, page: Page, email: str, password: str) -> None:
        page.goto(f"{self.url}/sign-in")
        submit(page, "Sign in", {"Email address": email, "Password": password})

    def change_address(self, page: Page, email: str, new_email: str) -> None:
        """Asks from a page that is signed in, and confirms there."""
        submit(page, "Change address", {"New address": new_email, "Current password": PASSWORD})
        page.goto(self.newest_email(email, "email_change")["link"])
        submit(page, "Use this address", {})

    def lose_every_try(self, path: str) -> None:
        self.proxy.to_lose += [path] * TRIES

    def end_replays(self) -> None:
        """What the passing of a minute does to a granted redeem."""
        with psycopg.connect(self.database_url, autocommit=True) as database:
            database.execute("UPDATE counterfoil.idempotency_records SET expires_at = now()")

    def expect_signed_out(self, page: Page) -> None:
        page.goto(self.url)
        expect(page).to_have_url(f"{self.url}/sign-in")

    def expect_password_refused(self, page: Page, email: str, password: str) -> None:
        self.sign_in(page, email, password)
        expect(page.get_by_role("alert")).to_have_text("The address or the password is wrong.")


@contextmanager
def example_site(folder: Path) -> Iterator[Site]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    chosen = {"ALLOWED_REDIRECTS": url, "IP_LIMIT": "off", "RESPONSE_FLOOR": "10ms"}
    with dev(folder / "dev.log", chosen) as counterfoil, proxy(counterfoil.url) as between:
        env = {
            "APP_URL": url,
            "APP_SECRET_KEY": secrets.token_hex(),
            "APP_DATABASE": str(folder / "site.sqlite3"),
            "APP_COUNTERFOIL_URL": between.url,
            "APP_COUNTERFOIL_KEY": counterfoil.key,
            "PYTHONPATH": str(ROOT / "clients/python/src"),
        }
        command = [sys.executable, "-m", "flask", "--app", "webapp", "run", "--port", str(port)]
        with Process(command, folder / "site.log", environment({}, env), ROOT / "examples") as app:
            app.wait_for_port(port)
            yield Site(url, app, counterfoil.api, between, counterfoil.database_url)


def new_address() -> str:
    return f"ada.{secrets.token_hex(4)}@example.com"


def other_than(code: str) -> str:
    return f"{(int(code) + 1) % 1_000_000:06}"


def check_page(page: Page, name: str) -> None:
    check_layout(page, f"example-{name}")
    check_accessibility(page, name)


def fill(page: Page, button: str, fields: dict[str, str]) -> Callable[[], int]:
    """Fill a form. The function that is returned sends it as it is now, behind the page's back."""
    form = page.get_by_role("form", name=button, exact=True)
    for label, value in fields.items():
        form.get_by_label(label).fill(value)
    url, data = form.evaluate("form => [form.action, Object.fromEntries(new FormData(form))]")
    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}

    def send() -> int:
        with httpx.Client(cookies=cookies, timeout=PATIENCE, trust_env=False) as http:
            return http.post(url, data=data).status_code

    return send


def submit(page: Page, button: str, fields: dict[str, str], lost_clicks: int = 0) -> None:
    """Fill a form and press its button.

    A browser abandons the earlier clicks of a double click, but the server still gets them.
    `lost_clicks` sends that many at once beforehand, and throws their answers away.
    """
    send = fill(page, button, fields)
    if lost_clicks:
        with ThreadPoolExecutor(lost_clicks) as pool:
            assert set(pool.map(lambda _: send(), range(lost_clicks))) == {303}
    with page.expect_event("load"):
        page.get_by_role("button", name=button, exact=True).click()


def expect_signed_in(page: Page, email: str) -> None:
    expect(page.get_by_text("Signed in as")).to_have_text(f"Signed in as {email}")
