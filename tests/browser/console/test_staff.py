"""A named agent closes a ticket, and an admin looks back on it."""

from collections.abc import Callable

import pytest
from playwright.sync_api import Page, expect

from tests.browser.console.steps import blocks, check_view, confirm, search, send, title, unlock
from tests.harness.command import Server
from tests.harness.mail_server import MailServer
from tests.harness.settings import ADMIN_KEY

MARKUP = "<img src=x onerror=alert(1)>"
ADDRESS = "gone@corp.example"


@pytest.fixture
def more_settings() -> dict[str, str]:
    return {"ALLOWED_REDIRECTS": "https://app.example.com"}


def make_key(admin: Page, name: str, brand: str = "") -> str:
    admin.get_by_role("link", name="Keys").click()
    admin.get_by_label("Name").fill(name)
    admin.get_by_label("Brand").fill(brand)
    admin.get_by_role("button", name="Create key").click()
    return admin.locator("pre").inner_text()


def opened(page: Page, server: Server, key: str) -> Page:
    page.goto(f"{server.url}/console")
    unlock(page, key)
    expect(title(page)).to_have_text("Overview")
    return page


def test_a_ticket_from_the_servers_words_to_the_revoked_key(
    server: Server,
    mail: MailServer,
    new_browser: Callable[[], Page],
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    async def refuse(address: str) -> str:
        return f"550 5.1.1 <{address}> No such user {MARKUP}"

    with monkeypatch.context() as patched:
        patched.setattr(mail, "refusal_of", refuse)
        invitation = server.api.ask(
            "invitation",
            email=ADDRESS,
            link_url="https://app.example.com",
            variables={"inviter": MARKUP},
        )
        server.api.wait_for_delivery(invitation["receipt_id"], "bounced")
    mail.mended.add(ADDRESS)
    admin = opened(new_browser(), server, ADMIN_KEY)
    agent = opened(new_browser(), server, make_key(admin, f"Sam {MARKUP}"))
    check_view(admin, "keys")
    expect(agent.get_by_role("link", name="Audit")).to_be_hidden()

    search(agent, "corp.example")
    expect(agent.locator("q")).to_have_text(f"550 5.1.1 <[address]> No such user {MARKUP}")
    check_view(agent, "domain")
    agent.get_by_role("link", name=ADDRESS).click()
    expect(agent.locator(".story")).to_contain_text(f"No such user {MARKUP}")
    agent.get_by_role("button", name="Preview").click()
    email = agent.frame_locator("iframe[sandbox='']")
    expect(email.locator("body")).to_contain_text(MARKUP)
    expect(email.locator("img[onerror]")).to_have_count(0)
    check_view(agent, "preview")

    confirm(blocks(agent), "Lift", f"Mended {MARKUP}")
    expect(blocks(agent)).to_contain_text("Lifted")
    confirm(agent.get_by_role("article"), "Resend")
    expect(agent.get_by_text("Queued again")).to_be_visible()
    link = agent.get_by_role("link", name="Open the new receipt").get_attribute("href") or ""
    assert mail.email(link.partition("/")[2]).recipients == [ADDRESS]

    admin.get_by_role("link", name="Audit").click()
    admin.get_by_label("Key's name").fill(f"Sam {MARKUP}")
    admin.keyboard.press("Enter")
    entries = admin.get_by_role("list", name="Audit entries")
    expect(entries).not_to_contain_text("Create key")
    steps = ["Resend", "Lift suppression", "Preview", "Read timeline", "Look up domain", "Search"]
    expect(entries.locator("strong")).to_contain_text(steps)
    expect(entries).to_contain_text(f"Mended {MARKUP}")
    check_view(admin, "audit")
    for page in (admin, agent):
        expect(page.locator("img")).to_have_count(0)

    admin.get_by_role("link", name="Keys").click()
    confirm(admin.get_by_role("list", name="Stored keys"), "Revoke", "Left us")
    expect(admin.get_by_text("Revoked", exact=True)).to_be_visible()
    agent.get_by_role("link", name="Open the new receipt").click()
    expect(agent.get_by_role("alert")).to_have_text("The key is no longer accepted.")
    expect(agent.locator("body")).not_to_contain_text(ADDRESS)


def test_a_brands_agent_is_offered_only_what_works(
    server: Server, new_browser: Callable[[], Page]
) -> None:
    send(server, "gone", "bounced")
    admin = opened(new_browser(), server, ADMIN_KEY)
    agent = opened(new_browser(), server, make_key(admin, "Kim", "default"))
    expect(agent.get_by_role("navigation", name="Sections").get_by_role("link")).to_have_text(
        ["Overview", "Domains"]
    )
    search(agent, "gone@example.com")
    expect(agent.get_by_role("heading", level=3)).to_have_text("Email verification")
    expect(blocks(agent)).to_contain_text("Blocked: bounce")
    expect(blocks(agent).get_by_role("button")).to_have_count(0)
    search(agent, "nobody@example.com")
    expect(title(agent)).to_have_text("Nothing found")
