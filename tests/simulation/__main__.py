"""Run the simulation, in rounds with consecutive seeds, until a promise is broken."""

import argparse
import math
import secrets
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.simulation.mutations import SAFEGUARDS
from tests.simulation.plan import Plan
from tests.simulation.round import run_round

# Small enough that a failing seed is quick to run again.
_OPERATIONS_PER_ROUND = 10_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--operations", type=int, default=100_000, help="at least (100000)")
    parser.add_argument("--faults", type=int, default=1_000, help="at least (1000)")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="(random)")
    parser.add_argument("--release", action="store_true", help="use the release build")
    parser.add_argument(
        "--without", choices=SAFEGUARDS, action="append", default=[], help="remove a safeguard"
    )
    arguments = parser.parse_args()
    if arguments.operations < 1 or arguments.faults < 0:
        parser.error("--operations must be positive, and --faults cannot be negative")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    rounds = math.ceil(arguments.operations / _OPERATIONS_PER_ROUND)
    sizes = math.ceil(arguments.operations / rounds), math.ceil(arguments.faults / rounds)
    totals, faults, started = Counter[str](), Counter[str](), time.monotonic()
    for seed in range(arguments.seed, arguments.seed + rounds):
        plan = Plan(seed, *sizes, profile="release" if arguments.release else None)
        logs = Path(tempfile.mkdtemp(prefix=f"counterfoil-simulation-{seed}-"))
        print(f"Seed {seed}: {plan.describe()}", flush=True)
        outcome = run_round(plan, logs, [SAFEGUARDS[name] for name in arguments.without])
        if outcome.violations:
            print(outcome.failure_report(), f"The logs are in {logs}", sep="\n", file=sys.stderr)
            return 1
        shutil.rmtree(logs)
        totals.update(outcome.evidence.tally(), operations=outcome.operations)
        faults += outcome.faults
    for counts in (faults, totals):
        print("", *(f"{count:>9,}  {name}" for name, count in sorted(counts.items())), sep="\n")
    print(
        f"\nNo broken promise in {totals['operations']:,} operations and {faults.total():,} faults"
        f" ({time.monotonic() - started:.0f} s)"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
