"""Every built-in email and page: in every language, on a phone, and in light and dark mode."""

import re
from collections.abc import Iterator
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Page, expect

from tests.browser.accessibility import check_accessibility
from tests.browser.chromium import PHONE, check_layout
from tests.harness.command import DevServer, dev

BRANDS = """
[brands.navy]
product_name = "Navy"
brand_color = "#001f3f"
logo_url = "https://cdn.example/wide.svg"

[brands.pale]
product_name = "Pale"
brand_color = "#fffbe0"
logo_url = "https://cdn.example/wide.svg"
dark_logo_url = "https://cdn.example/white.svg"
"""
VARIABLES = """inviter=Ada Lovelace
team=Analytical Engines, Ltd.
action=Pay 120 EUR to Globex
change=A passkey was added
device=Firefox on Linux
place=Lyon, France"""

# Each is laid out in a frame as wide as a phone, which is far quicker than opening it.
OVERFLOWING = """async ([urls, width]) => {
    const frame = document.body.appendChild(document.createElement("iframe"));
    frame.style.cssText = `width: ${width}px; border: 0`;
    const pages = await Promise.all(urls.map(async (url) => (await fetch(url)).text()));
    return urls.filter((_, index) => {
        const shown = frame.contentDocument;
        shown.open(); shown.write(pages[index]); shown.close();
        return !shown.querySelector("h1")?.innerText || shown.documentElement.scrollWidth > width;
    });
}"""

CONTRAST = """([first, second]) => {
    const luminance = (colour) => {
        const [r, g, b] = colour.match(/\\d+/g).map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const ratio = luminance(first) / luminance(second);
    return Math.max(ratio, 1 / ratio);
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[DevServer]:
    templates = tmp_path_factory.mktemp("brands")
    (templates / "counterfoil.toml").write_text(BRANDS)
    chosen = {
        "TEMPLATES_DIR": str(templates),
        "SUPPORT_URL": "mailto:help@example.com",
        "FOOTER": "Example Ltd., 1 High Street, London",
        "LOG_LEVEL": "warn",
    }
    with dev(tmp_path_factory.mktemp("appearance") / "dev.log", chosen) as running:
        yield running


def alone(server: DevServer, title: str, locale: str = "en", brand: str = "") -> str:
    query = {"show": title, "locale": locale, "brand": brand, "variables": VARIABLES}
    return f"{server.url}/previews/alone?{urlencode(query)}"


def titles(server: DevServer, page: Page) -> list[str]:
    page.goto(f"{server.url}/previews")
    return page.get_by_role("navigation").get_by_role("link").all_inner_texts()


def style(page: Page, selector: str, name: str) -> str:
    return str(page.eval_on_selector(selector, f"(element) => getComputedStyle(element).{name}"))


def test_everything_fits_a_phone_in_every_language(server: DevServer, page: Page) -> None:
    shown = titles(server, page)
    locales = page.get_by_label("Language").get_by_role("option").all_inner_texts()
    assert len(locales) == 12
    assert {"invitation: link", "step_up: sign_in", "new_sign_in: notice", "resent"} <= set(shown)
    # An email with both has all the words of one with either.
    shown = [title for title in shown if title.replace(": code", ": both") == title]
    urls = [alone(server, title, locale) for locale in locales for title in shown]
    assert page.evaluate(OVERFLOWING, [urls, PHONE["width"]]) == []


def test_every_kind_of_email_and_page_is_accessible(server: DevServer, page: Page) -> None:
    # Those that differ only in their words are checked once.
    by_markup = {
        tuple(re.findall(r"<\w+", server.api.get(alone(server, title)).text)): title
        for title in titles(server, page)
    }
    assert len(by_markup) > 10
    for title in by_markup.values():
        page.goto(alone(server, title))
        check_accessibility(page, title)


@pytest.mark.parametrize(("locale", "direction"), [("ar", "rtl"), ("zh-CN", "ltr")])
def test_the_layout_follows_the_language(
    server: DevServer, page: Page, locale: str, direction: str
) -> None:
    for title in ("invitation: both", "new_sign_in: notice", "email_change_undo: failure"):
        page.goto(alone(server, title, locale))
        assert style(page, "h1", "direction") == direction
        check_layout(page, f"{locale}-{title.partition(':')[0]}")
    assert style(page, "input[name=email]", "direction") == "ltr"
    check_accessibility(page, locale)


@pytest.mark.parametrize("brand", ["navy", "pale"])
def test_the_button_stands_out_in_both_modes(server: DevServer, page: Page, brand: str) -> None:
    for title, button, card in [
        ("magic_link: link", ".button", ".card"),
        ("magic_link: confirm", "button", "main"),
    ]:
        page.goto(alone(server, title, brand=brand))
        check_accessibility(page, f"{brand} {title}")
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            colours = [style(page, button, "borderTopColor"), style(page, card, "backgroundColor")]
            assert page.evaluate(CONTRAST, colours) >= 2.99, (title, scheme)


def test_a_wide_dark_logo_keeps_its_shape_and_shows_in_dark_mode(
    server: DevServer, page: Page
) -> None:
    def serve_logo(name: str, fill: str) -> None:
        shapes = '<circle cx="40" cy="40" r="40"/><rect x="100" y="25" width="1100" height="30"/>'
        size = 'width="1200" height="80" viewBox="0 0 1200 80"'
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} fill="{fill}">{shapes}</svg>'
        page.route(
            f"**/{name}", lambda route: route.fulfill(body=svg, content_type="image/svg+xml")
        )

    serve_logo("wide.svg", "#001f3f")
    serve_logo("white.svg", "#fff")
    page.goto(alone(server, "magic_link: link", brand="navy"))
    check_layout(page, "navy")
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    box = page.get_by_role("img").bounding_box()
    assert box
    assert box["width"] / box["height"] == pytest.approx(15, rel=0.02)
    plate = style(page, ".light-logo", "backgroundColor")
    assert page.evaluate(CONTRAST, [plate, "rgb(0, 31, 63)"]) > 7

    page.goto(alone(server, "magic_link: link", brand="pale"))
    check_layout(page, "pale")
    for scheme, logo in (("dark", "white.svg"), ("light", "wide.svg")):
        page.emulate_media(color_scheme="dark" if scheme == "dark" else "light")
        expect(page.get_by_role("img")).to_have_attribute("src", f"https://cdn.example/{logo}")


def test_an_address_reads_and_copies_as_typed_but_holds_no_host_name(
    server: DevServer, page: Page
) -> None:
    action = "Give ada@example.com the keys of Node.js 1.2.3.4"
    query = urlencode({"show": "step_up: both", "variables": f"action={action}"})
    page.goto(f"{server.url}/previews/alone?{query}")
    shown = page.locator(".inset").first
    assert not re.search(r"\w[.@]\w", shown.inner_text())
    check_layout(page, "unlinked")
    shown.select_text()
    page.keyboard.press("ControlOrMeta+C")
    page.set_content("<input>")
    page.get_by_role("textbox").press("ControlOrMeta+V")
    expect(page.get_by_role("textbox")).to_have_value(action)


def test_whatever_is_padded_is_padded_where_outlook_looks(server: DevServer) -> None:
    html = server.api.get(alone(server, "step_up: both")).text
    padded = re.findall(r'<(\w+) [^>]*style="([^"]*\bpadding:[^"]*)"', html)
    assert {tag for tag, style in padded if "mso-padding-alt:0" not in style} == {"td"}
    assert re.search(r'<td class="button"[^>]*mso-padding-alt:12px 24px', html)
