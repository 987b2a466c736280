"""What the Django example adds to allauth, with allauth's limits as the example has them."""

from collections.abc import Callable, Iterator

import pytest
from playwright.sync_api import Page, expect

from tests.browser.example_site import NEW_PASSWORD, PASSWORD, new_address
from tests.python.django_site import Backend, Shop, django_site


@pytest.fixture(scope="module")
def shop(tmp_path_factory: pytest.TempPathFactory, backend: Backend) -> Iterator[Shop]:
    with django_site(tmp_path_factory.mktemp("example"), backend, quick=False) as running:
        yield running


@pytest.mark.parametrize("proof", ["link", "sign-in code"])
def test_a_strangers_password_ends_when_the_owner_proves_the_address(
    shop: Shop, page: Page, new_browser: Callable[[], Page], proof: str
) -> None:
    email, stranger = new_address(), new_browser()
    shop.send(stranger, "/accounts/signup/", email=email, password1=PASSWORD)
    if proof == "link":
        shop.confirm_address(page, email, "email_verification")
    else:
        shop.send(page, "/accounts/login/code/", email=email)
        shop.send(page, code=shop.next_code(email, "magic_link"))
        expect(page.get_by_text(f"Signed in as {email}")).to_be_visible()
    expect(page.get_by_text("so we have removed it")).to_be_visible()

    shop.send(stranger, "/accounts/login/", login=email, password=PASSWORD)
    expect(stranger.get_by_text("are not correct")).to_be_visible()

    page.context.clear_cookies()
    shop.send(page, "/accounts/password/reset/", email=email)
    shop.follow_link(page, email, "password_reset")
    shop.send(page, password1=NEW_PASSWORD, password2=NEW_PASSWORD)
    shop.sign_in(page, email, NEW_PASSWORD)


def test_a_repeat_is_sent_and_keeps_the_password_of_whoever_gave_it(shop: Shop, page: Page) -> None:
    email = new_address()
    shop.send(page, "/accounts/signup/", email=email, password1=PASSWORD)
    shop.next_email(email, "email_verification")
    page.context.clear_cookies()
    shop.send(page, "/accounts/login/", login=email, password=PASSWORD)
    expect(page.get_by_text("An email is on its way")).to_be_visible()
    shop.confirm_address(page, email, "email_verification")
    shop.sign_in(page, email)
