"""The second deploy: new features, turned on for users and history that the release wrote."""

from collections.abc import Iterator

import pytest

from tests.harness.api import Api, Json, expect
from tests.upgrade.history import APP, REDEEM, address
from tests.upgrade.installation import Installation, differences

CONFIGURATION = """
[flows.order_approval]
kind = "proof"

[brands.globex]
product_name = "Globex"
mail_from = "Globex <accounts@globex.example>"
"""


@pytest.fixture(scope="module")
def api(upgraded: Installation, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Api]:
    folder = tmp_path_factory.mktemp("templates")
    (folder / "counterfoil.toml").write_text(CONFIGURATION)
    (folder / "order_approval.subject.txt").write_text("Approve your order")
    for part in ("txt", "html"):
        (folder / f"order_approval.{part}").write_text("{{ link }} {{ code }}")
    upgraded.mail.mended |= {address("silent"), address("busy")}
    with upgraded.serve("new", "all", TEMPLATES_DIR=str(folder)) as server:
        yield server.api


def redeem_once(api: Api, body: Json) -> Json:
    grant = expect(200, api.post(REDEEM, json=body))
    assert expect(400, api.post(REDEEM, json=body))["reason"] == "used"
    return grant


def timeline(api: Api, user_id: str) -> list[str]:
    receipts = expect(200, api.get(f"/v1/users/{user_id}/timeline"))["receipts"]
    return [receipt["receipt_id"] for receipt in receipts]


@pytest.mark.parametrize("flow", ["step_up", "account_deletion", "order_approval"])
def test_a_released_user_is_given_a_proof(upgraded: Installation, api: Api, flow: str) -> None:
    about = {"user_id": "verified", "scope": "order:7"}
    receipt = api.ask(flow, method="code", data={"total": 120}, **about)
    assert receipt["attempt_number"] == 1

    code = upgraded.mail.code(receipt["receipt_id"])
    grant = redeem_once(api, {"flow": flow, "code": code, **about})

    assert grant.items() >= {"data": {"total": 120}, **about}.items()
    receipts = set(timeline(api, "verified"))
    assert receipts >= {receipt["receipt_id"], upgraded.history.receipts["verified"]}


@pytest.mark.parametrize(
    "flow", ["password_changed", "sign_in_method_changed", "new_sign_in", "account_exists"]
)
def test_a_released_user_is_sent_a_notice(upgraded: Installation, api: Api, flow: str) -> None:
    receipt_id = api.ask(flow, user_id="verified")["receipt_id"]
    assert address("verified") in upgraded.mail.email(receipt_id).message["To"]
    api.wait_for_delivery(receipt_id, "sent")
    assert api.receipt(receipt_id)["token"] is None


@pytest.mark.parametrize("flow", ["invitation", "address_confirmation"])
@pytest.mark.parametrize(
    ("holder", "named"), [("verified", "verified"), ("imported", None), ("nobody", None)]
)
def test_a_proof_to_an_address_names_only_a_user_who_verified_it(
    upgraded: Installation, api: Api, flow: str, holder: str, named: str | None
) -> None:
    receipt_id = api.ask(flow, email=address(holder), link_url=APP, brand="globex")["receipt_id"]
    assert upgraded.mail.email(receipt_id).message["From"] == "Globex <accounts@globex.example>"

    grant = redeem_once(api, {"flow": flow, "token": upgraded.mail.token(receipt_id)})

    assert (grant["user_id"], grant["brand"]) == (named, "globex")


def test_a_released_bounce_and_limit_hold_back_the_new_flows_as_they_should(api: Api) -> None:
    def decision(holder: str) -> str:
        return str(api.ask("invitation", email=address(holder), link_url=APP)["decision"])

    assert decision("gone") == "suppressed_undeliverable"
    # This address has spent the limit of another flow.
    assert decision("insistent") == "queued"


def test_a_sign_up_link_finds_a_released_user_or_nobody(upgraded: Installation, api: Api) -> None:
    for holder, named in (("guessed", "guessed"), ("newcomer", None)):
        receipt = api.ask("magic_link", email=address(holder), sign_up=True, link_url=APP)
        token = upgraded.mail.token(receipt["receipt_id"])
        assert redeem_once(api, {"flow": "magic_link", "token": token})["user_id"] == named
    assert api.user("guessed")["state"] == "verified"


def test_a_hand_over_replaces_a_released_link(upgraded: Installation, api: Api) -> None:
    user_id = "link.email_verification.new"
    receipt = api.ask(user_id=user_id, method="both", hand_over=True, redirect_url=APP)
    assert receipt["attempt_number"] == 2
    assert receipt["supersedes_receipt_id"] == upgraded.history.receipts[user_id]

    token = upgraded.mail.token(receipt["receipt_id"])
    assert api.post("/confirm", data={"token": token}).headers["Location"] == f"{APP}?token={token}"
    assert redeem_once(api, {"flow": "email_verification", "token": token})["newly_verified"]


def test_another_systems_link_is_behind_the_button(upgraded: Installation, api: Api) -> None:
    link = f"{APP}?secret=theirs"
    receipt = api.ask("password_reset", email=address("verified"), external_link=link)
    token = upgraded.mail.token(receipt["receipt_id"])
    assert api.post("/confirm", data={"token": token}).headers["Location"] == link


def test_one_released_email_can_be_revoked(upgraded: Installation, api: Api) -> None:
    user_id = "link.magic_link.new"
    receipt_id = upgraded.history.receipts[user_id]
    assert expect(200, api.post(f"/v1/receipts/{receipt_id}/revoke", json={})) == {"revoked": 1}
    body = {"flow": "magic_link", "token": upgraded.history.token(user_id)}
    assert expect(400, api.post(REDEEM, json=body))["reason"] == "revoked"


def test_export_and_erasure_cover_old_and_new_emails(upgraded: Installation, api: Api) -> None:
    user_id = "undo.new"
    released = timeline(api, user_id)
    invited = api.ask("invitation", email=address(f"{user_id}.moved"), link_url=APP)["receipt_id"]
    exported = expect(200, api.get(f"/v1/users/{user_id}/export"))["receipts"]
    assert {receipt["receipt_id"] for receipt in exported} == {*released, invited}

    assert api.delete(f"/v1/users/{user_id}").status_code == 204

    for receipt_id in (*released, invited):
        expect(404, api.get(f"/v1/receipts/{receipt_id}"))


def test_untouched_history_still_reads_the_same(upgraded: Installation, api: Api) -> None:
    for user_id in ("used", "superseded", "revoked", "suspended", "blocked", "undo.old"):
        path = f"/v1/users/{user_id}/timeline"
        assert list(differences(upgraded.answers_before[path], expect(200, api.get(path)))) == []
