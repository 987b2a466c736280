"""Counterfoil's own pages and emails, where only a browser shows whether they work."""

from collections.abc import Iterator

import pytest
from playwright.sync_api import Page, expect

from tests.browser.chromium import check_layout
from tests.harness.command import DevServer, dev

APPLICATION = "https://app.example.com"


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[DevServer]:
    chosen = {"ALLOWED_REDIRECTS": APPLICATION, "EMAIL_VERIFICATION_COOLDOWN": "0s"}
    with dev(tmp_path_factory.mktemp("confirm") / "dev.log", chosen) as running:
        yield running


def link_of(server: DevServer, flow: str, **fields: object) -> str:
    return str(server.api.inbox_message(server.api.ask(flow, **fields)["receipt_id"])["link"])


def test_the_email_fits_a_phone(server: DevServer, page: Page) -> None:
    receipt = server.api.ask(user_id="reader", email="reader@example.com", method="both")
    message = server.api.inbox_message(receipt["receipt_id"])
    page.set_content(message["html"])
    expect(page.get_by_role("link").first).to_have_attribute("href", message["link"])
    expect(page.get_by_text(message["code"])).to_be_visible()
    check_layout(page, "email")


def test_the_button_leads_to_another_origin_with_no_referrer(server: DevServer, page: Page) -> None:
    user = {"user_id": "forgetful", "email": "forgetful@example.com"}
    link = link_of(server, "password_reset", **user, redirect_url=f"{APPLICATION}/reset?a=1")
    page.goto(link)
    with page.expect_request(lambda request: request.url.startswith(APPLICATION)) as arrival:
        page.get_by_role("button").click()
    assert arrival.value.url == f"{APPLICATION}/reset?a=1&token={link.partition('token=')[2]}"
    assert not arrival.value.headers.get("referer")


def test_a_dead_link_offers_a_new_email(server: DevServer, page: Page) -> None:
    user = {"user_id": "late", "email": "late@example.com"}
    superseded = link_of(server, "email_verification", **user)
    server.api.ask(user_id="late")
    page.goto(superseded)
    with page.expect_response(lambda response: response.request.method == "POST") as refusal:
        page.get_by_role("button").click()
    expect(page.get_by_text(refusal.value.headers["x-request-id"])).to_be_visible()
    check_layout(page, "confirm-failed")

    page.get_by_role("textbox").fill(user["email"])
    page.get_by_role("button").click()
    expect(page).to_have_url(f"{server.url}/confirm/resend?result=resent")
    check_layout(page, "confirm-resent")
    newest = server.api.get("/v1/users/late/timeline").json()["receipts"][0]
    assert (newest["attempt_number"], newest["decision"]) == (3, "queued")


def test_undo_asks_for_the_old_address(server: DevServer, page: Page) -> None:
    old = "old@example.com"
    server.api.put("/v1/users/mover", json={"email": old, "verified": True}).raise_for_status()
    page.goto(link_of(server, "email_change", user_id="mover", new_email="new@example.com"))
    with page.expect_event("load"):
        page.get_by_role("button").click()
    assert server.api.user("mover")["email"] == "new@example.com"

    undo = server.api.get("/v1/users/mover/timeline").json()["receipts"][0]
    page.goto(server.api.inbox_message(undo["receipt_id"])["link"])
    check_layout(page, "confirm-typed")
    page.get_by_role("textbox").fill(old)
    with page.expect_event("load"):
        page.get_by_role("button").click()
    assert server.api.user("mover")["email"] == old


def test_previews_fit_a_phone(server: DevServer, page: Page) -> None:
    page.goto(f"{server.url}/previews")
    expect(page.get_by_role("link").first).to_be_visible()
    check_layout(page, "previews")
