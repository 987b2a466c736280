"""What a person sees after the button: it can be revisited, is true, and shows a way on."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from tests.browser.accessibility import check_accessibility
from tests.browser.chromium import check_layout
from tests.harness.command import DevServer, dev
from tests.harness.waiting import wait_for

APPLICATION = "https://app.example.com"


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[DevServer]:
    chosen = {
        "ALLOWED_REDIRECTS": f"{APPLICATION}/auth",
        "EMAIL_VERIFICATION_COOLDOWN": "5m",
        "IP_LIMIT": "off",
    }
    with dev(tmp_path_factory.mktemp("results") / "dev.log", chosen) as running:
        yield running


def link_of(server: DevServer, flow: str, user_id: str, **fields: object) -> str:
    receipt = server.api.ask(flow, user_id=user_id, **fields)
    return str(server.api.inbox_message(receipt["receipt_id"])["link"])


def press(page: Page) -> None:
    with page.expect_event("load"):
        page.get_by_role("button").first.click()


def check_revisits(page: Page) -> None:
    """A reload, Back and Forward, and the URL in a new tab all show the same, and post nothing."""
    shown, methods = page.inner_text("main"), []
    page.context.on("request", lambda request: methods.append(request.method))
    page.reload()
    assert page.inner_text("main") == shown
    page.go_back()
    page.go_forward()
    assert page.inner_text("main") == shown
    tab = page.context.new_page()
    tab.goto(page.url)
    assert tab.inner_text("main") == shown
    tab.close()
    assert set(methods) == {"GET"}


def logged_outcome(server: DevServer, page: Page) -> str:
    """The outcome in the log line of the reference that the page shows."""
    reference = page.inner_text(".reference code")

    def find() -> str | None:
        lines = server.process.output().splitlines()
        return next((line for line in lines if reference in line and '"outcome"' in line), None)

    return str(json.loads(wait_for("the log line", find))["outcome"])


def test_success_can_be_revisited(server: DevServer, page: Page) -> None:
    link = link_of(server, "email_verification", "ann", email="ann@example.com")
    page.goto(link)
    press(page)
    expect(page.get_by_role("heading")).to_have_text("Your email address is verified")
    assert link.partition("token=")[2] not in page.url
    check_revisits(page)


def test_a_resend_within_the_cooldown_says_when_to_try_again_and_is_not_repeated(
    server: DevServer, page: Page
) -> None:
    link = link_of(server, "email_verification", "bob", email="bob@straße.example")
    page.goto(link[:-8] + "0" * 8)
    press(page)
    assert logged_outcome(server, page) == "unknown"
    check_revisits(page)

    page.get_by_role("textbox").fill("not an address")
    press(page)
    expect(page.get_by_role("heading")).to_have_text("Check the address")
    expect(page.get_by_role("textbox")).to_have_value("not an address")
    check_revisits(page)

    page.get_by_role("textbox").fill("bob@straße.example")
    press(page)
    expect(page.get_by_role("main")).to_contain_text("unless we have just sent one")
    expect(page.get_by_role("main")).to_contain_text("wait 5 minutes and try again")
    expect(page.get_by_role("main")).to_contain_text("may have to wait 1 hour")
    check_revisits(page)
    receipts = server.api.get("/v1/users/bob/timeline").json()["receipts"]
    assert [receipt["decision"] for receipt in receipts] == ["suppressed_cooldown", "queued"]

    page.get_by_role("link", name="Try again").click()
    expect(page.get_by_role("heading")).to_have_text("Send a new email")
    expect(page).to_have_url(f"{server.url}/confirm/resend")


def test_the_undo_form_returns_after_every_refusal(server: DevServer, page: Page) -> None:
    old = "old@straße.example"
    server.api.put("/v1/users/cy", json={"email": old, "verified": True}).raise_for_status()
    page.goto(link_of(server, "email_change", "cy", new_email="new@bücher.example"))
    press(page)
    undo = server.api.get("/v1/users/cy/timeline").json()["receipts"][0]
    message = server.api.inbox_message(undo["receipt_id"])
    assert "new@bücher.example" in message["text"]

    def refusal_of(typed: str) -> str:
        page.get_by_role("textbox").fill(typed)
        press(page)
        expect(page.get_by_role("textbox")).to_have_value(typed)
        expect(page.locator("main > p:not(.reference, :has(a))")).to_have_count(1)
        assert "example" not in page.url
        return page.inner_text("main").replace(page.inner_text(".reference code"), "")

    page.goto(message["link"][:-8] + "0" * 8)
    of_a_dead_link = refusal_of(old)
    assert "If it is right, the link no longer works" in of_a_dead_link
    page.goto(message["link"])
    for mistake in ("old@strasse.example", "old"):
        assert refusal_of(mistake) == of_a_dead_link
    check_layout(page, "undo-mistyped")
    check_revisits(page)

    page.get_by_role("textbox").fill(old)
    press(page)
    expect(page.get_by_role("heading")).to_have_text("Your address is restored")
    assert server.api.user("cy")["email"] == "old@xn--strae-oqa.example"


def test_a_used_magic_link_leads_back_to_the_application(server: DevServer, page: Page) -> None:
    fields = {"email": "di@example.com", "redirect_url": f"{APPLICATION}/auth/in"}
    link = link_of(server, "magic_link", "di", **fields)
    redeem = {"flow": "magic_link", "token": link.partition("token=")[2]}
    server.api.post("/v1/tokens/redeem", json=redeem).raise_for_status()
    page.goto(link)
    press(page)
    expect(page.get_by_role("main")).to_contain_text("Go back to Example and ask for a new email")
    expect(page.get_by_role("main")).not_to_contain_text("newest")
    expect(page.get_by_role("link")).to_have_attribute("href", f"{APPLICATION}/")
    assert logged_outcome(server, page) == "used"


def test_a_garbled_link_says_so_on_the_page_and_in_the_log(server: DevServer, page: Page) -> None:
    page.goto(f"{server.url}/confirm?token=cfev12%20ab")
    expect(page.get_by_role("main")).to_contain_text("The link seems to be incomplete")
    assert logged_outcome(server, page) == "malformed_token"


def test_a_busy_page_can_be_revisited_and_leads_to_the_button(tmp_path: Path, page: Page) -> None:
    with dev(tmp_path / "dev.log", {"IP_LIMIT": "1/1h"}) as server:
        link = link_of(server, "email_verification", "ed", email="ed@example.com")
        server.api.post("/confirm", data={"token": "unknown"})
        page.goto(link)
        with page.expect_response(lambda response: response.request.method == "POST") as answer:
            page.get_by_role("button").click()
        assert answer.value.status == 429
        page.wait_for_url("**/confirm?result=limited&*")
        expect(page.get_by_role("heading")).to_have_text("Too many attempts")
        assert logged_outcome(server, page) == "rate_limited"
        check_revisits(page)
        check_layout(page, "busy")
        check_accessibility(page, "busy")
        page.get_by_role("link", name="Try again").click()
        expect(page).to_have_url(link)
