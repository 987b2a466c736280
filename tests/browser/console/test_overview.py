"""The overview, and what providers' reports add to it and to the story."""

import re
from datetime import UTC, datetime

from playwright.sync_api import Page, expect

from tests.browser.console.steps import CONSUME, blocks, check_view, report, search, send, title
from tests.harness.command import Server
from tests.harness.mail_server import MailServer


def test_the_overview_charts_what_happened(server: Server, mail: MailServer, console: Page) -> None:
    old, new = send(server, "ada"), send(server, "ada")
    for receipt in (old, new):
        server.api.post(CONSUME, json={"token": mail.token(receipt["receipt_id"])})
    server.api.ask(user_id="ada")
    send(server, "gone", "bounced")
    send(server, "grace")
    assert server.api.post("/v1/users/grace/revoke", json={}).json() == {"revoked": 1}

    console.get_by_role("link", name="7 days").click()
    expect(console.get_by_role("link", name="7 days")).to_have_attribute("aria-current", "true")
    for chart in (
        "Funnel. Asked: 5, Queued: 4, Sent: 3, Delivered: 0, Used: 1",
        "Reasons for rejection. Superseded: 1",
        "Held back or undelivered. Already verified: 1, Bounced: 1",
    ):
        expect(console.get_by_role("img", name=chart, exact=True)).to_be_visible()
    speed = console.get_by_role("img", name="Time to delivery").get_attribute("aria-label") or ""
    assert sum(map(int, re.findall(r": (\d+)", speed))) == 3
    flow = console.get_by_role("table", name="By flow").get_by_role("cell")
    expect(flow).to_have_text(["Email verification", "5", "4", "3", "0", "1", "1"])
    check_view(console, "overview")


def test_the_axis_of_every_period_reaches_the_present(server: Server, console: Page) -> None:
    asked_at = datetime.fromisoformat(send(server, "ada")["created_at"])
    for period, hours in (("7 days", 168), ("30 days", 720), ("90 days", 2160), ("24 hours", 24)):
        console.get_by_role("link", name=period).click()
        expect(console.get_by_role("link", name=period)).to_have_attribute("aria-current", "true")
        labels = console.locator(".wide svg > text").all_text_contents()[-2:]
        start, end = (datetime.fromisoformat(label).replace(tzinfo=UTC) for label in labels)
        assert start < asked_at < end
        assert (end - start).total_seconds() == hours * 3600


def test_delivery_late_bounce_and_complaint_reports_are_told(server: Server, console: Page) -> None:
    for user_id, kinds, badge, sentence, block in (
        ("ada", ["delivered"], "Delivered", "the receiving server took it", []),
        ("bob", ["delivered", "bounced"], "Bounced", "it bounced", ["Blocked: bounce"]),
        ("cat", ["complained"], "Complained", "reported it as spam", ["Blocked: complaint"]),
    ):
        receipt = send(server, user_id)
        for kind in kinds:
            report(server, receipt, kind)
        search(console, user_id)
        expect(title(console)).to_have_text(f"{user_id}@example.com")
        expect(console.locator("article .badge").first).to_have_text(badge)
        expect(console.locator(".story")).to_contain_text(sentence)
        expect(blocks(console).locator(".badge")).to_have_text(block)
        check_view(console, badge.lower())

    console.get_by_role("link", name="Overview").click()
    for chart in (
        "Funnel. Asked: 3, Queued: 3, Sent: 3, Delivered: 2, Used: 0",
        "Held back or undelivered. Bounced: 1, Complained: 1",
    ):
        expect(console.get_by_role("img", name=chart, exact=True)).to_be_visible()
    expect(console.get_by_text("until the recipient's server took the email")).to_be_visible()
