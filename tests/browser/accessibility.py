"""axe-core, run on what a page shows now, in the light and the dark scheme."""

from functools import cache
from pathlib import Path

from playwright.sync_api import Page

_AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"

# A frame holds a document of its own, which a test checks by opening it.
_RUN = """async (options) => {
    const results = await axe.run({ iframes: false, resultTypes: ["violations"], ...options });
    return results.violations.flatMap((rule) =>
        rule.nodes.map((node) => `${rule.id} at ${node.target}: ${node.failureSummary}`));
}"""


@cache
def _source() -> str:
    if not _AXE.exists():
        raise FileNotFoundError("axe-core is not installed: run `npm ci`")
    return _AXE.read_text()


def violations(page: Page) -> list[str]:
    """What the default rules find. axe-core is evaluated, since a policy may allow no script."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_source())
    # Only colours differ between the schemes, so the dark one needs only the rules about colour.
    page.emulate_media(color_scheme="dark")
    dark = page.evaluate(_RUN, {"runOnly": ["color-contrast", "link-in-text-block"]})
    page.emulate_media(color_scheme="light")
    light = page.evaluate(_RUN, {})
    return [f"dark: {found}" for found in dark] + [f"light: {found}" for found in light]


def check_accessibility(page: Page, name: str) -> None:
    found = violations(page)
    assert not found, f"{name} is not accessible:\n" + "\n".join(found)
