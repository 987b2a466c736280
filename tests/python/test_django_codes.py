"""django-allauth's pages with codes, in Chromium."""

from collections.abc import Iterator
from contextlib import suppress

import pytest
from playwright.sync_api import Page

from tests.browser.example_site import NEW_PASSWORD, PASSWORD, new_address
from tests.python.django_site import Backend, Shop, as_read, django_site


@pytest.fixture(scope="module")
def shop(tmp_path_factory: pytest.TempPathFactory, backend: Backend) -> Iterator[Shop]:
    with django_site(
        tmp_path_factory.mktemp("codes"),
        backend,
        ACCOUNT_EMAIL_VERIFICATION_BY_CODE_ENABLED=True,
        ACCOUNT_PASSWORD_RESET_BY_CODE_ENABLED=True,
        ACCOUNT_CHANGE_EMAIL=False,
        ACCOUNT_LOGIN_BY_CODE_SUPPORTS_RESEND=True,
        ACCOUNT_EMAIL_VERIFICATION_SUPPORTS_RESEND=True,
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

    page.goto(f"{shop.url}/accounts/email/")
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator(f"input[type=radio][value='{further}']").check()
    page.get_by_role("button", name="Remove").click()
    assert further in as_read(shop.next_email(email, "sign_in_method_changed"))
    asked_for = shop.requests(email) + shop.requests(further)
    assert len({fields["external_user_id"] for fields in asked_for}) == 1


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


@pytest.mark.parametrize(
    ("owner_ip", "stranger_ip"),
    [("203.0.113.7", "198.51.100.9"), ("2001:db8:0:1::1", "2001:db8:0:2::{}")],
)
def test_the_owner_gets_a_code_while_a_stranger_keeps_asking(
    shop: Shop, page: Page, owner_ip: str, stranger_ip: str
) -> None:
    (email,) = shop.new_users(1)

    def stranger_asks() -> None:
        proxied = {"X-Forwarded-For": stranger_ip.format(len(shop.requests(email)))}
        path = "/_allauth/app/v1/auth/password/request"
        shop.probe.post(path, json={"email": email}, headers=proxied)
        shop.next_seen("email_queued", email, "password_reset")

    for _ in range(4):
        stranger_asks()
    page.set_extra_http_headers({"X-Forwarded-For": owner_ip})
    shop.send(page, "/accounts/password/reset/", email=email)
    owners = shop.next_seen("email_queued", email, "password_reset")["receipt"]["receipt_id"]

    def owners_code() -> str | None:
        stranger_asks()
        with suppress(TimeoutError):
            return shop.backend.client.wait_for_email(receipt_id=owners, wait=0.3)["code"]
        return None

    shop.send(page, code=shop.process.wait_for("the owner's code", owners_code))
    shop.send(page, password1=NEW_PASSWORD, password2=NEW_PASSWORD)
    shop.sign_in(page, email, NEW_PASSWORD)
    assert len({fields.get("scope") for fields in shop.requests(email)} - {None}) == 2


@pytest.mark.parametrize(("flow", "full"), [("magic_link", 180), ("email_verification", 900)])
def test_a_resent_code_has_what_is_left_of_its_lifetime(
    shop: Shop, page: Page, flow: str, full: int
) -> None:
    if flow == "magic_link":
        (email,) = shop.new_users(1)
        shop.send(page, "/accounts/login/code/", email=email)
    else:
        email = new_address()
        shop.send(page, "/accounts/signup/", email=email, password1=PASSWORD)
    shop.next_code(email, flow)
    assert shop.lifetime(email, flow) == full
    page.get_by_role("button", name="Request new code").click()
    shop.next_code(email, flow)
    assert full - 60 < shop.lifetime(email, flow) < full
