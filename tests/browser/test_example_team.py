"""The example application's invitations, step-up code and notices."""

from collections.abc import Callable, Iterator
from uuid import UUID, uuid5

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
from tests.harness.api import Json
from tests.harness.api import expect as expect_status

NewBrowser = Callable[[], Page]


@pytest.fixture(scope="module")
def site(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    with example_site(tmp_path_factory.mktemp("example")) as running:
        yield running


def invite(site: Site, page: Page, email: str, lost_clicks: int = 0) -> Json:
    """Returns the email."""
    page.goto(f"{site.url}/team")
    submit(page, "Invite", {"Teammate's address": email}, lost_clicks)
    expect(page.get_by_role("status")).to_have_text(f"An invitation has been sent to {email}.")
    return newest_to(site, email)


def newest_to(site: Site, email: str) -> Json:
    """Of the emails to an address, and not to a user."""
    timeline = expect_status(200, site.api.post("/v1/addresses/timeline", json={"email": email}))
    return site.api.inbox_message(timeline["receipts"][0]["receipt_id"])


def expect_members(site: Site, page: Page, *emails: str) -> None:
    page.goto(f"{site.url}/team")
    expect(page.get_by_role("list", name="Members").get_by_role("listitem")).to_have_text(emails)


def test_a_newcomer_joins_and_a_strangers_sign_up_gains_nothing(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    owner, email, guest = site.sign_up(page), new_address(), new_browser()
    site.ask(guest, "/sign-up", email)
    squatter = site.user_id(email)
    link = invite(site, page, email, lost_clicks=1)["link"]
    for method in ("HEAD", "GET"):
        assert guest.request.fetch(link, method=method).ok

    guest.goto(link)
    submit(guest, "Join", {"New password": "short"})
    check_page(guest, "join")
    submit(guest, "Join", {"New password": PASSWORD}, lost_clicks=2)
    expect_signed_in(guest, email)
    assert site.user_id(email) != squatter
    site.sign_in(guest, email, PASSWORD)
    expect_signed_in(guest, email)
    expect_members(site, page, owner, email)
    check_page(page, "team")

    guest.goto(link)
    expect(guest.get_by_text("ask the person who invited you")).to_be_visible()


def test_an_account_joins_two_teams_and_no_invitation_signs_it_in(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    other, guest = new_browser(), new_browser()
    owners, email = [site.sign_up(page), site.sign_up(other)], site.sign_up(guest)
    links = [invite(site, inviter, email)["link"] for inviter in (page, other)]

    # Opened where someone else is signed in: it is the invited account that joins.
    other.goto(links[0])
    submit(other, "Join", {})
    other.goto(site.url)
    expect_signed_in(other, owners[1])
    expect_members(site, page, owners[0], email)

    guest.goto(links[1])
    submit(guest, "Join", {})
    teams = guest.get_by_role("list", name="Other teams").get_by_role("listitem")
    expect(teams).to_have_text([f"The team of {owner}" for owner in owners])


def test_deleting_the_account_takes_its_own_code(site: Site, page: Page) -> None:
    email = site.sign_up(page)
    user_id, invitation = site.user_id(email), invite(site, page, new_address())
    payout = site.api.ask("step_up", user_id=user_id, scope="payout:1")
    payout_code = site.api.inbox_message(payout["receipt_id"])["code"]
    page.goto(f"{site.url}/delete")
    submit(page, "Delete for good", {"Code": payout_code})
    expect(page.get_by_role("alert")).to_contain_text("Ask for a new one")

    page.goto(site.url)
    submit(page, "Delete account", {}, lost_clicks=1)
    sent = site.newest_email(email, "step_up")
    assert "Delete your account for good" in sent["text"]
    submit(page, "Delete for good", {"Code": other_than(sent["code"])})
    expect(page.get_by_role("alert")).to_contain_text("That code is wrong")
    check_page(page, "delete")
    assert site.api.user(user_id)["state"] == "verified"

    submit(page, "Delete for good", {"Code": sent["code"]})
    expect(page.get_by_role("status")).to_have_text("Your account has been deleted.")
    assert site.api.get(f"/v1/users/{user_id}").status_code == 404
    site.expect_password_refused(page, email, PASSWORD)
    page.goto(invitation["link"])
    expect(page.get_by_text("no longer exists")).to_be_visible()


def test_the_owner_hears_of_a_new_password_a_new_browser_and_a_second_sign_up(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    email = site.sign_up(page)
    fields = {"Current password": PASSWORD, "New password": NEW_PASSWORD}
    submit(page, "Change password", fields, lost_clicks=1)
    assert len(site.receipts(email, "password_changed")) == 1
    assert f"{site.url}/forgot" in site.newest_email(email, "password_changed")["text"]

    site.sign_in(page, email, NEW_PASSWORD)
    assert site.receipts(email, "new_sign_in") == []
    elsewhere = new_browser()
    for _ in range(2):
        site.sign_in(elsewhere, email, NEW_PASSWORD)
    assert len(site.receipts(email, "new_sign_in")) == 1
    assert "Chrome on " in site.newest_email(email, "new_sign_in")["text"]

    site.ask(elsewhere, "/sign-up", email)
    assert f"{site.url}/forgot" in site.newest_email(email, "account_exists")["text"]

    site.ask(page, "/forgot", email)
    page.goto(site.newest_email(email, "password_reset")["link"])
    submit(page, "Save and sign in", {"New password": PASSWORD})
    assert len(site.receipts(email, "password_changed")) == 2


def test_a_first_password_is_announced_and_a_failed_notice_undoes_nothing(
    site: Site, page: Page
) -> None:
    email = new_address()
    site.ask(page, "/sign-up", email)
    site.ask(page, "/magic", email)
    page.goto(site.newest_email(email, "magic_link")["link"])
    site.lose_every_try("/v1/auth-emails")
    submit(page, "Change password", {"New password": PASSWORD})
    expect(page.get_by_role("status")).to_have_text("Your password has been changed.")
    assert "notice was not sent" in site.process.output()
    assert "A password was added" in site.newest_email(email, "sign_in_method_changed")["text"]


def test_a_thief_who_has_changed_the_address_cannot_delete_the_account(
    site: Site, page: Page
) -> None:
    email, taken_to = site.sign_up(page), new_address()
    site.change_address(page, email, taken_to)
    submit(page, "Delete account", {})
    expect(page.get_by_role("alert")).to_contain_text("the account must stay until")
    assert site.receipts(taken_to, "step_up") == []
    page.goto(f"{site.url}/delete")
    expect(page.get_by_role("alert")).to_contain_text("the account must stay until")

    page.goto(site.newest_email(taken_to, "email_change_undo")["link"])
    submit(page, "Save and sign in", {"New password": NEW_PASSWORD})
    submit(page, "Delete account", {})
    expect(page.get_by_role("heading", level=1)).to_have_text("Delete your account")


@pytest.mark.parametrize("step", ["look-up", "creation"])
def test_a_failure_while_joining_leaves_the_invitation_usable(
    site: Site, page: Page, new_browser: NewBrowser, step: str
) -> None:
    owner, email, guest = site.sign_up(page), new_address(), new_browser()
    sent = invite(site, page, email)
    guest.goto(sent["link"])
    newcomer = uuid5(UUID(sent["receipt_id"]), "user")
    site.lose_every_try("/v1/users/lookup" if step == "look-up" else f"/v1/users/{newcomer}")
    submit(guest, "Join", {"New password": PASSWORD})
    expect(guest.get_by_role("alert")).to_contain_text("Try again in a moment")

    submit(guest, "Join", {"New password": PASSWORD})
    site.sign_in(guest, email, PASSWORD)
    expect_signed_in(guest, email)
    expect_members(site, page, owner, email)


def test_a_join_whose_last_answer_is_lost_has_made_the_account(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    owner, email, guest = site.sign_up(page), new_address(), new_browser()
    guest.goto(invite(site, page, email)["link"])
    site.lose_every_try("/v1/tokens/redeem")
    submit(guest, "Join", {"New password": PASSWORD})
    guest.get_by_role("link", name="Reset your password").click()
    submit(guest, "Email me a reset link", {"Email address": email})
    guest.goto(site.newest_email(email, "password_reset")["link"])
    submit(guest, "Save and sign in", {"New password": PASSWORD})
    expect_members(site, page, owner, email)


def test_an_address_that_was_just_left_is_no_dead_end(
    site: Site, page: Page, new_browser: NewBrowser
) -> None:
    guest, moved = new_browser(), new_address()
    owner, left = site.sign_up(page), site.sign_up(guest)
    site.change_address(guest, left, moved)
    submit(guest, "Sign out", {})

    site.ask(guest, "/sign-up", left)
    guest.goto(newest_to(site, left)["link"])
    expect(guest.get_by_text("We keep the address for it until")).to_be_visible()
    check_page(guest, "reserved")

    link = invite(site, page, left)["link"]
    guest.goto(link)
    submit(guest, "Join", {"New password": NEW_PASSWORD})
    expect(guest.get_by_role("alert")).to_contain_text("sign in with your new address")
    expect_members(site, page, owner)
    site.sign_in(guest, moved, PASSWORD)
    guest.goto(link)
    submit(guest, "Join", {})
    expect_members(site, page, owner, moved)
