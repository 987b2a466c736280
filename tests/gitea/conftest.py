from tests.browser.conftest import browser, new_browser, page

__all__ = ["browser", "new_browser", "page"]
