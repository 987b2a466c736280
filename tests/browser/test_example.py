"""Every flow of the example application, as its visitors meet it."""

from collections.abc import Callable, Iterator

import pytest
from playwright.sync_api import Page, expect

from tests.browser.example_site import (
    NEW_PASSWORD,
    PASSWORD,
    Site,
    check_page,
    example_site,
    expect_signed_in,
    new_address,
    other_than,
    submit,
)

NewBrowser = Callable[[], Page]


@pytest.fixture(scope="module")
def site(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    with example_site(tmp_path_factory.mktemp("example")) as running:
        yield running


def test_email_verification_survives_double_clicks(site: Site, page: Page) -> None:
    email = new_address()
    page.goto(f"{site.url}/sign-up")
    submit(page, "Sign up", {"Email address": email}, lost_clicks=2)
    check_page(page, "check-email")
    assert len(site.receipts(email, "email_verification")) == 1

    link = site.newest_email(email, "email_verification")["link"]
    page.goto(link)
    submit(page, "Save and sign in", {"New password": "short"})
    expect(page.get_by_role("alert")).to_contain_text("at least 12 characters")
    check_page(page, "password")
    assert site.api.user(site.user_id(email))["state"] == "unverified"

    submit(page, "Save and sign in", {"New password": PASSWORD}, lost_clicks=2)
    expect_signed_in(page, email)
    check_page(page, "account")
    submit(page, "Sign out", {})
    site.expect_signed_out(page)
    site.sign_in(page, email.upper(), PASSWORD)
    expect_signed_in(page, email)
    assert "/welcome?token=" in site.process.output()
    assert link.partition("token=")[2] not in site.process.output()


def test_password_reset_ends_the_old_password_and_logins(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    elsewhere = new_browser()
    email = site.sign_up(elsewhere)
    site.ask(page, "/forgot", email)
    link = site.newest_email(email, "password_reset")["link"]

    page.goto(link)
    submit(page, "Save and sign in", {"New password": NEW_PASSWORD}, lost_clicks=2)
    expect_signed_in(page, email)

    site.expect_signed_out(elsewhere)
    site.expect_password_refused(elsewhere, email, PASSWORD)
    elsewhere.goto(link)
    expect(elsewhere.get_by_text("It has been used already.")).to_be_visible()
    check_page(elsewhere, "dead-link")
    site.sign_in(elsewhere, email, NEW_PASSWORD)
    expect_signed_in(elsewhere, email)


def test_magic_link_works_only_in_the_browser_that_asked(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    email = site.sign_up(new_browser())
    site.ask(page, "/magic", email)
    link = site.newest_email(email, "magic_link")["link"]

    scanner = new_browser()
    scanner.goto(link)
    expect(scanner.get_by_text("the browser where you asked")).to_be_visible()
    site.expect_signed_out(scanner)

    # Clicked from another site, as in webmail, where only a SameSite=Lax cookie comes along.
    webmail = "http://webmail.test/"
    page.route(webmail, lambda r: r.fulfill(content_type="text/html", body=f"<a href={link}>Go"))
    for _ in range(2):
        page.goto(webmail)
        page.get_by_role("link").click()
        expect_signed_in(page, email)


def test_magic_link_code_drops_a_password_set_before_the_address_was_proven(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    stranger, email = new_browser(), new_address()
    user_id = site.user_id(site.sign_up(stranger))
    site.api.put(f"/v1/users/{user_id}", json={"email": email}).raise_for_status()

    site.ask(page, "/magic", email)
    code = site.newest_email(email, "magic_link")["code"]
    submit(page, "Sign in", {"Code": other_than(code)})
    expect(page.get_by_role("alert")).to_contain_text("That code does not work")
    check_page(page, "code")
    submit(page, "Sign in", {"Code": f"{code[:3]} {code[3:]}"}, lost_clicks=2)
    expect_signed_in(page, email)

    site.expect_signed_out(stranger)
    site.expect_password_refused(stranger, email, PASSWORD)


def test_email_change_is_undone_by_the_old_address(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    thief, taken_to = new_browser(), new_address()
    email = site.sign_up(thief)
    submit(thief, "Change address", {"New address": taken_to, "Current password": "a wrong guess"})
    expect(thief.get_by_role("alert")).to_have_text("Your current password is wrong.")
    submit(thief, "Change address", {"New address": email, "Current password": PASSWORD})
    expect(thief.get_by_role("alert")).to_have_text("That is your address already.")
    fields = {"New address": taken_to, "Current password": PASSWORD}
    submit(thief, "Change address", fields, lost_clicks=1)
    expect_signed_in(thief, email)

    change = site.newest_email(email, "email_change")
    assert change["to"] == taken_to
    thief.goto(change["link"])
    check_page(thief, "confirm-address")
    thief.get_by_role("button").click()
    expect_signed_in(thief, taken_to)

    notice = site.newest_email(taken_to, "email_change_undo")
    assert notice["to"] == email
    page.goto(notice["link"])
    check_page(page, "undo")
    submit(page, "Save and sign in", {"New password": NEW_PASSWORD}, lost_clicks=2)
    expect_signed_in(page, email)
    site.expect_signed_out(thief)
    site.expect_password_refused(thief, email, PASSWORD)


def test_changing_the_password_revokes_links(site: Site, page: Page) -> None:
    email = site.sign_up(page)
    site.ask(page, "/forgot", email)
    link = site.newest_email(email, "password_reset")["link"]

    page.goto(site.url)
    fields = {"Current password": PASSWORD, "New password": NEW_PASSWORD}
    submit(page, "Change password", fields, lost_clicks=1)
    expect(page.get_by_role("status")).to_have_text("Your password has been changed.")

    page.goto(link)
    expect(page.get_by_role("heading")).to_have_text("This link does not work")


def test_lost_answers_are_retried_without_a_second_email(site: Site, page: Page) -> None:
    site.proxy.to_lose += ["/v1/auth-emails", "/v1/tokens/redeem"]
    email = site.sign_up(page)
    assert site.proxy.to_lose == []
    assert len(site.receipts(email, "email_verification")) == 1


def test_no_form_tells_whether_an_address_has_an_account(site: Site, page: Page) -> None:
    known, unknown = site.sign_up(page), new_address()

    def answer(path: str, email: str) -> str:
        site.ask(page, path, email)
        if path == "/magic":
            sent = site.newest_email(known, "magic_link")["code"]
            submit(page, "Sign in", {"Code": other_than(sent)})
        return page.locator("body").inner_text().replace(email, "")

    # Signing up comes last, since it makes the address known.
    for path in ("/forgot", "/magic", "/sign-up"):
        assert answer(path, known) == answer(path, unknown)


def test_a_form_without_the_csrf_token_is_refused(site: Site, page: Page) -> None:
    email = site.sign_up(page)
    assert page.request.post(f"{site.url}/sign-out", form={"csrf_token": "é"}).status == 403
    page.reload()
    expect_signed_in(page, email)
