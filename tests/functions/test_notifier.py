"""Webhooks from the scheduled function."""

import base64

import pytest
from standardwebhooks import Webhook

from tests.functions.deployment import Deployment
from tests.harness.api import Json, expect
from tests.harness.stubs import Receiver

SECRET = "whsec_" + base64.b64encode(b"a webhook secret of 32 characters").decode()


@pytest.fixture(autouse=True)
def subscribe(functions: Deployment, receiver: Receiver) -> None:
    functions.settings |= {"WEBHOOK_URL": f"{receiver.url}/hooks", "WEBHOOK_SECRETS": SECRET}


def verify_a_user(functions: Deployment) -> Json:
    functions.ask()
    expect(200, functions.api.put("/v1/users/1", json={"verified": True}))
    feed = functions.api.get("/v1/events", params={"type": "user_verified"}).json()
    (event,) = feed["events"]
    return dict(event)


def test_a_chosen_event_is_posted_once_and_signed(
    functions: Deployment, receiver: Receiver
) -> None:
    event = verify_a_user(functions)
    functions.run_schedule("notifier")
    functions.run_schedule("notifier")

    (request,) = receiver.requests
    assert Webhook(SECRET).verify(request.body, request.headers) == event
    assert request.headers["webhook-id"] == event["id"]
    assert functions["notifier"].metrics() == {"webhook_delivered": 1}


def test_a_later_run_retries_what_the_receiver_refused(
    functions: Deployment, receiver: Receiver
) -> None:
    event = verify_a_user(functions)
    receiver.status = 503
    functions.run_schedule("notifier")
    assert functions["notifier"].metrics().keys() == {"webhook_deferred"}

    receiver.status = 200
    functions.database.query("UPDATE counterfoil.webhook_deliveries SET due_at = now()")
    functions.run_schedule("notifier")
    assert receiver.requests[-1].json() == event
    assert functions["notifier"].metrics()["webhook_delivered"] == 1
