"""The real Better Auth and its own client in Chromium, as examples/better-auth connects them."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import Browser, BrowserContext, ViewportSize, expect, sync_playwright

from tests.browser import chromium
from tests.harness.api import Json
from tests.harness.command import DevServer
from tests.harness.process import Process
from tests.harness.waiting import PATIENCE, wait_for
from tests.typescript.node import EXAMPLE, run
from tests.typescript.person import PASSWORD, Person, new_address

expect.set_options(timeout=PATIENCE * 1000)

NewPerson = Callable[[], Person]
PHONE: ViewportSize = {"width": 375, "height": 560}


@pytest.fixture(scope="module")
def site(package: Path, server: DevServer, site_url: str) -> Iterator[Process]:
    run("npm", "run", "build", cwd=EXAMPLE)
    env = {
        "PATH": os.environ["PATH"],
        "SITE_URL": site_url,
        "COUNTERFOIL_PUBLIC_URL": server.url,
        "COUNTERFOIL_API_KEY": server.key,
    }
    log = package.with_name("site.log")
    with Process(["node", "dist/server.js"], log, env, cwd=EXAMPLE) as process:
        process.wait_for("its address", lambda: site_url in process.output())
        yield process


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright, chromium.launch(playwright) as launched:
        yield launched


@pytest.fixture
def new_person(
    browser: Browser, site: Process, site_url: str, server: DevServer
) -> Iterator[NewPerson]:
    """A script error in the page, or a request that Counterfoil refused, fails the test."""
    contexts: list[BrowserContext] = []
    faults: list[str] = []
    logged = len(site.output())

    def arrive() -> Person:
        contexts.append(context := browser.new_context(viewport=PHONE))
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        return Person(context.new_page(), site_url, server)

    yield arrive
    for context in contexts:
        context.close()
    assert faults == []
    assert "Counterfoil did not take" not in site.output()[logged:]


@pytest.fixture
def ada(new_person: NewPerson) -> Person:
    return new_person()


def receipts_of(server: DevServer, email: str, flow: str) -> list[Json]:
    timeline = server.api.post("/v1/addresses/timeline", json={"email": email}).json()
    return [receipt for receipt in timeline.get("receipts", []) if receipt["flow"] == flow]


def choose_password(person: Person, message: Json) -> None:
    person.follow(message)
    person.submit("New password", "Set password", "is changed", password="another long one")
    person.submit("Sign in", "Sign in", "is right", email=person.email, password="another long one")
    person.expect_signed_in()


def test_sign_up_and_a_second_one_with_the_same_address(ada: Person) -> None:
    ada.expect_story_of(ada.sign_up())
    ada.sign_out()
    ada.submit("Sign up", "Sign up", name="Eve", email=ada.email, password=PASSWORD)
    ada.next_email("account_exists")


def test_a_strangers_password_ends_when_the_owner_verifies(
    ada: Person, new_person: NewPerson
) -> None:
    eve = new_person()
    eve.submit("Sign up", "Sign up", name="Eve", email=ada.email, password=PASSWORD)
    ada.follow(ada.next_email("email_verification"))
    ada.expect_signed_in()
    eve.submit("Sign in", "Sign in", "Invalid", email=ada.email, password=PASSWORD)

    ada.submit("Without a password", "Email me a link to choose one")
    choose_password(ada, ada.next_email("password_reset"))


def test_a_network_error_is_shown(ada: Person) -> None:
    expect(ada.page.locator("#who")).to_have_text("Signed out")
    ada.page.context.set_offline(True)
    ada.submit("Sign in", "Email me a link", "could not be reached", email=ada.email)
    ada.page.context.set_offline(False)
    ada.submit("Sign in", "Email me a link")


def test_a_reset_signs_out_other_sessions(ada: Person, new_person: NewPerson) -> None:
    ada.sign_up()
    ada.sign_out()
    thief = new_person()
    thief.submit("Sign in", "Sign in", "is right", email=ada.email, password=PASSWORD)
    ada.submit("Sign in", "Reset my password", email=ada.email)
    message = ada.next_email("password_reset")
    assert message["subject"] == "Locked out?", "the example writes this one with React Email"
    choose_password(ada, message)
    thief.page.reload()
    expect(thief.page.locator("#who")).to_have_text("Signed out")
    ada.next_email("password_changed")
    ada.expect_story_of(message)


def test_magic_link_works_once(ada: Person) -> None:
    ada.submit("Sign in", "Email me a link", email=ada.email)
    message = ada.next_email("magic_link")
    ada.follow(message)
    ada.expect_signed_in()
    ada.expect_story_of(message)

    ada.sign_out()
    ada.page.goto(message["link"])
    ada.page.get_by_role("button").click()
    expect(ada.page.get_by_role("status")).to_contain_text("no longer works")
    expect(ada.page.locator("#who")).to_have_text("Signed out")


def test_a_second_code_within_the_cooldown_is_sent_and_works(
    ada: Person, server: DevServer
) -> None:
    ada.submit("Sign in", "Email me a code", email=ada.email)
    replaced = ada.next_code()
    ada.submit("Sign in", "Email me a code", email=ada.email)
    newest = ada.next_code()
    ada.submit("Sign in", "Use the code", "Invalid", code=replaced)
    ada.page.get_by_label("Code").fill(newest)
    ada.page.keyboard.press("Enter")
    ada.expect_told("The code is right")
    ada.expect_signed_in()

    story = ada.story()
    assert all(it["receipt_id"] in story for it in receipts_of(server, ada.email, "magic_link"))


def test_a_stranger_who_spends_the_limit_does_not_lock_the_owner_out(
    ada: Person, server: DevServer, site_url: str
) -> None:
    ada.sign_up()
    ada.sign_out()
    with httpx.Client(base_url=site_url, trust_env=False, timeout=PATIENCE) as stranger:
        for _ in range(7):
            asked = stranger.post("/api/auth/request-password-reset", json={"email": ada.email})
            assert asked.status_code == 200
    ada.submit("Sign in", "Reset my password", email=ada.email)

    def all_eight() -> list[Json]:
        receipts = receipts_of(server, ada.email, "password_reset")
        return [it for it in receipts if it["attempt_number"] >= 8 and it["decision"] == "queued"]

    newest = wait_for("the owner's request", all_eight)[0]
    choose_password(ada, server.api.inbox_message(newest["receipt_id"]))


def test_address_change(ada: Person) -> None:
    ada.sign_up()
    new = new_address()
    ada.submit("Address", "Change my address", email=new)
    approval = ada.next_email("step_up")
    assert new.partition("@")[0] in approval["text"]
    ada.follow(approval)
    ada.expect_told("Approved")
    ada.expect_signed_in()

    ada.email = new
    confirmation = ada.next_email("email_change")
    ada.follow(confirmation)
    ada.expect_told("Your address is changed")
    ada.expect_signed_in()
    ada.expect_story_of(approval)
    ada.expect_story_of(confirmation)


def test_invitation(ada: Person, new_person: NewPerson) -> None:
    bob = new_person()
    ada.sign_up()
    bob.sign_up()
    ada.submit("Team", "Invite", "invited", team="Analytical Engines", email=bob.email)
    message = bob.next_email("invitation")
    assert message["from"].startswith(("Analytical Engines", '"Analytical Engines"'))
    bob.follow(message)
    bob.submit("Invitation", "Accept the invitation", "joined")
    bob.expect_story_of(message)


@pytest.mark.parametrize("way_in", ["password", "magic_link"])
def test_a_newcomer_keeps_the_invitation_while_signing_up(
    ada: Person, new_person: NewPerson, way_in: str
) -> None:
    bob = new_person()
    ada.sign_up()
    ada.submit("Team", "Invite", "invited", team="Analytical Engines", email=bob.email)
    bob.follow(bob.next_email("invitation"))
    bob.expect_told("to accept the invitation")
    if way_in == "password":
        bob.sign_up()
    else:
        bob.submit("Sign in", "Email me a link", email=bob.email)
        bob.follow(bob.next_email("magic_link"))
    bob.submit("Invitation", "Accept the invitation", "joined")
    expect(bob.page.get_by_role("form", name="Invitation")).to_be_hidden()


def test_a_deletion_link_that_cannot_work_yet_leads_to_a_page(ada: Person, site_url: str) -> None:
    ada.sign_up()
    ada.submit("Account", "Delete my account")
    ada.page.goto(f"{site_url}/api/auth/delete-user/callback?token=expired")
    ada.expect_told("no longer works")
    ada.sign_out()
    ada.follow(ada.next_email("account_deletion"))
    ada.expect_told("Sign in to finish")
    ada.submit("Sign in", "Sign in", "is right", email=ada.email, password=PASSWORD)
    ada.submit("Deletion", "Delete my account for good", "is deleted")
    ada.submit("Sign in", "Sign in", "Invalid", email=ada.email, password=PASSWORD)


def test_deletion_erases_the_address(ada: Person, server: DevServer) -> None:
    first = ada.sign_up()
    ada.submit("Account", "Delete my account")
    ada.follow(ada.next_email("account_deletion"))
    ada.expect_told("is deleted")
    expect(ada.page.locator("#who")).to_have_text("Signed out")
    receipt = f"/v1/receipts/{first['receipt_id']}"
    wait_for("the erasure", lambda: server.api.get(receipt).status_code == 404)
    assert receipts_of(server, ada.email, "account_deletion") == []
