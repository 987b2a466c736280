"""What a support agent does in the console, and what the application did beforehand."""

from playwright.sync_api import Locator, Page

from tests.browser.accessibility import check_accessibility
from tests.browser.chromium import check_layout
from tests.harness.api import Json, expect
from tests.harness.command import Server

CONSUME = "/v1/email-verifications/consume"


def unlock(page: Page, key: str) -> None:
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def search(page: Page, query: str) -> None:
    page.get_by_role("searchbox").fill(query)
    page.keyboard.press("Enter")


def confirm(within: Locator, action: str, reason: str = "Ticket 7") -> None:
    within.get_by_role("button", name=action).click()
    within.get_by_label("Reason").fill(reason)
    within.get_by_role("button", name="Yes, ").click()


def lift(row: Locator) -> None:
    confirm(row, "Lift")


def title(page: Page) -> Locator:
    return page.get_by_role("heading", level=1)


def blocks(page: Page) -> Locator:
    return page.get_by_role("list", name="Blocked addresses")


def check_view(page: Page, name: str) -> None:
    check_layout(page, f"console-{name}")
    check_accessibility(page, f"console-{name}")


def send(server: Server, user_id: str, outcome: str = "sent", **fields: object) -> Json:
    flow = str(fields.pop("flow", "email_verification"))
    receipt = server.api.ask(
        flow, **{"user_id": user_id, "email": f"{user_id}@example.com", **fields}
    )
    server.api.wait_for_delivery(receipt["receipt_id"], outcome)
    return receipt


def report(server: Server, receipt: Json, kind: str) -> None:
    body = {"receipt_id": receipt["receipt_id"], "type": kind}
    assert expect(200, server.api.post("/v1/feedback", json=body))["applied"] == 1
