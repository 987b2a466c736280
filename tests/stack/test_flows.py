"""Emails through the deployed API, its queue, the emulated SES and the feedback topic."""

import re
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from tests.functions.database import Database
from tests.functions.ministack import TOKEN, token_in
from tests.functions.ses_reports import SentEmail
from tests.harness.api import Api, Json, expect
from tests.harness.stubs import Receiver
from tests.harness.waiting import wait_for
from tests.stack.stack import Stack

CONSUME = "/v1/email-verifications/consume"
APP = "https://app.example.com/continue"


def only_email(stack: Stack, address: str) -> Json:
    (email,) = wait_for(f"an email to {address}", lambda: stack.aws.emails_to(address))
    return email


def test_an_email_is_consumed_twice_and_verifies_once(stack: Stack, api: Api, browser: Api) -> None:
    receipt_id = api.ask(user_id="ada", email="ada@example.org")["receipt_id"]
    email = only_email(stack, "ada@example.org")
    token = token_in(email["BodyText"])
    assert f"{stack.outputs()['Url']}/confirm?token={token}" in email["BodyText"]

    first, second = (expect(200, browser.post(CONSUME, json={"token": token})) for _ in range(2))

    assert first == second
    (only_try,) = api.wait_for_delivery(receipt_id, "sent")["tries"]
    assert only_try["provider_message_id"] == email["MessageId"]
    assert api.receipt(receipt_id)["token"]["state"] == "used"
    assert api.user("ada")["state"] == "verified"
    types = [each["type"] for each in api.get("/v1/events?user_id=ada").json()["events"]]
    once = ("verification_consumed", "verification_replayed", "user_verified")
    assert [types.count(kind) for kind in once] == [1, 1, 1]

    def logs_once_complete() -> str | None:
        pages = stack.aws.client("logs").get_paginator("filter_log_events")
        lines = pages.paginate(logGroupName=stack.outputs()["LogGroup"]).search("events[].message")
        text = "\n".join(lines)
        return text if text.count(receipt_id) >= 4 else None

    logs = wait_for("the receipt in the stack's log group", logs_once_complete)
    assert not TOKEN.findall(logs)
    assert "@example.org" not in logs


def test_a_bounce_suppresses_the_next_request(stack: Stack, api: Api) -> None:
    address = "gone@example.org"
    receipt_id = api.ask(user_id="gone", email=address)["receipt_id"]
    sent = SentEmail(receipt_id, only_email(stack, address)["MessageId"], address)

    stack.aws.client("sns").publish(
        TopicArn=stack.physical_id("FeedbackTopic"), Message=sent.bounce()
    )

    api.wait_for_delivery(receipt_id, "bounced")
    assert api.ask(user_id="gone")["decision"] == "suppressed_undeliverable"


def test_a_resend_repeats_the_request_for_a_code(stack: Stack, api: Api, browser: Api) -> None:
    address = "code@example.org"
    api.ask(user_id="code", email=address, method="code")
    only_email(stack, address)
    expect(202, browser.post("/v1/email-verifications/resend", json={"email": address}))
    (second,) = wait_for("the second email", lambda: stack.aws.emails_to(address)[1:])

    (code,) = re.findall(r"\b\d{6}\b", second["BodyText"])
    expect(200, browser.post(CONSUME, json={"email": address, "code": code}))
    assert api.user("code")["state"] == "verified"


@pytest.mark.parametrize("flow", ["password_reset", "magic_link"])
def test_a_link_leads_to_the_application_and_grants_once(
    stack: Stack, api: Api, browser: Api, flow: str
) -> None:
    api.ask(flow, user_id=flow, email=f"{flow}@example.org", redirect_url=APP)
    token = token_in(only_email(stack, f"{flow}@example.org")["BodyText"])

    assert token in browser.get("/confirm", params={"token": token}).text
    pressed = browser.post("/confirm", data={"token": token})
    assert (pressed.status_code, pressed.headers["Location"]) == (303, f"{APP}?token={token}")

    body = {"flow": flow, "token": token}
    assert expect(200, api.post("/v1/tokens/redeem", json=body))["user_id"] == flow
    assert expect(400, api.post("/v1/tokens/redeem", json=body))["reason"] == "used"


def test_an_address_is_changed_and_the_change_undone(stack: Stack, api: Api, browser: Api) -> None:
    old, new = "old@example.org", "new@example.org"
    expect(201, api.put("/v1/users/mover", json={"email": old, "verified": True}))
    api.ask("email_change", user_id="mover", new_email=new)
    change = token_in(only_email(stack, new)["BodyText"])
    assert browser.post("/confirm", data={"token": change}).status_code == 200
    assert api.user("mover")["email"] == new

    # `consume` links no SDK, so the notice that it queues waits for the poller.
    stack.run_schedule("OutboxPollerFunction")
    undo = token_in(only_email(stack, old)["BodyText"])
    assert browser.post("/confirm", data={"token": undo, "email": old}).status_code == 200
    assert api.user("mover")["email"] == old


def test_a_brands_invitation_reaches_an_address_and_grants_once(
    stack: Stack, api: Api, browser: Api
) -> None:
    address = "invited@example.org"
    request = {"email": address, "scope": "team:7", "data": {"role": "admin"}, "brand": "globex"}
    receipt = api.ask("invitation", redirect_url=APP, variables={"team": "Payroll"}, **request)
    assert (receipt["user_id"], receipt["brand"]) == (None, "globex")

    email = only_email(stack, address)
    assert email["Source"] == "Globex <accounts@globex.example.com>"
    assert "Payroll" in email["BodyText"]
    (token,) = set(re.findall(r"token=(\w+)", email["BodyText"]))
    page = browser.get("/confirm", params={"token": token})
    for text in (email["BodyText"], email["BodyHtml"], page.text):
        assert "Globex" in text
        assert "Acme" not in text
    pressed = browser.post("/confirm", data={"token": token})
    assert (pressed.status_code, pressed.headers["Location"]) == (303, f"{APP}?token={token}")

    body = {"flow": "invitation", "token": token}
    grant = expect(200, api.post("/v1/tokens/redeem", json=body))
    assert grant.items() >= {**request, "user_id": None}.items()
    assert expect(400, api.post("/v1/tokens/redeem", json=body))["reason"] == "used"


def test_an_override_is_in_the_layer_and_in_the_email(
    stack: Stack, api: Api, project: Path
) -> None:
    override = "de/magic_link.subject.txt"
    for function in ("SenderFunction", "ConsumeFunction", "ResendFunction", "MigrateFunction"):
        packed = stack.layer(function)[f"/opt/counterfoil/{override}"]
        assert packed == (project / "templates" / override).read_bytes()
    assert stack.template()["Parameters"]["TemplatesDir"]["Default"] == "/opt"

    fields = {"link_url": APP, "locale": "de-AT", "variables": {"name": "Grete"}}
    api.ask("magic_link", user_id="grete", email="grete@example.org", **fields)
    assert only_email(stack, "grete@example.org")["Subject"] == "Hallo Grete"


def test_a_webhook_verifies_with_the_secret_from_the_outputs(
    stack: Stack, api: Api, webhooks: Receiver
) -> None:
    expect(201, api.put("/v1/users/hooked", json={"email": "hooked@example.org"}))
    expect(200, api.put("/v1/users/hooked", json={"suspended": True}))
    stack.run_schedule("NotifierFunction")

    request = wait_for(
        "the webhook", lambda: next((r for r in webhooks.requests if b"hooked" in r.body), None)
    )
    verifier = Webhook(f"whsec_{stack.secret('WebhookSecretCommand')}")
    assert verifier.verify(request.body, request.headers)["type"] == "user_suspended"


def test_the_janitor_archives_to_the_bucket(stack: Stack, api: Api, database: Database) -> None:
    expect(201, api.put("/v1/users/old", json={"email": "ancient@example.org", "suspended": True}))
    database.query("UPDATE counterfoil.events SET created_at = '2001-01-01' WHERE user_id = 'old'")
    # An event is kept until the notifier has taken it.
    stack.run_schedule("NotifierFunction")
    stack.run_schedule("JanitorFunction")

    (file,) = stack.aws.client("s3").list_objects_v2(Bucket="archive")["Contents"]
    assert file["Key"].startswith("auth/")
