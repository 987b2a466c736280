"""django-allauth's pages with codes, in Chromium."""

from collections.abc import Callable, Iterator

import pytest
from playwright.sync_api import Page

from tests.browser.example_site import NEW_PASSWORD, new_address
from tests.python.django_site import Backend, Shop, django_site


@pytest.fixture(scope="module")
def shop(tmp_path_factory: pytest.TempPathFactory, backend: Backend) -> Iterator[Shop]:
    with django_site(
        tmp_path_factory.mktemp("codes"),
        backend,
        ACCOUNT_EMAIL_VERIFICATION_BY_CODE_ENABLED=True,
        ACCOUNT_PASSWORD_RESET_BY_CODE_ENABLED=True,
        ACCOUNT_CHANGE_EMAIL=False,
    ) as running:
        yield running


def test_sign_up_a_further_address_reauthentication_and_reset(shop: Shop, page: Page) -> None:
    email, further = shop.sign_up(page), new_address()
    assert shop.lifetime(email, "email_verification") == 15 * 60

    shop.send(page, "/accounts/email/", email=further)
    shop.confirm_address(page, further, "address_confirmation")

    page.goto(f"{shop.url}/accounts/reauthenticate/code/")
    page.get_by_role("combobox").select_option(email)
    with page.expect_event("load"):
        page.get_by_role("button").first.click()
    shop.send(page, code=shop.next_code(email, "step_up"))
    assert "/reauthenticate/" not in page.url

    page.context.clear_cookies()
    shop.send(page, "/accounts/password/reset/", email=further)
    shop.send(page, code=shop.next_code(further, "password_reset"))
    shop.send(page, password1=NEW_PASSWORD, password2=NEW_PASSWORD)
    shop.sign_in(page, email, NEW_PASSWORD)
    assert "reset" in shop.explain(further).lower()


def test_a_second_code_within_the_cooldown_is_sent_and_works(shop: Shop, page: Page) -> None:
    email, codes = shop.sign_up(page), []
    for _ in range(2):
        page.context.clear_cookies()
        shop.send(page, "/accounts/login/code/", email=email)
        codes.append(shop.next_code(email, "magic_link"))
    shop.send(page, code=codes[0])
    assert "Incorrect code" in page.content()
    shop.send(page, code=codes[1])
    shop.expect_signed_in(page, email)


def test_the_owner_gets_a_code_after_a_stranger_has_spent_the_limit(
    shop: Shop, page: Page, new_browser: Callable[[], Page]
) -> None:
    email, stranger = shop.sign_up(page), new_browser()
    for _ in range(4):
        shop.send(stranger, "/accounts/password/reset/", email=email)
        shop.next_seen("email_queued", email, "password_reset")

    page.context.clear_cookies()
    shop.send(page, "/accounts/password/reset/", email=email)
    shop.send(page, code=shop.next_code(email, "password_reset"))
    shop.send(page, password1=NEW_PASSWORD, password2=NEW_PASSWORD)
    shop.sign_in(page, email, NEW_PASSWORD)
