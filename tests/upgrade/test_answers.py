"""Just after the migration, both releases answer as the released one did before it."""

import json
import re
import subprocess

import pytest

from tests.harness.api import expect
from tests.harness.command import migrate
from tests.harness.postgres import postgres_program
from tests.upgrade.history import RELEASES
from tests.upgrade.installation import Installation, differences, program
from tests.upgrade.released import released_text


@pytest.mark.parametrize("release", RELEASES)
def test_stored_answers_replay(upgraded: Installation, release: str) -> None:
    for each in upgraded.history.remembered:
        headers = {"Idempotency-Key": each.key}
        again = upgraded.api(release).post(each.path, json=each.body, headers=headers)
        assert again.headers.get("Idempotent-Replayed") == "true", again.text
        answer = expect(each.answer.status_code, again)
        assert list(differences(each.answer.json(), answer)) == []


def test_the_history_has_every_released_state(upgraded: Installation) -> None:
    schemas = json.loads(released_text("docs/openapi.json"))["components"]["schemas"]
    timelines = [each for path, each in upgraded.answers_before.items() if "timeline" in path]
    receipts = [receipt for timeline in timelines for receipt in timeline["receipts"]]
    queued = [receipt for receipt in receipts if receipt["decision"] == "queued"]
    found = {
        "UserState": {timeline["user"]["state"] for timeline in timelines},
        "Flow": {receipt["flow"] for receipt in receipts},
        "Decision": {receipt["decision"] for receipt in receipts},
        "TokenState": {receipt["token"]["state"] for receipt in queued},
        "DeliveryState": {receipt["delivery"]["state"] for receipt in queued},
        "TryOutcome": {
            each["outcome"] for receipt in queued for each in receipt["delivery"]["tries"]
        },
    }
    assert found == {name: set(schemas[name]["enum"]) for name in found}


def test_no_request_failed_during_the_migration(upgraded: Installation) -> None:
    assert set(upgraded.statuses_during_migration) == {200, 201}


@pytest.mark.parametrize("release", RELEASES)
def test_every_answer_reads_the_same(upgraded: Installation, release: str) -> None:
    answers = upgraded.read_everything(upgraded.api(release))
    assert list(differences(upgraded.answers_before, answers)) == []


def test_a_reader_of_the_feed_carries_on_from_its_cursor(upgraded: Installation) -> None:
    query = {"after": upgraded.answers_before["/v1/events?limit=100"]["next_cursor"]}
    old, new = (
        expect(200, upgraded.api(each).get("/v1/events", params=query)) for each in RELEASES
    )
    assert old["events"]
    assert list(differences(old, new)) == []


def test_the_overview_counts_the_same(upgraded: Installation) -> None:
    old, new = (expect(200, upgraded.api(release).get("/v1/stats")) for release in RELEASES)
    for stats in (old, new):
        del stats["oldest_due_seconds"]
        stats["hours"] = [hour for hour in stats["hours"] if hour["decisions"]]
    assert old["hours"]
    assert list(differences(old, new)) == []


def test_the_released_migrate_changes_nothing_afterwards(upgraded: Installation) -> None:
    def schema() -> tuple[str, object]:
        command = [str(postgres_program("pg_dump")), "--schema-only", upgraded.database_url]
        dump = subprocess.check_output(command, text=True)
        # Newer versions of pg_dump put a random key in each dump.
        dump = re.sub(r"(?m)^\\(un)?restrict .*", "", dump)
        return dump, upgraded.query("SELECT * FROM counterfoil.migrations ORDER BY version")

    before = schema()
    migrate(upgraded.database_url, program=program("old"))
    assert schema() == before
    for release in RELEASES:
        expect(200, upgraded.api(release).get("/healthz"))
