"""With a safeguard taken out of the database's functions, the simulation must fail."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from tests.harness.command import serve
from tests.harness.settings import settings
from tests.harness.waiting import wait_for
from tests.simulation.mutations import (
    CONDITIONAL_UPDATE,
    IDEMPOTENCY_RECORD,
    LEASE,
    MESSAGE_ID,
    SCOPE_CHECK,
    USER_LOCK,
    Safeguard,
)
from tests.simulation.plan import Plan
from tests.simulation.round import run_round


def failed_checks(logs: Path, *without: Safeguard, operations: int = 400) -> set[str]:
    outcome = run_round(Plan(seed=4, operations=operations, faults=0), logs, without)
    assert "Seed 4 failed" in outcome.failure_report()
    return {violation.check for violation in outcome.violations}


def test_without_the_user_lock_changes_overwrite_each_other(tmp_path: Path) -> None:
    failed = failed_checks(tmp_path, USER_LOCK)

    assert failed & {"attempts_count_up", "events_lead_to_the_present_state"}
    assert "consumed_once" not in failed, "the conditional update should still hold"


def test_without_the_conditional_update_as_well_a_token_works_twice(tmp_path: Path) -> None:
    assert "consumed_once" in failed_checks(tmp_path, USER_LOCK, CONDITIONAL_UPDATE)


def test_without_the_lease_senders_overtake_each_other(tmp_path: Path) -> None:
    assert "no_try_overtakes_another" in failed_checks(tmp_path, LEASE)


def test_without_the_idempotency_record_a_retry_acts_again(tmp_path: Path) -> None:
    assert {"same_answer", "one_receipt_per_request"} <= failed_checks(tmp_path, IDEMPOTENCY_RECORD)


def test_without_the_scope_check_a_code_approves_something_else(tmp_path: Path) -> None:
    assert "grants_stay_in_their_scope" in failed_checks(tmp_path, SCOPE_CHECK, operations=1500)


def test_with_message_ids_mixed_up_a_report_reaches_the_wrong_receipt(tmp_path: Path) -> None:
    assert "reports_reach_their_own_receipt" in failed_checks(tmp_path, MESSAGE_ID)


@pytest.mark.parametrize(("removed", "status"), [(False, 400), (True, 200)])
def test_the_conditional_update_stops_a_writer_who_skips_the_lock(
    database_url: str, tmp_path: Path, removed: bool, status: int
) -> None:
    """No client can show this guard missing, since the lock lets no two of them race.

    So the race is staged: someone revokes a token in SQL while a redeem is under way.
    """
    if removed:
        CONDITIONAL_UPDATE.remove_from(database_url)
    token = "TOKEN"
    with (
        serve(settings(database_url), tmp_path / "serve.log", role="api") as server,
        psycopg.connect(database_url) as operator,
        psycopg.connect(database_url, autocommit=True) as watcher,
        ThreadPoolExecutor() as background,
    ):
        server.api.ask(user_id="ada", email="ada@example.org")
        watcher.execute(
            "UPDATE counterfoil.email_verification_tokens SET token_hash = sha256(%s)",
            [token.encode()],
        )
        operator.execute(
            "UPDATE counterfoil.email_verification_tokens SET ending = 'revoked', ended_at = now()"
        )
        body = {"flow": "email_verification", "token": token}

        def redeem() -> int | None:
            """A redeem that tires of waiting for the operator is sent again."""
            answer = server.api.post("/v1/tokens/redeem", json=body)
            return None if answer.status_code == 503 else answer.status_code

        redeemed = background.submit(wait_for, "an answer", redeem)
        waiting = "SELECT FROM pg_stat_activity WHERE wait_event = 'transactionid'"
        wait_for("the redeem to reach the token", lambda: watcher.execute(waiting).rowcount)
        operator.commit()

        assert redeemed.result() == status
