"""Seeing that an address is blocked, and lifting the block."""

from playwright.sync_api import Locator, Page, expect

from tests.browser.console.steps import (
    blocks,
    check_view,
    confirm,
    lift,
    report,
    search,
    send,
    title,
)
from tests.harness.command import Server
from tests.harness.mail_server import MailServer
from tests.harness.settings import SUPPORT_KEY


def test_lifting_a_suppression_lets_mail_through(
    server: Server, mail: MailServer, console: Page
) -> None:
    for user_id in ("gone-for-now", "gone-for-good"):
        send(server, user_id, "bounced")
    console.get_by_role("link", name="Suppressions").click()
    row = console.get_by_role("listitem").filter(has_text="gone-for-now@example.com")
    row.get_by_role("button", name="Lift").click()
    check_view(console, "suppressions")
    row.get_by_role("button", name="Cancel").click()
    assert server.api.ask(user_id="gone-for-now")["decision"] == "suppressed_undeliverable"

    mail.mended.add("gone-for-now@example.com")
    lift(row)
    expect(row.get_by_text("Lifted", exact=True)).to_be_visible()
    expect(row).to_contain_text("if the provider keeps a suppression list, remove the address")
    send(server, "gone-for-now", "sent")
    console.reload()
    expect(console.get_by_role("listitem")).to_contain_text(["gone-for-good@example.com"])
    expect(row).to_have_count(0)


def test_the_users_page_has_the_block_that_an_erased_owner_left(
    server: Server, console: Page
) -> None:
    send(server, "first", "bounced", email="gone@example.com")
    server.api.delete("/v1/users/first").raise_for_status()
    search(console, "gone@example.com")
    expect(title(console)).to_have_text("No user, but the address is blocked")
    check_view(console, "blocked-address")

    server.api.ask(user_id="second", email="gone@example.com")
    search(console, "gone@example.com")
    expect(console.locator(".summary")).to_contain_text("gone@example.com is blocked now")
    check_view(console, "blocked-user")
    lift(blocks(console))
    expect(blocks(console)).to_contain_text("Lifted")
    expect(console.locator(".summary")).to_contain_text("gone@example.com is not blocked now")
    check_view(console, "lifted")
    console.reload()
    expect(console.locator(".summary")).to_contain_text("gone@example.com is not blocked now")
    expect(blocks(console)).to_have_count(0)


def test_the_list_can_be_searched(server: Server, console: Page) -> None:
    send(server, "gone", "bounced")
    server.api.post("/v1/suppressions", json={"email": "by-hand@example.com"}).raise_for_status()
    console.get_by_role("link", name="Suppressions").click()
    expect(blocks(console).get_by_role("listitem")).to_have_count(2)

    by_hand = blocks(console).get_by_role("listitem").first
    expect(by_hand).to_contain_text("An address that was added by hand")
    expect(by_hand).to_contain_text("Added byAPI_KEYS[1]Since20")

    def look_up(text: str) -> None:
        console.get_by_label("Look up an address").fill(text)
        console.keyboard.press("Enter")

    look_up("Someone <By-Hand@example.com>")
    expect(blocks(console).get_by_role("listitem")).to_contain_text(["Blocked: manual"])
    expect(blocks(console)).not_to_contain_text("bounce")
    expect(blocks(console)).to_contain_text("Only when someone lifts it")
    check_view(console, "suppressions-found")
    look_up("ada@example.com")
    expect(console.get_by_text("ada@example.com is not blocked here")).to_be_visible()
    confirm(console.locator("#view"), "Clear the providers' lists")
    expect(console.get_by_text("Through 127.0.0.1: if the provider keeps")).to_be_visible()
    assert "example.com" not in console.url
    look_up("gone")
    expect(console.get_by_text("That is not a whole address")).to_be_visible()
    look_up("")
    expect(blocks(console).get_by_role("listitem")).to_have_count(2)


def test_lifting_from_a_stale_list_tells_of_the_newer_bounce(server: Server, console: Page) -> None:
    send(server, "gone", "bounced")
    console.get_by_role("link", name="Suppressions").click()
    expect(blocks(console)).to_contain_text("gone@example.com")
    (entry,) = server.api.get("/v1/suppressions").json()["suppressions"]
    server.api.delete(f"/v1/suppressions/{entry['id']}").raise_for_status()
    send(server, "gone", "bounced")

    lift(blocks(console))
    expect(blocks(console)).to_contain_text("Still blocked")
    expect(blocks(console)).not_to_contain_text("Lifted")
    check_view(console, "still-blocked")
    lift(blocks(console))
    expect(blocks(console)).to_contain_text("Lifted")
    assert server.api.get("/v1/suppressions").json()["suppressions"] == []


def test_a_block_is_found_and_lifted_by_keyboard_alone(server: Server, page: Page) -> None:
    report(server, send(server, "ada"), "bounced")

    def press_until_focused(key: str, control: Locator) -> None:
        expect(control).to_be_visible()
        for _ in range(10):
            page.keyboard.press(key)
            if control.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"{key} does not reach {control}")

    page.goto(f"{server.url}/console")
    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    page.keyboard.type(f"{SUPPORT_KEY}\n")
    expect(title(page)).to_have_text("Overview")
    page.keyboard.type("mailto:ada@example.com\n")
    press_until_focused("Tab", page.get_by_role("button", name="Lift"))
    page.keyboard.press("Enter")
    page.keyboard.type("Ticket 7\n")
    expect(page.locator(":focus")).to_contain_text("Lifted")
    press_until_focused("Tab", page.get_by_text("Full record"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="delivery_bounced")).to_be_visible()
    send(server, "ada", "sent")


def test_a_double_tap_on_a_phone_lifts_nothing(server: Server, console: Page) -> None:
    send(server, "gone", "bounced")
    console.set_viewport_size({"width": 360, "height": 740})
    console.get_by_role("link", name="Suppressions").click()
    blocks(console).get_by_role("button", name="Lift").dblclick()
    # Wherever the second tap lands, even this button needs a reason.
    blocks(console).get_by_role("button", name="Yes, lift it").dblclick()
    expect(blocks(console).locator("input:invalid")).to_be_focused()
    assert len(server.api.get("/v1/suppressions").json()["suppressions"]) == 1
