"""Both releases at work on one database, as during a rolling upgrade."""

import pytest

from tests.harness.api import expect
from tests.harness.command import migrate
from tests.upgrade.conftest import Upgraded
from tests.upgrade.formats import dump
from tests.upgrade.history import APP, FLOWS, REDEEM, address, ask
from tests.upgrade.installation import differences
from tests.upgrade.released import released_program

pytestmark = pytest.mark.slow


def test_no_request_failed_during_the_migration(upgraded: Upgraded) -> None:
    assert set(upgraded.statuses_during_migration) == {200, 201}


def test_both_count_the_same_and_carry_on_from_the_feeds_cursor(upgraded: Upgraded) -> None:
    cursor = upgraded.installation.history.answers["/v1/events?limit=100"]["next_cursor"]
    for path in (f"/v1/events?after={cursor}", "/v1/stats"):
        old, new = (expect(200, api.get(path)) for api in (upgraded.old, upgraded.new))
        assert old.get("events") or old.pop("oldest_due_seconds") is not None
        assert list(differences(old, new)) == []


@pytest.mark.parametrize("sender", ["old", "new"])
def test_either_release_sends_redeems_and_erases_what_the_other_queued(
    upgraded: Upgraded, sender: str
) -> None:
    installation, is_old = upgraded.installation, sender == "old"
    asker, other = (upgraded.new, upgraded.old) if is_old else (upgraded.old, upgraded.new)
    installation.mail.mended |= {address("silent"), address("busy")}
    receipts = {flow: ask(asker, flow, f"crossed.{flow}.{sender}", method="both") for flow in FLOWS}
    gone = ask(asker, "email_verification", f"gone.{sender}")
    with installation.serve(released_program() if is_old else None, "worker"):
        for receipt_id in receipts.values():
            asker.wait_for_delivery(receipt_id, "sent")
        asker.wait_for_delivery(gone, "bounced")
    assert asker.ask(user_id=f"gone.{sender}")["decision"] == "suppressed_undeliverable"

    for flow, receipt_id in receipts.items():
        user_id = f"crossed.{flow}.{sender}"
        body = {"flow": flow, "user_id": user_id, "code": installation.mail.code(receipt_id)}
        assert [api.post(REDEEM, json=body).status_code for api in (other, asker)] == [200, 400]
        path = f"/v1/users/{user_id}"
        old, new = (
            expect(200, api.get(f"{path}/timeline")) for api in (upgraded.old, upgraded.new)
        )
        assert list(differences(old, new)) == []
        assert other.delete(path).status_code == 204
        expect(404, asker.get(f"/v1/receipts/{receipt_id}"))


def test_the_released_program_reads_and_sends_what_only_this_one_writes(upgraded: Upgraded) -> None:
    expect(404, upgraded.new.post("/v1/auth-emails", json={"flow": FLOWS[0], "user_id": "nobody"}))
    fields = {"email": address("newcomer"), "external_user_id": "7", "time_zone": "Asia/Tokyo"}
    receipt = upgraded.new.ask("invitation", external_link=APP, **fields)
    with upgraded.installation.serve(released_program(), "worker"):
        upgraded.old.wait_for_delivery(receipt["receipt_id"], "sent")
    for path in ("/v1/events?limit=1000", "/v1/suppressions", "/v1/stats"):
        expect(200, upgraded.old.get(path))


def test_the_released_migrate_changes_nothing_afterwards(upgraded: Upgraded) -> None:
    url = upgraded.installation.database_url
    before = dump(url, "--schema-only")
    migrate(url, program=released_program())
    assert dump(url, "--schema-only") == before
    for api in (upgraded.old, upgraded.new):
        expect(200, api.get("/healthz"))
