"""Emails that the application renders: with the client, and in Django."""

import uuid
from pathlib import Path

from playwright.sync_api import Page

from counterfoil import Counterfoil
from counterfoil.types import Content
from tests.browser.example_site import NEW_PASSWORD, new_address
from tests.harness.waiting import PATIENCE
from tests.python.django_site import Backend, django_site


def test_a_function_renders_the_email(client: Counterfoil) -> None:
    def render(link: str, code: str) -> Content:
        return {"subject": "Ours", "text": f"{link} or {code}"}

    flow, user_id = "email_verification", str(uuid.uuid4())
    receipt = client.ask_for_email(
        flow=flow, user_id=user_id, email=new_address(), method="both", render=render
    )
    email = client.wait_for_email(receipt_id=receipt["receipt_id"], wait=PATIENCE)
    assert (email["subject"], email["text"].strip()) == (
        "Ours",
        f"{email['link']} or {email['code']}",
    )
    assert client.redeem_token(flow=flow, user_id=user_id, code=email["code"])["newly_verified"]


def test_django_keeps_its_own_emails(tmp_path: Path, backend: Backend, page: Page) -> None:
    with django_site(tmp_path, backend, COUNTERFOIL_OWN_EMAILS=True) as shop:
        email = shop.sign_up(page)
        assert "Please Confirm Your Email" in shop.last_request(email)["content"]["subject"]

        page.context.clear_cookies()
        shop.send(page, "/plain/password_reset/", email=email)
        shop.follow_link(page, email, "password_reset")
        shop.send(page, new_password1=NEW_PASSWORD, new_password2=NEW_PASSWORD)
        shop.sign_in(page, email, NEW_PASSWORD)
        assert shop.explain(email).count("The application wrote it.") == 2

        other = new_address()
        shop.shell(f"""
from counterfoil.django import send_email
send_email(flow="password_reset", email={other!r}, external_link={shop.url!r},
           content={{"subject": "Ours", "text": "No link"}})
""")
        (receipt,) = backend.client.iter_address_timeline(email=other)
        assert (receipt["decision"], receipt.get("finished")) == ("queued", None)
