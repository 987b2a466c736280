"""The Django app behind proxies, and on hosts that freeze the process after each answer."""

import os
import signal
import time
from collections.abc import Iterator

import httpx
import pytest

from tests.browser.example_site import NEW_PASSWORD, PASSWORD, new_address
from tests.harness.waiting import PATIENCE
from tests.python.django_site import PUBLIC_HOST, Backend, Shop, django_site

API = "/_allauth/app/v1"
DEFAULT_FLOOR = 1


@pytest.fixture(scope="module")
def shop(tmp_path_factory: pytest.TempPathFactory, backend: Backend) -> Iterator[Shop]:
    with django_site(
        tmp_path_factory.mktemp("hosts"),
        backend,
        quick=False,
        ATOMIC=True,
        ALLOWED_HOSTS=["127.0.0.1", PUBLIC_HOST],
        ALLAUTH_TRUSTED_PROXY_COUNT=1,
        ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS=False,
        ACCOUNT_LOGIN_BY_CODE_SUPPORTS_RESEND=True,
        TIME_ZONE="Asia/Tokyo",
    ) as running:
        yield running


def ask_for_reset(shop: Shop, email: str, headers: dict[str, str] | None = None) -> None:
    answer = shop.probe.post(f"{API}/auth/password/request", json={"email": email}, headers=headers)
    assert answer.status_code == 200


def post_form(shop: Shop, path: str, email: str) -> None:
    token = "a" * 32
    form, cookie = {"email": email, "csrfmiddlewaretoken": token}, {"Cookie": f"csrftoken={token}"}
    assert shop.probe.post(path, data=form, headers=cookie).status_code == 302


def session_of(answer: httpx.Response) -> dict[str, str]:
    return {"X-Session-Token": answer.json()["meta"]["session_token"]}


def test_the_email_is_handed_over_before_the_process_is_frozen(shop: Shop) -> None:
    known, plain, changing = shop.new_users(3)
    signed_in = shop.probe.post(f"{API}/auth/login", json={"email": changing, "password": PASSWORD})
    passwords = {"current_password": PASSWORD, "new_password": NEW_PASSWORD}

    def freeze_until_mailed(email: str) -> None:
        os.kill(shop.process.pid, signal.SIGSTOP)
        try:
            shop.backend.client.wait_for_email(to=email, wait=PATIENCE)
        finally:
            os.kill(shop.process.pid, signal.SIGCONT)

    path = f"{API}/account/password/change"
    shop.probe.post(path, json=passwords, headers=session_of(signed_in))
    freeze_until_mailed(changing)
    ask_for_reset(shop, known)
    freeze_until_mailed(known)
    post_form(shop, "/plain/password_reset/", plain)
    freeze_until_mailed(plain)


def test_under_asgi_too(shop: Shop) -> None:
    (email,) = shop.new_users(1)
    shop.shell(f"""
import asyncio, httpx, os
from django.core.asgi import get_asgi_application
site = httpx.AsyncClient(transport=httpx.ASGITransport(get_asgi_application()))
asking = site.post("{shop.url}{API}/auth/password/request", json={{"email": {email!r}}})
assert asyncio.run(asking).status_code == 200
os._exit(0)
""")
    shop.backend.client.wait_for_email(to=email, wait=PATIENCE)


def test_every_address_takes_the_floor_and_none_waits_for_a_stuck_service(shop: Shop) -> None:
    (known,) = shop.new_users(1)
    with shop.proxy.held():
        for email in (known, new_address()):
            began = time.monotonic()
            ask_for_reset(shop, email)
            post_form(shop, "/plain/password_reset/", email)
            asked = shop.probe.post(f"{API}/auth/code/request", json={"email": email})
            resent = shop.probe.post(f"{API}/auth/code/resend", headers=session_of(asked))
            assert resent.status_code == 200
            assert time.monotonic() - began >= 4 * DEFAULT_FLOOR
        assert list(shop.backend.client.iter_address_timeline(known)) == []
    for flow in ("password_reset", "password_reset", "magic_link", "magic_link"):
        shop.next_seen("email_queued", known, flow)


def test_an_ip_address_is_sent_only_if_public_and_for_a_strangers_email(shop: Shop) -> None:
    (email,) = shop.new_users(1)
    for ip, sent in [("::ffff:10.0.0.7", None), ("203.0.113.7", "203.0.113.7")]:
        proxied = {"X-Forwarded-For": ip}
        ask_for_reset(shop, email, proxied)
        shop.next_seen("email_queued", email, "password_reset")
        assert shop.last_request(email)["client_ip"] == sent
    assert shop.last_request(email)["time_zone"] == "Asia/Tokyo"

    signed_in = shop.probe.post(f"{API}/auth/login", json={"email": email, "password": PASSWORD})
    moved, headers = new_address(), proxied | session_of(signed_in)
    shop.probe.post(f"{API}/account/email", json={"email": moved}, headers=headers)
    shop.next_seen("email_queued", moved, "email_change")
    assert shop.last_request(moved)["client_ip"] is None


def test_the_log_names_the_setting_that_a_tls_proxy_needs(shop: Shop) -> None:
    (email,) = shop.new_users(1)
    ask_for_reset(shop, email, {"Host": PUBLIC_HOST})
    shop.next_seen("email_failed", email, "password_reset")
    assert "set SECURE_PROXY_SSL_HEADER" in shop.process.output()


def test_a_request_without_an_ip_address_gets_its_email(shop: Shop) -> None:
    (email,) = shop.new_users(1)
    shop.shell(f"""
from django.test import Client
site = Client(REMOTE_ADDR="", HTTP_HOST={shop.url.removeprefix("http://")!r})
assert site.post("/accounts/password/reset/", {{"email": {email!r}}}).status_code == 302
""")
    shop.backend.client.wait_for_email(to=email, wait=PATIENCE)
