"""The installed Chromium, and what every page shown in it must satisfy."""

import os
import shutil
from pathlib import Path

from playwright.sync_api import Browser, ConsoleMessage, Page, Playwright, ViewportSize

DESKTOP = ViewportSize(width=1100, height=800)
PHONE = ViewportSize(width=360, height=740)

# The first takes far less processor time than a whole browser does.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def launch(playwright: Playwright) -> Browser:
    found = (shutil.which(name) for name in _NAMES)
    path = os.environ.get("TEST_CHROMIUM") or next(filter(None, found), None)
    if path is None:
        raise FileNotFoundError("no Chromium on PATH: install it, or name it in TEST_CHROMIUM")
    # No other name resolves, so neither a page nor the browser itself can leave loopback.
    offline = "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=path, args=[offline, "--disable-gpu"])


def breaks_policy(message: ConsoleMessage) -> bool:
    return message.type == "error" and "Content Security Policy" in message.text


def check_layout(page: Page, name: str) -> None:
    """The page must fit a desktop and a phone. TEST_SCREENSHOTS names a folder for pictures."""
    for device, size in (("phone", PHONE), ("desktop", DESKTOP)):
        page.set_viewport_size(size)
        if folder := os.environ.get("TEST_SCREENSHOTS"):
            for scheme in ("dark", "light"):
                page.emulate_media(color_scheme=scheme)
                path = Path(folder) / f"{name}-{device}-{scheme}.png"
                page.screenshot(path=path, full_page=True, caret="initial")
        width = page.evaluate("document.documentElement.scrollWidth")
        assert width <= size["width"], f"{name} scrolls sideways on a {device}"
