"""The example application when answers are lost, forms are sent twice and tabs grow old."""

from collections.abc import Callable, Iterator

import psycopg
import pytest
from playwright.sync_api import Page, Response, expect

from tests.browser.example_site import (
    NEW_PASSWORD,
    PASSWORD,
    Site,
    check_page,
    example_site,
    expect_signed_in,
    fill,
    new_address,
    other_than,
    submit,
)

NewBrowser = Callable[[], Page]

MISTYPED = "the secnod password"


@pytest.fixture(scope="module")
def site(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    with example_site(tmp_path_factory.mktemp("example")) as running:
        yield running


@pytest.mark.parametrize("retried", [True, False], ids=["retried late", "never retried"])
def test_an_undo_whose_answer_is_lost_still_locks_the_thief_out(
    site: Site, page: Page, new_browser: NewBrowser, retried: bool
) -> None:
    thief, taken_to = new_browser(), new_address()
    email = site.sign_up(thief)
    site.change_address(thief, email, taken_to)
    page.goto(site.newest_email(taken_to, "email_change_undo")["link"])

    site.lose_every_try("/v1/tokens/redeem")
    assert fill(page, "Save and sign in", {"New password": NEW_PASSWORD})() == 303
    assert site.proxy.to_lose == []
    site.end_replays()

    if retried:
        submit(page, "Save and sign in", {})
        expect(page.get_by_text("your new password was not saved")).to_be_visible()
        check_page(page, "undo-used")
        page.get_by_role("link", name="Reset your password").click()
        submit(page, "Email me a reset link", {"Email address": email})
    site.expect_signed_out(thief)
    site.expect_password_refused(thief, email, PASSWORD)
    if retried:
        page.goto(site.newest_email(email, "password_reset")["link"])
        submit(page, "Save and sign in", {"New password": NEW_PASSWORD})
        expect_signed_in(page, email)


def test_a_reset_whose_answer_is_lost_ends_the_old_password(site: Site, page: Page) -> None:
    email = site.sign_up(page)
    submit(page, "Sign out", {})
    site.ask(page, "/forgot", email)
    page.goto(site.newest_email(email, "password_reset")["link"])
    site.lose_every_try("/v1/tokens/redeem")
    fill(page, "Save and sign in", {"New password": NEW_PASSWORD})()
    site.expect_password_refused(page, email, PASSWORD)


@pytest.mark.parametrize("path", ["/sign-up", "/forgot"])
def test_a_link_form_sent_again_keeps_the_corrected_password(
    site: Site, page: Page, path: str
) -> None:
    email = new_address() if path == "/sign-up" else site.sign_up(page)
    site.ask(page, path, email)
    flow = "email_verification" if path == "/sign-up" else "password_reset"
    page.goto(site.newest_email(email, flow)["link"])
    fill(page, "Save and sign in", {"New password": MISTYPED})()
    submit(page, "Save and sign in", {"New password": NEW_PASSWORD})
    expect_signed_in(page, email)

    site.expect_password_refused(page, email, MISTYPED)
    site.sign_in(page, email, NEW_PASSWORD)
    expect_signed_in(page, email)


def test_the_account_form_sent_again_keeps_the_corrected_password(site: Site, page: Page) -> None:
    email = site.sign_up(page)
    fill(page, "Change password", {"Current password": PASSWORD, "New password": MISTYPED})()
    submit(page, "Change password", {"New password": NEW_PASSWORD})
    expect(page.get_by_role("status")).to_have_text("Your password has been changed.")
    site.sign_in(page, email, NEW_PASSWORD)
    expect_signed_in(page, email)


def test_a_form_sent_again_with_a_corrected_code_signs_in(site: Site, page: Page) -> None:
    email = new_address()
    site.ask(page, "/sign-up", email)
    site.ask(page, "/magic", email)
    code = site.newest_email(email, "magic_link")["code"]
    fill(page, "Sign in", {"Code": other_than(code)})()
    submit(page, "Sign in", {"Code": code})
    expect_signed_in(page, email)


def test_a_stale_tab_changes_nothing_of_whoever_is_signed_in_now(site: Site, page: Page) -> None:
    site.sign_up(page)
    # With no password, nothing else stands between the old form and this account.
    other, tab = new_address(), page.context.new_page()
    site.ask(tab, "/sign-up", other)
    site.ask(tab, "/magic", other)
    tab.goto(site.newest_email(other, "magic_link")["link"])
    expect_signed_in(tab, other)

    fill(page, "Change address", {"New address": new_address(), "Current password": PASSWORD})()
    submit(page, "Change password", {"Current password": PASSWORD, "New password": NEW_PASSWORD})
    expect(page.get_by_role("alert")).to_contain_text("for another account")
    assert site.receipts(other, "email_change") == []
    site.expect_password_refused(page, other, NEW_PASSWORD)


def test_signing_in_again_ends_the_first_login(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    email, copy = site.sign_up(page), new_browser()
    (cookie,) = page.context.cookies()
    copy.context.add_cookies([{"name": cookie["name"], "value": cookie["value"], "url": site.url}])
    copy.goto(site.url)
    expect_signed_in(copy, email)

    site.sign_in(page, email, PASSWORD)
    expect_signed_in(page, email)
    site.expect_signed_out(copy)


def test_a_wrong_current_password_is_refused_whatever_the_new_one(site: Site, page: Page) -> None:
    site.sign_up(page)
    submit(page, "Change password", {"Current password": "a guess", "New password": PASSWORD})
    expect(page.get_by_role("alert")).to_have_text("Your current password is wrong.")


def test_did_you_mean_shows_whether_or_not_the_address_has_an_account(
    site: Site, page: Page
) -> None:
    site.api.put("/v1/users/slip", json={"email": "known@gmial.com", "verified": True})
    for mailbox in ("known", "unknown"):
        for path in ("/sign-up", "/forgot"):
            site.ask(page, path, f"{mailbox}@gmial.com")
            expect(page.get_by_role("status")).to_have_text(f"Did you mean {mailbox}@gmail.com?")
    site.ask(page, "/forgot", "ada@ymail.com")
    expect(page.get_by_role("status")).to_have_count(0)


def test_an_unfinished_sign_up_does_not_block_a_change_to_its_address(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    email, wanted, stranger = site.sign_up(page), new_address(), new_browser()
    site.ask(stranger, "/sign-up", wanted)
    submit(page, "Change address", {"New address": wanted, "Current password": PASSWORD})
    link = site.newest_email(email, "email_change")["link"]
    # And once more, between the email and the click.
    site.ask(stranger, "/sign-up", wanted)

    page.goto(link)
    submit(page, "Use this address", {}, lost_clicks=1)
    expect(page.get_by_role("status")).to_have_text(f"The address is now {wanted}.")
    expect_signed_in(page, wanted)


def test_a_change_never_erases_an_account_that_has_been_used(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    holder, wanted = site.user_id(site.sign_up(new_browser())), new_address()
    site.api.put(f"/v1/users/{holder}", json={"email": wanted}).raise_for_status()
    site.sign_up(page)
    submit(page, "Change address", {"New address": wanted, "Current password": PASSWORD})
    assert site.api.user(holder)["email"] == wanted


def test_a_change_confirmed_in_another_browser_says_that_it_worked(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    email, wanted, phone = site.sign_up(page), new_address(), new_browser()
    submit(page, "Change address", {"New address": wanted, "Current password": PASSWORD})
    phone.goto(site.newest_email(email, "email_change")["link"])
    submit(phone, "Use this address", {})
    expect(phone.get_by_role("status")).to_have_text(f"The address is now {wanted}.")
    site.expect_signed_out(phone)


def test_back_never_sends_a_form_again(site: Site, page: Page) -> None:
    posts: list[Response] = []
    page.on("response", lambda r: posts.append(r) if r.request.method == "POST" else None)
    email = new_address()
    page.goto(f"{site.url}/sign-up")
    submit(page, "Sign up", {"Email address": "ada@localhost"})
    expect(page.get_by_role("alert")).to_have_text("That is not a valid email address.")
    expect(page.get_by_label("Email address")).to_have_value("ada@localhost")
    submit(page, "Sign up", {"Email address": email})
    page.goto(site.newest_email(email, "email_verification")["link"])
    submit(page, "Save and sign in", {"New password": "short"})
    submit(page, "Save and sign in", {"New password": PASSWORD})
    site.ask(page, "/magic", email)
    submit(page, "Sign in", {"Code": other_than(site.newest_email(email, "magic_link")["code"])})
    site.expect_password_refused(page, email, MISTYPED)
    page.goto(f"{site.url}/forgot")
    site.lose_every_try("/v1/auth-emails")
    submit(page, "Email me a reset link", {"Email address": email})
    expect(page.get_by_role("alert")).to_contain_text("Try again in a moment")

    while page.go_back() and page.url != "about:blank":
        expect(page.get_by_role("heading", level=1)).to_be_visible()
    assert page.url == "about:blank"
    assert [answer.status for answer in posts] == [303] * 8


@pytest.mark.parametrize(
    ("path", "flow", "way_on"),
    [
        ("/sign-up", "email_verification", "Sign up again"),
        ("/forgot", "password_reset", "Ask for a new reset link"),
        ("/magic", "magic_link", "Ask for a new sign-in link"),
    ],
)
def test_an_expired_link_leads_to_a_new_one(
    site: Site, page: Page, path: str, flow: str, way_on: str
) -> None:
    email = new_address()
    site.api.put(f"/v1/users/{email.partition('@')[0]}", json={"email": email})
    site.ask(page, path, email)
    expired = site.newest_email(email, flow)
    with psycopg.connect(site.database_url, autocommit=True) as database:
        database.execute(
            "UPDATE counterfoil.email_verification_tokens SET expires_at = now()"
            " WHERE receipt_id = %s",
            [expired["receipt_id"]],
        )

    page.goto(expired["link"])
    expect(page.get_by_text("It has expired.")).to_be_visible()
    page.get_by_role("link", name=way_on).click()
    check_page(page, flow)
    page.get_by_label("Email address").fill(email)
    page.get_by_role("button").click()
    expect(page.get_by_role("heading", name="Check your email")).to_be_visible()
    answer = page.goto(site.newest_email(email, flow)["link"])
    assert answer and answer.ok


def test_a_garbled_link_offers_only_what_can_be_done(site: Site, page: Page) -> None:
    for token in ("", "?token=", "?token=cut%20short>", f"?token={'x' * 300}"):
        page.goto(f"{site.url}/undo{token}")
        expect(page.get_by_text("It is incomplete")).to_be_visible()
        # Nobody can ask for an undo email.
        expect(page.get_by_role("navigation")).to_have_text("Go to sign-in Write to support")


def test_the_other_pages_are_accessible(site: Site, page: Page) -> None:
    site.expect_password_refused(page, new_address(), PASSWORD)
    check_page(page, "sign-in")
    site.lose_every_try("/v1/tokens/inspect")
    page.goto(f"{site.url}/reset?token=x")
    check_page(page, "unavailable")
    page.get_by_role("link", name="Try again").click()
    expect(page.get_by_role("heading")).to_have_text("This link does not work")
