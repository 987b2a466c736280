"""Runs the scenarios, and prints their figures as Markdown."""

import argparse
import resource
import shutil
import signal
import sys
import time

from bench import builds, machine
from bench.lab import open_lab
from bench.report import Report
from bench.scenarios import (
    alone,
    ask,
    brands,
    burst,
    cold_start,
    connections,
    consume,
    drain,
    finished,
    footprint,
    history,
    hostile,
    importing,
    janitor,
    latency,
    on_lambda,
    outage,
    overload,
    released,
    scale,
    stored_key,
    stuck,
    support,
    timing,
    tune,
    urgent,
)
from bench.sizes import FULL, QUICK

BY_DEFAULT = {
    "consume": consume,
    "ask": ask,
    "alone": alone,
    "stored-key": stored_key,
    "brands": brands,
    "scale": scale,
    "support": support,
    "footprint": footprint,
    "cold-start": cold_start,
    "lambda": on_lambda,
    "janitor": janitor,
    "latency": latency,
    "drain": drain,
    "burst": burst,
    "stuck": stuck,
    "urgent": urgent,
    "finished": finished,
    "connections": connections,
    "outage": outage,
    "import": importing,
    "timing": timing,
    "overload": overload,
    "hostile": hostile,
    "history": history,
}
SCENARIOS = BY_DEFAULT | {"tune": tune, "released": released}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<11} {module.__doc__}" for name, module in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Measures Counterfoil. Fails on a wrong answer or row, not on a missed target.",
        epilog=f"scenarios:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("scenario", nargs="*", help="all but the last two, unless some are named")
    parser.add_argument("--quick", action="store_true", help="small sizes, so rough figures")
    parser.add_argument("--no-build", action="store_true", help="use the binaries as they are")
    parser.add_argument("--debug", action="store_true", help="use the debug builds")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.scenario) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    names = list(dict.fromkeys(arguments.scenario or BY_DEFAULT))
    profile = "debug" if arguments.debug else "release"
    if not arguments.no_build:
        builds.build(profile)

    # Unwind, so that the servers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    folder = builds.TARGET / "bench" / time.strftime("%Y%m%d-%H%M%S")
    logs = folder / "logs"
    logs.mkdir(parents=True)

    report = Report(folder)
    with open_lab(QUICK if arguments.quick else FULL, logs, profile) as lab:
        report.say(machine.describe(lab) + (" Quick sizes." if arguments.quick else ""))
        for name in names:
            report.measure(lab, name, SCENARIOS[name])
    report.say(f"\nTargets missed: {'; '.join(report.missed) or 'none'}.")
    if report.failed:
        report.say(f"Failed: {', '.join(report.failed)}. The logs are in {logs}.")
        return 1
    shutil.rmtree(logs)
    print(f"Saved as {report.file}", file=sys.stderr)
    return 0


sys.exit(main())
