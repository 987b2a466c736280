"""A short round on each kind of deployment, with every kind of fault at least once."""

import pytest

from tests.simulation.round import Outcome

_MUST_HAPPEN = (
    "requests left in doubt",
    "requests replayed",
    "emails arrived",
    "decided invalidated",
    "used email_verification",
    "used password_reset",
    "used magic_link",
    "used email_change",
    "used step_up",
    "used invitation",
    "sent new_sign_in",
    "delivery delivered",
    "tried second",
    "traced redirect_not_allowed",
    "traced not_found",
    "refused used",
    "refused wrong_code",
)
_NEW_IN_THIS_RELEASE = ("finished emails", "sent other_email", "emails of a changed brand")


@pytest.mark.parametrize(
    ("deployment", "kinds_of_fault"), [("on_serve", 23), ("on_lambda", 26), ("upgraded", 23)]
)
def test_no_promise_is_broken(
    request: pytest.FixtureRequest, deployment: str, kinds_of_fault: int
) -> None:
    outcome: Outcome = request.getfixturevalue(deployment)

    if outcome.violations:
        pytest.fail(outcome.failure_report(), pytrace=False)
    assert len(outcome.faults) == kinds_of_fault
    wanted = _MUST_HAPPEN + (() if outcome.plan.upgrades else _NEW_IN_THIS_RELEASE)
    assert [name for name in wanted if not outcome.evidence.tally()[name]] == []
