"""Both releases at work on one database, as during a rolling upgrade or after a rollback."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.harness.api import Api, Json, expect
from tests.harness.postgres import Postgres
from tests.upgrade.history import BINDING, CONSUME, FLOWS, REDEEM, RELEASES, address, ask
from tests.upgrade.installation import Installation, differences, upgrade


def other(release: str) -> str:
    return "new" if release == "old" else "old"


def refusal(api: Api, body: Json) -> str:
    return str(expect(400, api.post(REDEEM, json=body))["reason"])


def redeem_once(upgraded: Installation, release: str, user_id: str, body: Json) -> None:
    assert expect(200, upgraded.api(release).post(REDEEM, json=body))["user_id"] == user_id
    # With its binding, the same caller would be given the same grant again.
    again = {name: value for name, value in body.items() if name != "binding"}
    expect(400, upgraded.api(other(release)).post(REDEEM, json=again))


@pytest.mark.parametrize("release", RELEASES)
def test_links_and_codes_from_before_work_once(upgraded: Installation, release: str) -> None:
    history = upgraded.history
    for flow in FLOWS:
        user_id = f"link.{flow}.{release}"
        token = history.token(user_id)
        assert token in upgraded.api(release).get("/confirm", params={"token": token}).text
        redeem_once(upgraded, release, user_id, {"flow": flow, "token": token})

        user_id = f"code.{flow}.{release}"
        code = upgraded.mail.code(history.receipts[user_id])
        redeem_once(upgraded, release, user_id, {"flow": flow, "user_id": user_id, "code": code})


@pytest.mark.parametrize("release", RELEASES)
def test_a_binding_and_an_undo_link_still_hold(upgraded: Installation, release: str) -> None:
    api, bound, undo = upgraded.api(release), f"bound.{release}", f"undo.{release}"
    body = {"flow": "magic_link", "token": upgraded.history.token(bound)}
    assert refusal(api, body | {"binding": BINDING.upper()}) == "binding_mismatch"
    redeem_once(upgraded, release, bound, body | {"binding": BINDING})

    taken = expect(409, api.put("/v1/users/squatter", json={"email": address(undo)}))
    assert taken["code"] == "email_taken"
    body = {"flow": "email_change_undo", "token": upgraded.history.token(undo)}
    redeem_once(upgraded, release, undo, body)
    assert api.user(undo)["email"] == address(undo)


@pytest.mark.parametrize("release", RELEASES)
def test_what_had_ended_or_was_held_back_still_is(upgraded: Installation, release: str) -> None:
    api = upgraded.api(release)
    for user_id in ("used", "superseded", "revoked", "suspended"):
        body = {"flow": "password_reset", "token": upgraded.history.token(user_id)}
        assert refusal(api, body).removeprefix("user_") == user_id
    for user_id, decision in (
        ("gone", "suppressed_undeliverable"),
        ("impatient", "suppressed_cooldown"),
        ("insistent", "suppressed_rate_limit"),
    ):
        assert api.ask(user_id=user_id)["decision"] == decision


@pytest.mark.parametrize("sender", RELEASES)
def test_either_release_sends_and_redeems_what_the_other_queued(
    upgraded: Installation, sender: str
) -> None:
    asker = upgraded.api(other(sender))
    receipts = {flow: ask(asker, flow, f"crossed.{flow}.{sender}", method="both") for flow in FLOWS}
    gone = ask(asker, "email_verification", f"gone.{sender}")
    with upgraded.serve(sender, "worker"):
        for receipt_id in receipts.values():
            asker.wait_for_delivery(receipt_id, "sent")
        asker.wait_for_delivery(gone, "bounced")

    for flow, receipt_id in receipts.items():
        user_id = f"crossed.{flow}.{sender}"
        body = {"flow": flow, "user_id": user_id, "code": upgraded.mail.code(receipt_id)}
        redeem_once(upgraded, sender, user_id, body)
    assert asker.ask(user_id=f"gone.{sender}")["decision"] == "suppressed_undeliverable"
    for user_id in (f"gone.{sender}", *(f"crossed.{flow}.{sender}" for flow in FLOWS)):
        path = f"/v1/users/{user_id}/timeline"
        old, new = (expect(200, upgraded.api(release).get(path)) for release in RELEASES)
        assert list(differences(old, new)) == []
    for path in ("/v1/events?limit=1000", "/v1/suppressions", "/v1/stats"):
        expect(200, upgraded.old.get(path))


@pytest.mark.parametrize("release", RELEASES)
def test_either_release_erases_what_the_other_wrote(upgraded: Installation, release: str) -> None:
    user_id = f"leaving.{release}"
    receipt_id = ask(upgraded.api(other(release)), "email_verification", user_id)
    with upgraded.serve(other(release), "worker"):
        upgraded.old.wait_for_delivery(receipt_id, "sent")
    expect(200, upgraded.new.post(CONSUME, json={"token": upgraded.mail.token(receipt_id)}))

    assert upgraded.api(release).delete(f"/v1/users/{user_id}").status_code == 204
    expect(404, upgraded.api(other(release)).get(f"/v1/receipts/{receipt_id}"))


@pytest.mark.parametrize("senders", [("new",), ("old", "new")], ids="+".join)
def test_waiting_mail_leaves_once(postgres: Postgres, tmp_path: Path, senders: list[str]) -> None:
    with upgrade(postgres, tmp_path) as upgraded:
        history, mail = upgraded.history, upgraded.mail
        mail.mended |= {address("silent"), address("busy")}
        # The lease of the sender that was killed, and the wait after the refusal, run out.
        upgraded.query("UPDATE counterfoil.outbox SET due_at = now() WHERE due_at > now()")
        already_sent = len(mail.emails)

        with ExitStack() as running:
            for release in senders:
                running.enter_context(upgraded.serve(release, "worker"))
            for receipt_id in history.waiting:
                upgraded.new.wait_for_delivery(receipt_id, "sent")
            upgraded.new.wait_for_delivery(history.receipts["withdrawn"], "skipped")

        assert sorted(each.receipt_id for each in mail.emails[already_sent:]) == sorted(
            history.waiting
        )
        for flow in FLOWS:
            body = {"flow": flow, "token": history.token(f"waiting.{flow}")}
            redeem_once(upgraded, "new", f"waiting.{flow}", body)
