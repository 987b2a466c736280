"""django-allauth's pages with links, and Django's own reset, in Chromium."""

from collections.abc import Iterator

import pytest
from playwright.sync_api import Page

from tests.browser.example_site import NEW_PASSWORD, PASSWORD, new_address
from tests.harness.ports import free_port
from tests.python.django_site import BRAND, Backend, Shop, as_read, django_site, manage

DAY = 24 * 3600


@pytest.fixture(scope="module")
def shop(tmp_path_factory: pytest.TempPathFactory, backend: Backend) -> Iterator[Shop]:
    with django_site(tmp_path_factory.mktemp("links"), backend) as running:
        yield running


def test_sign_up_reset_code_and_address_change(shop: Shop, page: Page) -> None:
    email = shop.sign_up(page)
    assert shop.lifetime(email, "email_verification") == 3 * DAY
    assert shop.last_request(email)["verified"] is False

    page.context.clear_cookies()
    shop.send(page, "/accounts/password/reset/", email=email)
    shop.follow_link(page, email, "password_reset")
    asked = shop.last_request(email)
    assert (asked["verified"], asked["client_ip"]) == (True, None)
    shop.send(page, password1=NEW_PASSWORD, password2=NEW_PASSWORD)
    shop.next_email(email, "password_changed")
    shop.sign_in(page, email, NEW_PASSWORD)

    page.context.clear_cookies()
    shop.send(page, "/accounts/login/code/", email=email)
    shop.send(page, code=shop.next_code(email, "magic_link"))
    shop.expect_signed_in(page, email)
    assert shop.lifetime(email, "magic_link") == 180

    moved = new_address()
    shop.send(page, "/accounts/email/", email=moved)
    shop.confirm_address(page, moved, "email_change")
    shop.expect_signed_in(page, moved)
    assert moved in as_read(shop.next_email(email, "sign_in_method_changed"))
    assert shop.last_request(email)["verified"] is True
    user_id = asked["external_user_id"]
    assert user_id
    asked_for = shop.requests(email) + shop.requests(moved)
    assert {fields["external_user_id"] for fields in asked_for} == {user_id}

    story = shop.explain(email).lower()
    assert all(word in story for word in ("verification", "reset", "magic link", "opened")), story
    assert "opened" in shop.explain(moved)


def test_djangos_own_reset(shop: Shop, page: Page) -> None:
    email = shop.sign_up(page)
    page.context.clear_cookies()
    shop.send(page, "/plain/password_reset/", email=email)
    shop.follow_link(page, email, "password_reset")
    shop.send(page, new_password1=NEW_PASSWORD, new_password2=NEW_PASSWORD)
    shop.sign_in(page, email, NEW_PASSWORD)
    assert shop.lifetime(email, "password_reset") == 3 * DAY
    assert len({fields["external_user_id"] for fields in shop.requests(email)}) == 1


def test_a_second_sign_up_gets_a_notice_in_the_browsers_language(shop: Shop, page: Page) -> None:
    email = shop.sign_up(page)
    page.context.clear_cookies()
    page.context.add_cookies([{"name": "django_language", "value": "de", "url": shop.url}])
    shop.send(page, "/accounts/signup/", email=email, password1=NEW_PASSWORD)
    assert 'lang="de"' in shop.next_email(email, "account_exists")["html"]


def test_no_page_waits_for_a_stuck_service_or_mail_server(shop: Shop, page: Page) -> None:
    known, unknown = shop.sign_up(page), f"slow.{new_address()}"
    page.context.clear_cookies()
    with shop.proxy.held():
        for path in ("/accounts/password/reset/", "/plain/password_reset/"):
            answers = set()
            for email in (known, unknown):
                shop.send(page, path, email=email)
                answers.add(page.locator("body").inner_text())
            assert len(answers) == 1
        receipts = shop.backend.client.iter_address_timeline(email=known)
        assert [receipt["flow"] for receipt in receipts] == ["email_verification"]
    shop.next_seen("email_queued", known, "password_reset")
    assert "Unknown Account" in shop.next_seen("django", unknown)["subject"]


def test_an_outage_longer_than_the_clients_retries_causes_one_email(shop: Shop, page: Page) -> None:
    shop.proxy.to_lose += ["/v1/auth-emails"] * 5
    email = shop.sign_up(page)
    first, *retries = shop.requests(email)
    assert retries == [first] * 5
    assert len(list(shop.backend.client.iter_address_timeline(email=email))) == 1


def test_the_application_hears_of_an_outage_that_outlasts_the_email(shop: Shop) -> None:
    email = new_address()
    source = f"""
from counterfoil.django import send_email, signals
signals.email_failed.connect(lambda error, **_: print(type(error).__name__), weak=False)
send_email(flow="magic_link", email={email!r}, external_code="123456", ttl_seconds=1)
"""
    nowhere = {"APP_COUNTERFOIL_URL": f"http://127.0.0.1:{free_port()}"}
    done = manage("shell", "-c", source, env={**shop.env, **nowhere})
    assert "UnavailableError" in done.stdout
    assert "The magic_link email failed" in done.stderr
    assert email not in done.stderr


def test_a_placeholder_address_gets_nothing(shop: Shop) -> None:
    shop.shell("""
from allauth.account.adapter import get_adapter
from django.core import mail
from django.test import override_settings
with override_settings(EMAIL_BACKEND="django.core.mail.backends.locmem.EmailBackend"):
    for name in ("password_changed", "unknown_account", "email_confirm"):
        get_adapter().send_mail(f"account/email/{name}", "7@Phone.INVALID", {})
assert not getattr(mail, "outbox", None)
""")
    assert shop.requests("7@Phone.INVALID") == []


def test_the_application_hears_of_an_email_that_is_held_back(shop: Shop, page: Page) -> None:
    email = new_address()
    shop.backend.client.add_suppression(email=email)
    shop.send(page, "/accounts/signup/", email=email, password1=PASSWORD)
    held = shop.next_seen("email_held_back", email, "email_verification")
    assert held["receipt"]["decision"] == "suppressed_undeliverable"


def test_a_command_sends_after_its_commit_and_before_it_exits(shop: Shop) -> None:
    kept, dropped = new_address(), new_address()
    shop.shell(f"""
from allauth.account.adapter import get_adapter
from django.db import transaction
for email in {[dropped, kept]}:
    with transaction.atomic():
        get_adapter().send_mail("mfa/email/totp_activated", email, {{}})
        transaction.set_rollback(email == {dropped!r})
""")
    client = shop.backend.client
    client.wait_for_email(to=kept, wait=60)
    assert shop.last_request(kept)["variables"] == {"occasion": "two_factor_enabled"}
    assert client.search(query=dropped).get("addresses", []) == []


def test_deleting_a_user_erases_their_emails_and_nobody_elses(shop: Shop, page: Page) -> None:
    client, former, email, claimed = (
        shop.backend.client,
        shop.sign_up(page),
        new_address(),
        new_address(),
    )
    user_id = shop.last_request(former)["external_user_id"]
    shop.send(page, "/accounts/email/", email=email)
    shop.confirm_address(page, email, "email_change")
    shop.next_email(former, "sign_in_method_changed")
    shop.send(page, "/accounts/email/", email=claimed)
    shop.next_email(claimed, "email_change")
    for address in (email, claimed):
        client.ask_for_email(flow="invitation", email=address, method="code")
    other_site = client.ask_for_email(
        flow="password_changed", external=True, email=email, external_user_id=user_id, brand=BRAND
    )

    shop.shell(f"User.objects.get(email={email!r}).delete()")
    left = [
        [it["flow"] for it in client.iter_address_timeline(to)] for to in (former, email, claimed)
    ]
    assert left == [[], ["password_changed"], ["invitation"]]
    assert client.get_receipt(other_site["receipt_id"])


def test_accounts_that_share_an_address_keep_their_own_resets(shop: Shop, page: Page) -> None:
    client, (email,) = shop.backend.client, shop.new_users(1)
    shop.shell(f"User.objects.create_user('twin', {email!r}, {PASSWORD!r})")
    shop.send(page, "/plain/password_reset/", email=email)
    for _ in range(2):
        shop.next_email(email, "password_reset")
    tokens = [receipt["token"] for receipt in client.iter_address_timeline(email)]
    assert [token and token["state"] for token in tokens] == ["live", "live"]

    shop.shell(f"User.objects.get(username={email!r}).delete()")
    assert len(list(client.iter_address_timeline(email))) == 1


def test_a_verification_is_sent_although_another_account_has_verified_the_address(
    shop: Shop, page: Page
) -> None:
    email = shop.sign_up(page)
    shop.shell(f"""
from allauth.account.adapter import get_adapter
context = {{"user": User.objects.create(username="second"), "code": "ABCDEF"}}
get_adapter().send_mail("account/email/email_confirmation_signup", {email!r}, context)
""")
    newest = next(iter(shop.backend.client.iter_address_timeline(email=email)))
    assert (newest["flow"], newest["decision"]) == ("email_verification", "queued")


def test_the_application_hears_of_an_unsendable_request_and_of_a_lost_erasure(
    shop: Shop, page: Page
) -> None:
    email = shop.sign_up(page)
    shop.shell(f"""
from django.test import override_settings
from counterfoil.django import send_email, signals
heard = []
for signal in (signals.email_failed, signals.erasure_failed):
    signal.connect(lambda email, error, to=heard, **_: to.append((email, type(error))), weak=False)
with override_settings(COUNTERFOIL_BACKGROUND=False, COUNTERFOIL_API_KEY="a-wrong-key"):
    send_email(flow="new_sign_in", email={email!r}, external=True, variables={{"place": object()}})
    User.objects.get(email={email!r}).delete()
assert [address for address, _ in heard] == [{email!r}] * 2 and heard[0][1] is TypeError, heard
""")


def test_the_example_starts_as_it_is_and_a_missing_key_stops_it(shop: Shop) -> None:
    env = {**shop.env, "DJANGO_SETTINGS_MODULE": "shop.settings"}
    assert manage("check", env=env).returncode == 0
    refused = manage("check", env=env | {"APP_COUNTERFOIL_KEY": ""})
    assert "COUNTERFOIL_API_KEY is not set" in refused.stderr
