"""Keys, the audit trail and the support tools, through both clients."""

from uuid import uuid4

import pytest

from counterfoil import Counterfoil, NotFoundError, UnauthorizedError
from tests.browser.example_site import new_address
from tests.harness.command import DevServer
from tests.python.conftest import Connect


def test_an_agent_is_given_a_key_and_is_audited(server: DevServer, connect: Connect) -> None:
    admin, name = connect(server.url, server.admin_key), new_address()
    key = admin.create_key(name=name, role="support")
    assert key["id"] in [each["id"] for each in admin.iter_keys(limit=1)]
    receipt_id = admin.ask_for_email(flow="email_verification", user_id=key["id"], email=name)[
        "receipt_id"
    ]

    agent = connect(server.url, key["secret"])
    assert agent.who_am_i()["key"]["name"] == name
    assert "example.invalid" in agent.preview_email(receipt_id)["html"]
    assert agent.resend_email(receipt_id, reason="Ticket 7")["asked_by"] == name
    assert agent.look_up_domain("nowhere.example", limit=1) == {"receipts": []}
    agent.lift_suppression(admin.add_suppression(name, reason="Asked")["id"], reason="Ticket 8")
    admin.revoke_key(key["id"])

    reasons = [entry.get("reason") for entry in admin.iter_audit_entries(key=name, limit=1)]
    assert reasons == ["Ticket 8", None, "Ticket 7", None]
    with pytest.raises(UnauthorizedError):
        agent.who_am_i()


def test_a_client_acts_for_a_person(server: DevServer) -> None:
    with Counterfoil(server.url, server.key) as client:
        assert client.acting_for("Zoë").who_am_i()["actor"] == "Zoë"
        assert client.who_am_i()["actor"] is None


def test_a_brand_is_stored_listed_and_deleted(server: DevServer, connect: Connect) -> None:
    client, name = connect(server.url, server.key), str(uuid4())
    client.put_brand(name, product_name="Hooli", languages=["de"])
    assert client.get_brand(name).get("product_name") == "Hooli"
    assert name in [each["name"] for each in client.iter_brands(limit=1)]
    client.delete_brand(name)
    with pytest.raises(NotFoundError):
        client.get_brand(name)
    with pytest.raises(ValueError, match="name"):
        client.delete_brand("../users/1")
