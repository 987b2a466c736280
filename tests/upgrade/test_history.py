"""Each stored format opens whole after a migration, and the last one also after a rollback."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.harness.api import Api, Json, expect
from tests.harness.command import migrate
from tests.harness.mail_server import mail_server
from tests.harness.postgres import Postgres
from tests.upgrade.formats import FORMATS, restore
from tests.upgrade.history import BINDING, EXTERNAL_LINK, FLOWS, REDEEM, History, address
from tests.upgrade.installation import Installation, differences
from tests.upgrade.released import released_program

ROLLED_BACK = pytest.param("rolled back", marks=pytest.mark.slow)


class Opened(NamedTuple):
    installation: Installation
    history: History
    program: Path | None
    api: Api
    first_answers: Json


@pytest.fixture(scope="module", params=[*FORMATS, ROLLED_BACK])
def opened(
    request: pytest.FixtureRequest, postgres: Postgres, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Opened]:
    is_stored = request.param in FORMATS
    format_, program = (request.param, None) if is_stored else (FORMATS[-1], released_program())
    with mail_server() as mail:
        folder, url = tmp_path_factory.mktemp("format"), postgres.create_database()
        installation = Installation(url, mail, folder, format_=format_)
        restore(installation)
        migrate(url)
        with installation.serve(program, "api") as server:
            history = installation.history
            yield Opened(installation, history, program, server.api, history.read(server.api))


def refusal(api: Api, body: Json) -> str:
    return str(expect(400, api.post(REDEEM, json=body))["reason"])


def redeem_once(api: Api, body: Json) -> None:
    expect(200, api.post(REDEEM, json=body))
    # With its binding, the same caller would be given the same grant again.
    expect(400, api.post(REDEEM, json=body | {"binding": None}))


def test_the_history_has_every_state(opened: Opened) -> None:
    timelines = [each for path, each in opened.history.answers.items() if "timeline" in path]
    receipts = [receipt for timeline in timelines for receipt in timeline["receipts"]]
    queued = [receipt for receipt in receipts if receipt["token"]]
    schemas = expect(200, opened.api.get("/openapi.json"))["components"]["schemas"]
    found = {
        "UserState": {timeline["user"]["state"] for timeline in timelines},
        "Decision": {receipt["decision"] for receipt in receipts} | {"suppressed_budget"},
        "TokenState": {receipt["token"]["state"] for receipt in queued},
        "DeliveryState": {receipt["delivery"]["state"] for receipt in queued},
        "TryOutcome": {each["outcome"] for one in queued for each in one["delivery"]["tries"]},
    }
    assert found == {name: set(schemas[name]["enum"]) for name in found}


def test_every_answer_reads_as_it_did(opened: Opened) -> None:
    assert list(differences(opened.history.answers, opened.first_answers)) == []


def test_stored_answers_replay(opened: Opened) -> None:
    for each in opened.history.remembered:
        headers = {"Idempotency-Key": each["key"]}
        again = opened.api.post(each["path"], json=each["body"], headers=headers)
        assert again.headers.get("Idempotent-Replayed") == "true", again.text
        assert list(differences(each["answer"], expect(each["status"], again))) == []


def test_live_links_and_codes_work_once(opened: Opened) -> None:
    api, tokens = opened.api, opened.history.tokens
    for body in opened.history.live:
        redeem_once(api, body)

    bound = {"flow": "magic_link", "token": tokens["bound"]}
    assert refusal(api, bound | {"binding": BINDING.upper()}) == "binding_mismatch"
    redeem_once(api, bound | {"binding": BINDING})

    expect(409, api.put("/v1/users/squatter", json={"email": address("undo")}))
    redeem_once(api, {"flow": "email_change_undo", "token": tokens["undo"]})
    assert api.user("undo")["email"] == address("undo")

    if opened.installation.format > 1:
        pressed = api.post("/confirm", data={"token": tokens["external"]})
        assert pressed.headers["Location"] == EXTERNAL_LINK


def test_what_had_ended_or_was_held_back_still_is(opened: Opened) -> None:
    for user_id in ("used", "superseded", "revoked", "suspended"):
        body = {"flow": "password_reset", "token": opened.history.tokens[user_id]}
        assert refusal(opened.api, body).removeprefix("user_") == user_id
    for user_id, decision in (
        ("gone", "suppressed_undeliverable"),
        ("impatient", "suppressed_cooldown"),
        ("insistent", "suppressed_rate_limit"),
    ):
        assert opened.api.ask(user_id=user_id)["decision"] == decision


def test_unsent_emails_leave_once(opened: Opened) -> None:
    installation, history, program, api, _ = opened
    mail = installation.mail
    mail.mended |= {address("silent"), address("busy")}
    # The lease of the sender that was killed, and the wait after the refusal, run out.
    installation.query("UPDATE counterfoil.outbox SET due_at = now() WHERE due_at > now()")

    # After a rollback, one of today's senders may still be running.
    with installation.serve(program, "worker"), installation.serve(None, "worker"):
        for receipt_id in history.waiting:
            api.wait_for_delivery(receipt_id, "sent")
        api.wait_for_delivery(history.receipts["withdrawn"], "skipped")

    assert sorted(each.receipt_id for each in mail.emails) == sorted(history.waiting)
    for flow in FLOWS:
        redeem_once(api, {"flow": flow, "token": mail.token(history.receipts[f"waiting.{flow}"])})


def test_export_and_erasure_cover_old_and_new_emails(opened: Opened) -> None:
    api, old = opened.api, opened.history.receipts["delivered"]
    new = api.ask("step_up", user_id="delivered", scope="new")["receipt_id"]
    exported = expect(200, api.get("/v1/users/delivered/export"))["receipts"]
    assert [receipt["receipt_id"] for receipt in exported] == [new, old]

    assert api.delete("/v1/users/delivered").status_code == 204

    for receipt_id in (new, old):
        expect(404, api.get(f"/v1/receipts/{receipt_id}"))
