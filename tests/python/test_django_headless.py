"""django-allauth's headless API, called from a page in Chromium as a front end would."""

from collections.abc import Iterator
from urllib.parse import unquote

import pytest
from playwright.sync_api import Page

from tests.browser.example_site import NEW_PASSWORD, PASSWORD, new_address
from tests.python.django_site import Backend, Shop, django_site

_FETCH = """async ([method, path, body]) => {
    const api = "/_allauth/browser/v1";
    await fetch(`${api}/config`);
    const headers = { "X-CSRFToken": document.cookie.match(/csrftoken=(\\w+)/)[1] };
    const answer = await fetch(api + path, { method, headers, body: JSON.stringify(body) });
    return (await answer.json()).data?.user?.email;
}"""


@pytest.fixture(scope="module", params=["links", "codes"])
def shop(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory, backend: Backend
) -> Iterator[Shop]:
    with django_site(
        tmp_path_factory.mktemp("headless"),
        backend,
        HEADLESS_ONLY=True,
        HEADLESS_FRONTEND_URLS={
            # allauth encodes only a relative URL. The site takes the last port.
            "account_confirm_email": f"http://127.0.0.1:{backend.ports[-1]}/app/vérifier#{{key}}",
            "account_reset_password": "/app/forgot",
            "account_reset_password_from_key": "/app/réinitialiser?lang=en#{key}",
            "account_signup": "/app/sign-up",
        },
        ACCOUNT_EMAIL_VERIFICATION_BY_CODE_ENABLED=request.param == "codes",
        ACCOUNT_PASSWORD_RESET_BY_CODE_ENABLED=request.param == "codes",
    ) as running:
        yield running


def test_sign_up_reset_code_and_address_change(
    shop: Shop, page: Page, request: pytest.FixtureRequest
) -> None:
    def call(path: str, method: str = "POST", **body: str) -> str | None:
        """Returns the address of the user in the answer."""
        email: str | None = page.evaluate(_FETCH, [method, path, body])
        return email

    def key(to: str, flow: str) -> str:
        if request.node.callspec.params["shop"] == "codes":
            return shop.next_code(to, flow)
        shop.follow_link(page, to, flow)
        return unquote(page.url.partition("#")[2])

    email, moved = new_address(), new_address()
    page.goto(f"{shop.url}/app/sign-up")
    assert call("/auth/signup", email=email, password=PASSWORD) is None
    call("/auth/email/verify", key=key(email, "email_verification"))
    page.context.clear_cookies()
    assert call("/auth/login", email=email, password=PASSWORD) == email

    page.context.clear_cookies()
    call("/auth/password/request", email=email)
    call("/auth/password/reset", key=key(email, "password_reset"), password=NEW_PASSWORD)
    assert call("/auth/login", email=email, password=NEW_PASSWORD) == email

    page.context.clear_cookies()
    call("/auth/code/request", email=email)
    assert call("/auth/code/confirm", code=shop.next_code(email, "magic_link")) == email

    call("/account/email", email=moved)
    assert call("/auth/email/verify", key=key(moved, "email_change")) == moved
    assert "reset" in shop.explain(email).lower()
