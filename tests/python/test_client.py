"""Both clients against `counterfoil dev`."""

import pickle
from uuid import uuid4

import pytest

from counterfoil import (
    Counterfoil,
    EmailTakenError,
    IdempotencyConflictError,
    InvalidEmailError,
    InvalidRequestError,
    InvalidTokenError,
    NotFoundError,
    UnauthorizedError,
)
from counterfoil.types import Receipt
from tests.browser.example_site import new_address
from tests.harness.command import DevServer
from tests.harness.proxy import proxy
from tests.harness.waiting import PATIENCE, wait_for
from tests.python.conftest import Connect

LINK_URL = "https://app.example.com/open"


def token_of(client: Counterfoil, receipt: Receipt) -> str:
    email = client.wait_for_email(receipt_id=receipt["receipt_id"], wait=PATIENCE)
    return (email["link"] or "").partition("token=")[2]


def test_a_user_is_verified_found_and_erased(client: Counterfoil) -> None:
    user_id, email = f"Zoë {uuid4()}+;=&", new_address()
    receipt = client.ask_for_email(flow="email_verification", user_id=user_id, email=email)
    token = token_of(client, receipt)
    assert client.inspect_token(flow="email_verification", token=token)["user_id"] == user_id
    assert client.get_user(user_id)["state"] == "unverified"
    client.resend_verification(email=email)

    client.consume_verification(token=token)
    assert client.look_up_user(email=email)["state"] == "verified"
    assert client.search(query=email)["user_ids"] == [user_id]
    status = client.get_receipt(receipt["receipt_id"])["token"]
    assert status and status["state"] == "used"
    client.ask_for_email(flow="magic_link", user_id=user_id, method="code")
    assert client.revoke_tokens(user_id) == {"revoked": 1}

    client.erase_user(user_id)
    with pytest.raises(NotFoundError):
        client.get_user(user_id)


def test_the_routes_for_operators_answer(client: Counterfoil) -> None:
    imported = client.import_users(users=[{"user_id": str(uuid4()), "email": new_address()}])
    assert imported["results"][0]["result"] == "created"
    assert client.health()["status"] == "ok"
    assert client.doctor()["checks"]
    assert client.get_stats(hours=1)["waiting"] >= 0


def test_lost_answers_cause_one_email_and_one_grant(connect: Connect, server: DevServer) -> None:
    user_id, email = uuid4(), new_address()
    with proxy(server.url) as between:
        client = connect(between.url, server.key)
        between.to_lose += [f"/v1/users/{user_id}", *["/v1/auth-emails", "/v1/tokens/redeem"] * 2]
        client.put_user(user_id, email=email)
        receipt = client.ask_for_email(flow="password_reset", email=email, link_url=LINK_URL)
        token = token_of(client, receipt)
        grant = client.redeem_token(flow="password_reset", token=token)
        assert between.to_lose == []

        assert (receipt["decision"], grant["user_id"]) == ("queued", str(user_id))
        (only,) = client.iter_timeline(user_id)
        happened = [event["type"] for event in only["events"]]
        assert happened.count("verification_consumed") == 1
        assert "verification_rejected" not in happened
        inbox = server.api.get("/inbox/messages", params={"to": email}).json()
        assert len(inbox["messages"]) == 1
        # Another call has another key, and is another person.
        with pytest.raises(InvalidTokenError) as refusal:
            client.redeem_token(flow="password_reset", token=token)
    assert refusal.value.reason == "used"
    assert token not in repr(refusal.value)


def test_refusals_are_typed(client: Counterfoil, connect: Connect, server: DevServer) -> None:
    holder = client.put_user(uuid4(), email=new_address())
    with pytest.raises(EmailTakenError) as taken:
        client.put_user(uuid4(), email=holder["email"])
    # A task queue pickles what a task raises.
    copy = pickle.loads(pickle.dumps(taken.value))
    assert (copy.status, copy.problem["holder_user_id"]) == (409, holder["user_id"])
    assert copy.correlation_id in str(copy)

    with pytest.raises(InvalidEmailError):
        client.look_up_user(email="nobody")
    with pytest.raises(InvalidRequestError, match="link_url"):
        client.ask_for_email(flow="magic_link", email=holder["email"], link_url="https://a.test")
    with pytest.raises(InvalidRequestError):
        client.search(query="\ud800")
    with pytest.raises(UnauthorizedError):
        connect(server.url, "another-key").get_user(1)

    key = str(uuid4())
    client.ask_for_email(flow="email_verification", email=holder["email"], idempotency_key=key)
    with pytest.raises(IdempotencyConflictError):
        client.ask_for_email(
            flow="email_verification", email=holder["email"], locale="de", idempotency_key=key
        )


def test_lists_are_read_to_their_end(client: Counterfoil) -> None:
    user_id, email = str(uuid4()), new_address()
    for _ in range(5):
        client.ask_for_email(flow="email_verification", user_id=user_id, email=email)
    assert len(client.get_timeline(user_id, limit=2)["receipts"]) == 2
    attempts = [entry["attempt_number"] for entry in client.iter_timeline(user_id, limit=2)]
    assert attempts == [5, 4, 3, 2, 1]

    def all_in_the_feed() -> bool:
        events = client.iter_events(user_id=user_id, type="verification_requested", limit=2)
        return len(list(events)) == 5

    wait_for("five events", all_in_the_feed)


def test_waiting_for_an_email_skips_those_already_seen(client: Counterfoil) -> None:
    email = f"plus+{new_address()}"
    client.ask_for_email(flow="email_verification", user_id=str(uuid4()), email=email)
    first = client.wait_for_email(to=email, wait=PATIENCE)
    with pytest.raises(TimeoutError):
        client.wait_for_email(to=email, after=first["id"], wait=0.05)
    client.ask_for_email(flow="magic_link", email=email, method="code")
    assert client.wait_for_email(to=email, after=first["id"], wait=PATIENCE)["code"]


def test_a_librarys_user_is_read_and_erased_by_id_and_brand(client: Counterfoil) -> None:
    person, emails = f"a/{uuid4()}", {new_address(), new_address()}
    for email in emails:
        client.ask_for_email(
            flow="password_changed", external=True, email=email, external_user_id=person
        )
    found = client.iter_address_timeline(external_user_id=person, brand="default", limit=1)
    assert {receipt["email"] for receipt in found} == emails
    assert len(list(client.iter_address_export(external_user_id=person))) == 2
    client.erase_address(external_user_id=person, brand="default")
    assert client.get_address_timeline(external_user_id=person)["receipts"] == []
