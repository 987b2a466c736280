"""A product with many customers, each at a subdomain."""

import random
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from tests.harness.api import expect as answered
from tests.harness.command import DevServer, dev, serve
from tests.harness.settings import settings


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[DevServer]:
    chosen = {
        "ALLOWED_REDIRECTS": "https://*.example.com/app",
        "PRODUCT_NAME": "Platform",
        "ONLY_SEND_TO": "example.com",
        "INVITATION_LIMIT": "off",
    }
    with dev(tmp_path_factory.mktemp("customers") / "dev.log", chosen) as running:
        yield running


def test_a_new_brand_is_all_that_its_invitation_and_pages_show(
    server: DevServer, page: Page, tmp_path: Path
) -> None:
    port, names = server.url.rpartition(":")[2], {"hooli": "Hooli <b>&", "globex": "Globex"}
    with serve(settings(server.database_url), tmp_path / "other.log", role="api") as other:
        for brand, name in names.items():
            values = {"product_name": name, "public_url": f"http://{brand}.localhost:{port}"}
            answered(201, other.api.put(f"/v1/brands/{brand}", json=values))

    def shows_only_hooli() -> None:
        expect(page.locator("body")).to_contain_text(names["hooli"])
        assert not any(other in page.content().lower() for other in ("globex", "platform"))

    fields = {"user_id": "guest", "email": "guest@example.com", "brand": "hooli"}
    invitation = server.api.ask(
        "invitation", email=fields["email"], brand="hooli", redirect_url="https://a.example.com/app"
    )
    for receipt in (invitation, server.api.ask("email_verification", **fields)):
        message = server.api.inbox_message(receipt["receipt_id"])
        page.set_content(message["html"])
        shows_only_hooli()
        page.goto(message["link"])
        assert page.url.startswith(f"http://hooli.localhost:{port}/confirm?")
        shows_only_hooli()
    for heading in ("done", "failed"):
        page.goto(message["link"])
        page.get_by_role("button").click()
        page.wait_for_url(f"**/confirm?result={heading}*")
        shows_only_hooli()
        server.api.delete("/v1/users/guest")
    page.goto(f"http://hooli.localhost:{port}/confirm/resend")
    shows_only_hooli()

    page.goto(f"{server.url}/previews")
    page.get_by_label("Brand").fill("hooli")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(names["hooli"])


def test_the_console_says_that_only_some_get_mail(server: DevServer, page: Page) -> None:
    page.goto(f"{server.url}/console")
    page.get_by_label("Key").fill(server.key)
    page.keyboard.press("Enter")
    expect(page.get_by_text("ONLY_SEND_TO")).to_be_visible()


# Each part of a URL: its plain forms, and the odd ones that a parser might misread.
PARTS = [
    (["https://", "HTTPS://"], ["http://", "https:/", "https:", "https:\\\\", "//", "https:///"]),
    (
        [""],
        ["a.example.com@", "a.example.com:1@", "@", "evil.test\\@", "evil.test#@", "evil.test/"],
    ),
    (
        ["a.", "A-1.", "bücher.", "xn--bcher-kva.", "例え。"],
        ["", ".", "a.b.", "*.", "a%2Eb.", "a。b."],
    ),
    (
        ["example.com", "EXAMPLE.com", "\uff45xample.com", "%65xample.com"],
        [
            "\u0435xample.com",
            "example.com.",
            "example.com.evil.test",
            "notexample.com",
            "example-com",
        ],
    ),
    (["", ":443"], [":8443", ":80", "@evil.test", "\\.evil.test", "\t.evil.test", "%00"]),
    (["/app", "/app/x?y=@#z", "/x/../app/"], ["", "/apple", "/app/..", "/app/%2e%2e/x", "\\app"]),
]

READ_PLAINLY = """texts => texts.map(text => {
    const url = URL.parse(text);
    if (!url) return false;
    const [label, ...parent] = url.hostname.split(".");
    return url.protocol === "https:" && !url.port && !url.username && !url.password && label !== ""
        && parent.join(".") === "example.com" && /^\\/app(\\/|$)/.test(url.pathname);
})"""


def test_the_wildcard_agrees_with_the_browser(server: DevServer, page: Page) -> None:
    """Nothing passes that Chromium would take elsewhere, and every plain URL below it does."""
    chance, cases = random.Random(1), dict[str, bool]()
    while len(cases) < 500:
        is_odd = [chance.random() < 0.2 for _ in PARTS]
        parts = (chance.choice(forms[odd]) for forms, odd in zip(PARTS, is_odd, strict=True))
        cases["".join(parts)] = not any(is_odd)

    passed = 0
    for (url, is_plain), is_below in zip(
        cases.items(), page.evaluate(READ_PLAINLY, list(cases)), strict=True
    ):
        body = {"flow": "invitation", "email": "nobody@elsewhere.test", "redirect_url": url}
        passes = server.api.post("/v1/auth-emails", json=body).status_code == 201
        assert is_plain <= passes <= is_below, url
        passed += passes
    assert 50 < passed < 450
