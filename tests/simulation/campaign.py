"""Run the simulation in rounds with consecutive seeds, and report every round that fails."""

import argparse
import gc
import math
import secrets
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tests.simulation.mutations import SAFEGUARDS
from tests.simulation.plan import Plan
from tests.simulation.round import run_round

# Small enough that a failing seed is quick to run again.
_OPERATIONS_PER_ROUND = 10_000


@dataclass(frozen=True)
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    failure: str | None = None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--operations", type=int, default=100_000, help="at least (100000)")
    parser.add_argument("--faults", type=int, default=1_000, help="at least (1000)")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="(random)")
    parser.add_argument("--jobs", type=int, default=1, help="rounds at a time (1)")
    parser.add_argument("--release", action="store_true", help="use the release build")
    parser.add_argument(
        "--without", choices=SAFEGUARDS, action="append", default=[], help="remove a safeguard"
    )
    arguments = parser.parse_args()
    if arguments.operations < 1 or arguments.jobs < 1 or arguments.faults < 0:
        parser.error("--operations and --jobs must be positive, and --faults cannot be negative")
    return arguments


def play(plan: Plan, without: list[str]) -> Tally:
    # A round keeps all its evidence, so collecting garbage would only read that again and again.
    gc.set_threshold(100_000)
    logs = Path(tempfile.mkdtemp(prefix=f"counterfoil-simulation-{plan.seed}-"))
    try:
        outcome = run_round(plan, logs, [SAFEGUARDS[name] for name in without])
    except Exception:
        return Tally(failure=f"{traceback.format_exc()}The logs are in {logs}")
    if outcome.violations:
        return Tally(failure=f"{outcome.failure_report()}\nThe logs are in {logs}")
    shutil.rmtree(logs)
    counts = Counter(operations=outcome.operations)
    counts.update(outcome.evidence.tally())
    return Tally(counts, outcome.faults)


def main() -> int:
    arguments = parse_arguments()
    rounds = math.ceil(arguments.operations / _OPERATIONS_PER_ROUND)
    sizes = math.ceil(arguments.operations / rounds), math.ceil(arguments.faults / rounds)
    profile = "release" if arguments.release else None
    plans = [Plan(arguments.seed + number, *sizes, profile) for number in range(rounds)]
    totals, faults, started = Counter[str](), Counter[str](), time.monotonic()
    failed = []
    with ProcessPoolExecutor(arguments.jobs, max_tasks_per_child=1) as pool:
        tallies = pool.map(partial(play, without=arguments.without), plans)
        for plan, tally in zip(plans, tallies, strict=True):
            done = f"{tally.counts['operations']:,} operations, {tally.faults.total()} faults"
            print(f"Seed {plan.seed} ({plan.describe()}): {tally.failure or done}", flush=True)
            totals += tally.counts
            faults += tally.faults
            if tally.failure:
                failed.append(str(plan.seed))
    if failed:
        print(f"\nThese seeds failed: {', '.join(failed)}", file=sys.stderr)
        return 1
    for counts in (faults, totals):
        print("", *(f"{count:>9,}  {name}" for name, count in sorted(counts.items())), sep="\n")
    print(
        f"\nNo broken promise in {totals['operations']:,} operations and {faults.total():,} faults"
        f" ({time.monotonic() - started:.0f} s)"
    )
    return 0
