"""The short rounds that CI runs, made once and shared by the tests that read them."""

import pytest

from tests.simulation.plan import Plan
from tests.simulation.round import Outcome, run_round


@pytest.fixture(scope="package")
def on_serve(tmp_path_factory: pytest.TempPathFactory) -> Outcome:
    return run_round(Plan(seed=2, operations=1500, faults=26), tmp_path_factory.mktemp("serve"))


@pytest.fixture(scope="package")
def on_lambda(tmp_path_factory: pytest.TempPathFactory) -> Outcome:
    return run_round(Plan(seed=3, operations=1500, faults=26), tmp_path_factory.mktemp("lambda"))


@pytest.fixture(scope="package")
def upgraded(tmp_path_factory: pytest.TempPathFactory) -> Outcome:
    return run_round(Plan(seed=6, operations=2000, faults=26), tmp_path_factory.mktemp("upgrade"))
