"""Someone at the example site, with a mailbox whose scanner opens every link first."""

import re
import uuid

import httpx
from playwright.sync_api import Page, expect

from tests.harness.api import Json
from tests.harness.api import expect as expect_status
from tests.harness.command import DevServer, run
from tests.harness.waiting import PATIENCE, wait_for

PASSWORD = "correct horse battery"
SENT = "Check your email"


def new_address() -> str:
    return f"{uuid.uuid4().hex[:12]}@example.com"


class Person:
    def __init__(self, page: Page, site_url: str, server: DevServer) -> None:
        self.page, self.site_url, self.server = page, site_url, server
        self.email = new_address()
        self._read: set[int] = set()
        page.goto(site_url)

    def submit(self, form: str, button: str, outcome: str = SENT, **fields: str) -> None:
        found = self.page.get_by_role("form", name=form)
        for name, value in fields.items():
            found.locator(f"[name={name}]").fill(value)
        found.get_by_role("button", name=button, exact=True).click()
        self.expect_told(outcome)

    def expect_told(self, outcome: str) -> None:
        status = self.page.get_by_role("status")
        expect(status).to_contain_text(outcome)
        expect(status).to_be_in_viewport(ratio=1)

    def next_email(self, flow: str, to: str | None = None) -> Json:
        """The oldest that is unread, which must be of `flow`."""

        def unread() -> list[Json]:
            answer = self.server.api.get("/inbox/messages", params={"to": to or self.email})
            return [
                it for it in expect_status(200, answer)["messages"] if it["id"] not in self._read
            ]

        message = wait_for(f"an email of {flow}", unread)[-1]
        self._read.add(message["id"])
        assert self.server.api.receipt(message["receipt_id"])["flow"] == flow
        return message

    def next_code(self) -> str:
        text = self.next_email("magic_link")["text"]
        (code,) = re.findall(r"^\s*(\d{6})\s*$", text, re.MULTILINE)
        return str(code)

    def follow(self, message: Json) -> None:
        """Press the email's button, after a scanner has fetched its link."""
        assert self.site_url not in message["text"] + message["html"]
        with httpx.Client(follow_redirects=True, trust_env=False, timeout=PATIENCE) as scanner:
            for method in ("HEAD", "GET"):
                scanned = scanner.request(method, message["link"])
                assert (scanned.status_code, scanned.history) == (200, [])
                assert self.site_url not in scanned.text
        assert not self.opened(message)

        self.page.goto(message["link"])
        self.page.get_by_role("button").click()
        self.page.wait_for_url(f"{self.site_url}/**")

    def opened(self, message: Json) -> bool:
        return bool(self.server.api.receipt(message["receipt_id"])["token"].get("opened_at"))

    def sign_up(self) -> Json:
        self.submit("Sign up", "Sign up", name="Ada", email=self.email, password=PASSWORD)
        message = self.next_email("email_verification")
        self.follow(message)
        self.expect_signed_in()
        return message

    def sign_out(self) -> None:
        self.submit("Account", "Sign out", "Goodbye")

    def expect_signed_in(self) -> None:
        expect(self.page.locator("#who")).to_have_text(f"Signed in as {self.email}")

    def story(self, address: str | None = None) -> str:
        """What `counterfoil explain` tells."""
        access = {"PUBLIC_URL": self.server.url, "API_KEY": self.server.key}
        told = run("explain", address or self.email, chosen=access)
        assert told.returncode == 0, told.stderr
        return told.stdout

    def expect_story_of(self, message: Json) -> None:
        """`explain` tells of this email, and that its link was opened."""
        timeline = self.server.api.post("/v1/addresses/timeline", json={"email": message["to"]})
        receipts = expect_status(200, timeline)["receipts"]
        (entry,) = (it for it in receipts if it["receipt_id"] == message["receipt_id"])
        assert "link_opened" in [event["type"] for event in entry["events"]]
        story = self.story(message["to"])
        assert message["receipt_id"] in story
        assert re.search(r"opened|pressed", story)
