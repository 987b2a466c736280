"""The key, and where the console can be opened."""

from playwright.sync_api import Page, Route, expect

from tests.browser.console.steps import check_view, search, title, unlock
from tests.harness.command import Server
from tests.harness.settings import SUPPORT_KEY


def test_the_key_is_checked_and_kept_for_one_tab(server: Server, page: Page) -> None:
    page.goto(f"{server.url}/console")
    unlock(page, "not the key")
    expect(page.get_by_role("alert")).to_have_text("That key was not accepted.")
    check_view(page, "key")
    unlock(page, SUPPORT_KEY)
    expect(title(page)).to_have_text("Overview")
    page.reload()
    expect(title(page)).to_have_text("Overview")
    check_view(page, "overview-empty")
    assert SUPPORT_KEY not in page.content() + page.url + str(page.context.storage_state())

    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    expect(title(other_tab)).to_have_text("Support console")

    search(page, "nobody@example.com")
    expect(title(page)).to_have_text("Nothing found")
    page.get_by_role("button", name="Forget key").click()
    expect(title(page)).to_have_text("Support console")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_withdrawn_key_locks_the_console(console: Page) -> None:
    console.evaluate("sessionStorage.setItem('counterfoil.key', 'a withdrawn key')")
    search(console, "anyone")
    expect(console.get_by_role("alert")).to_have_text("The key is no longer accepted.")
    expect(console.get_by_role("searchbox")).to_be_hidden()


def test_the_console_works_under_a_proxys_path(server: Server, page: Page) -> None:
    def strip_prefix(route: Route) -> None:
        url = route.request.url.replace("http://proxy.test/auth/", f"{server.url}/")
        if url.startswith(server.url):
            route.fulfill(response=route.fetch(url=url))
        else:
            route.abort()

    page.route("**/*", strip_prefix)
    page.goto("http://proxy.test/auth/console")
    unlock(page, SUPPORT_KEY)
    expect(title(page)).to_have_text("Overview")


def test_a_closing_slash_leads_to_the_same_view(server: Server, console: Page) -> None:
    console.goto(f"{server.url}/console/#suppressions")
    expect(title(console)).to_have_text("Suppressions")
    assert console.url == f"{server.url}/console#suppressions"


def test_a_server_that_is_down_is_reported(server: Server, console: Page) -> None:
    server.process.stop()
    search(console, "anyone")
    expect(console.get_by_role("alert")).to_contain_text("Counterfoil did not answer")
    check_view(console, "server-down")


def test_behind_a_proxy_that_adds_the_key_none_is_asked_for(server: Server, page: Page) -> None:
    added = {"Authorization": f"Bearer {SUPPORT_KEY}", "X-Actor": "sam@example.org"}
    page.route("**/v1/**", lambda route: route.continue_(headers=route.request.headers | added))
    page.goto(f"{server.url}/console")
    expect(title(page)).to_have_text("Overview")
    expect(page.get_by_role("banner")).to_contain_text("sam@example.org")
    expect(page.get_by_role("button", name="Forget key")).to_be_hidden()
