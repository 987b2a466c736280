"""From what a ticket quotes to the story, and back to it later."""

from collections.abc import Callable

from playwright.sync_api import Page, expect

from tests.browser.console.steps import CONSUME, blocks, check_view, search, send, title, unlock
from tests.harness.command import Server
from tests.harness.mail_server import MailServer
from tests.harness.settings import SUPPORT_KEY
from tests.harness.waiting import wait_for


def test_every_kind_of_query_finds_the_story(
    server: Server, mail: MailServer, console: Page
) -> None:
    first, second = send(server, "ada"), send(server, "ada")
    old_token = mail.token(first["receipt_id"])
    refusal = server.api.post(CONSUME, json={"token": old_token}).json()
    timeline = server.api.get("/v1/users/ada/timeline").json()
    stories = [line for receipt in timeline["receipts"] for line in receipt["story"]]

    receipt_id, reference = second["receipt_id"], refusal["correlation_id"]
    for query, matched, place in (
        (" Ada@Example.com ", [], ""),
        ("Ada Lovelace <ada@example.com>", [], ""),
        ("ada", [], ""),
        (receipt_id, ["Email verification #2"], f"/{receipt_id}"),
        (f"reference: {reference}.", ["Email verification #1"], f"/{reference}"),
    ):
        search(console, "nobody@example.com")
        expect(title(console)).to_have_text("Nothing found")
        search(console, query)
        expect(title(console)).to_have_text("ada@example.com")
        expect(console.locator(".summary li")).to_have_text(timeline["summary"])
        expect(console.locator(".story li")).to_have_text(stories)
        expect(console.locator(".match h3")).to_have_text(matched)
        assert console.url == f"{server.url}/console#users/ada{place}"
    check_view(console, "timeline")

    console.locator(".match").get_by_text("Full record").click()
    expect(console.get_by_role("cell", name=refusal["correlation_id"])).to_be_visible()
    check_view(console, "record")
    assert old_token not in console.content()


def test_a_refused_request_is_found_though_it_has_no_receipt(server: Server, console: Page) -> None:
    body = {"flow": "invitation", "email": "lost@example.com", "link_url": "https://elsewhere.test"}
    refusal = server.api.post("/v1/auth-emails", json=body).json()
    for query in ("lost@example.com", refusal["correlation_id"]):
        console.goto(f"{server.url}/console#overview")
        expect(console.get_by_text("The application asked for an email, and got")).to_be_visible()
        search(console, query)
        expect(console.get_by_role("cell", name=refusal["detail"])).to_be_visible()
        check_view(console, "refusal")


def test_a_long_timeline_comes_in_pages(server: Server, console: Page) -> None:
    receipts = [server.api.ask(user_id="keen", email="keen@example.com") for _ in range(25)]
    attempts = [f"Email verification #{number}" for number in range(25, 0, -1)]
    search(console, "keen")
    expect(console.get_by_role("heading", level=3)).to_have_text(attempts[:20])
    console.get_by_role("button", name="Show older").click()
    expect(console.get_by_role("heading", level=3)).to_have_text(attempts)
    expect(console.get_by_role("button", name="Show older")).to_be_hidden()

    search(console, receipts[0]["receipt_id"])
    expect(console.locator(".match h3")).to_have_text(attempts[-1])
    expect(console.locator(".match")).to_be_in_viewport()


def test_a_reference_300_receipts_back_marks_the_first_of_two_refusals(
    server: Server, mail: MailServer, console: Page
) -> None:
    token = mail.token(send(server, "ada")["receipt_id"])
    for _ in range(300):
        server.api.ask(user_id="ada")
    first, second = (
        server.api.post(CONSUME, json={"token": token}).json()["correlation_id"] for _ in range(2)
    )
    search(console, first)
    expect(console.locator(".match h3")).to_have_text("Email verification #1")
    expect(console.locator("mark")).to_contain_text([first])
    expect(console.locator("mark")).not_to_contain_text(second)
    expect(console.locator("mark")).to_be_in_viewport()
    expect(console.locator(".summary")).to_contain_text("asked for 301 times")
    check_view(console, "far-back")


def test_a_search_survives_reload_back_and_sharing(
    server: Server, console: Page, new_browser: Callable[[], Page]
) -> None:
    receipt = send(server, "ada")
    server.api.put("/v1/users/ada", json={"email": "moved@example.com"}).raise_for_status()
    send(server, "next", email="ada@example.com")
    views = [
        (receipt["receipt_id"], "moved@example.com", 1),
        ("ada@example.com", "2 users match", 0),
        ("01900000-0000-7000-8000-000000000000", "No record of this reference", 0),
        ("nobody@example.com", "Nothing found", 0),
        ("no-one@example.com", "Nothing found", 0),
    ]

    def shows(page: Page, heading: str, marked: int) -> None:
        expect(title(page)).to_have_text(heading)
        expect(page.locator(".match")).to_have_count(marked)

    links = []
    for query, heading, marked in views:
        search(console, query)
        expect(console.locator("#view")).not_to_have_attribute("aria-busy", "true")
        console.reload()
        shows(console, heading, marked)
        links.append(console.url)
    assert not [link for link in links if "example.com" in link]

    for query, heading, marked in reversed(views[:-1]):
        console.go_back()
        expect(console.get_by_role("searchbox")).to_have_value(query)
        shows(console, heading, marked)

    colleague = new_browser()
    colleague.goto(links[0])
    unlock(colleague, SUPPORT_KEY)
    for link, (_, heading, marked) in zip(links[:3], views, strict=False):
        colleague.goto(link)
        shows(colleague, heading, marked)
    colleague.goto(links[3])
    expect(title(colleague)).to_have_text("Search again")
    check_view(colleague, "search-again")


def test_a_correlation_id_with_no_user_shows_its_events(server: Server, console: Page) -> None:
    refusal = server.api.post(CONSUME, json={"token": "cutshort"}).json()
    search(console, refusal["correlation_id"])
    expect(title(console)).to_have_text("A request with no user")
    expect(console.get_by_role("row").last).to_contain_text("verification_rejectedunknown")
    check_view(console, "no-user")


def test_the_reference_of_a_garbled_link_gets_what_can_be_known(
    server: Server, console: Page
) -> None:
    page = server.api.get("/confirm", params={"token": "cut short."})
    search(console, page.headers["X-Request-Id"])
    expect(title(console)).to_have_text("No record of this reference")
    expect(console.locator(".notes")).to_contain_text("too garbled to look up")
    expect(console.locator("#view")).not_to_contain_text("erased")
    check_view(console, "no-record")
    search(console, "nobody@example.com")
    expect(title(console)).to_have_text("Nothing found")
    check_view(console, "nothing-found")


def test_an_address_of_two_users_offers_both_as_text(server: Server, console: Page) -> None:
    markup = "<b onclick='x'>&amp; é"
    server.api.ask(user_id=markup, email="shared@example.com")
    server.api.put(f"/v1/users/{markup}", json={"email": "moved@example.com"}).raise_for_status()
    server.api.ask(user_id="next", email="shared@example.com")

    search(console, "shared@example.com")
    expect(title(console)).to_have_text("2 users match")
    check_view(console, "choice")
    console.get_by_role("link", name="moved@example.com").click()
    expect(title(console)).to_have_text("moved@example.com")
    expect(console.get_by_text(markup, exact=True)).to_be_visible()
    expect(console.locator("b")).to_have_count(0)


def test_a_locked_code_is_shown_beside_its_live_link(server: Server, console: Page) -> None:
    send(server, "ada", method="both")
    for _ in range(5):
        server.api.post(CONSUME, json={"email": "ada@example.com", "code": "000000"})
    search(console, "ada")
    expect(console.locator("article .badge")).to_have_text(["Sent", "Link live", "Code locked"])
    check_view(console, "locked-code")


def test_the_address_in_a_ticket_wins_and_the_rest_is_offered(
    server: Server, console: Page
) -> None:
    for user_id in ("1", "ada", "bob"):
        send(server, user_id)
    search(console, "Ticket: 1 from ada@example.com, cc bob@example.com and eve@example.com")
    expect(title(console)).to_have_text("ada@example.com")
    others = console.get_by_role("complementary")
    expect(others.get_by_role("button")).to_have_text(["bob@example.com", "1"])
    expect(others).to_contain_text("Nothing is on record for eve@example.com")
    check_view(console, "other-matches")

    others.get_by_role("button", name="bob@example.com").click()
    expect(title(console)).to_have_text("bob@example.com")
    expect(others).to_have_count(0)
    console.go_back()
    expect(others).to_be_visible()


def test_an_auth_librarys_user_is_shown_as_one(server: Server, console: Page) -> None:
    server.api.ask(
        "magic_link", email="ada@example.com", external_code="1234", external_user_id="u-7"
    )
    search(console, "ada@example.com")
    expect(console.locator(".user .badge")).to_have_text("Auth library's user")
    expect(console.locator(".user code")).to_have_text("u-7")
    expect(console.locator("#view")).not_to_contain_text("no user")


def test_back_returns_to_the_place_in_a_long_list(server: Server, console: Page) -> None:
    for number in range(45):
        server.api.ask(user_id=f"gone{number}", email=f"gone{number}@example.com")
    wait_for(
        "the bounces", lambda: len(server.api.get("/v1/suppressions").json()["suppressions"]) == 45
    )
    console.get_by_role("link", name="Suppressions").click()
    console.get_by_role("button", name="Show more").click()
    far_down = blocks(console).get_by_role("link").nth(33)
    address = far_down.inner_text()
    far_down.click()
    expect(title(console)).to_have_text(address)
    expect(title(console)).to_be_in_viewport()

    console.go_back()
    expect(blocks(console).get_by_role("listitem")).to_have_count(40)
    expect(far_down).to_be_in_viewport()
