"""With a safeguard taken out of the database's functions, the simulation must fail."""

from collections.abc import Iterator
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

# Each runs `serve` on today's binary.
_SEEDS = (4, 8, 10, 14, 16, 20)


def failed_checks(logs: Path, *without: Safeguard) -> Iterator[set[str]]:
    """Of one round after another: processes interleave freely, so a round can miss a race."""
    for seed in _SEEDS:
        (logs / str(seed)).mkdir()
        outcome = run_round(Plan(seed, operations=400, faults=0), logs / str(seed), without)
        assert f"Seed {seed} failed" in outcome.failure_report()
        yield {violation.check for violation in outcome.violations}


def test_without_the_user_lock_changes_overwrite_each_other(tmp_path: Path) -> None:
    wanted = {"attempts_count_up", "events_lead_to_the_present_state"}

    failed = next(
        (checks for checks in failed_checks(tmp_path, USER_LOCK) if checks & wanted), None
    )

    assert failed, "no round noticed"
    assert "consumed_once" not in failed, "the conditional update should still hold"


@pytest.mark.parametrize(
    ("without", "wanted"),
    [
        ([USER_LOCK, CONDITIONAL_UPDATE], {"consumed_once"}),
        ([LEASE], {"no_try_overtakes_another"}),
        ([IDEMPOTENCY_RECORD], {"same_answer", "one_receipt_per_request"}),
        ([SCOPE_CHECK], {"grants_stay_in_their_scope"}),
        ([MESSAGE_ID], {"reports_reach_their_own_receipt"}),
    ],
    ids=["conditional-update", "lease", "idempotency-record", "scope-check", "message-id"],
)
def test_the_checker_notices_a_missing_safeguard(
    tmp_path: Path, without: list[Safeguard], wanted: set[str]
) -> None:
    assert any(wanted <= failed for failed in failed_checks(tmp_path, *without))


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
