"""The checker itself, which would pass every page if it did not run."""

from playwright.sync_api import Page

from tests.browser.accessibility import violations

FAULTY = """<!doctype html>
<html lang="en">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Faulty</title>
<style>@media (prefers-color-scheme: dark) { body { background: #111; color: #222; } }</style>
<main><h1>Faulty</h1><input></main>
</html>"""


def test_faults_are_found_in_either_scheme_on_a_page_that_allows_no_script(page: Page) -> None:
    page.set_content(FAULTY)
    found = {violation.partition(" at ")[0] for violation in violations(page)}
    assert found == {"dark: color-contrast", "light: label"}
