"""The limit: PostgreSQL alone, doing the least that a request can."""

import itertools
import os
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Literal

from bench import people
from bench.figures import percentile
from bench.lab import SQL, Lab
from bench.load import CONNECTIONS, Load
from bench.race import Contender
from tests.harness.postgres import postgres_program

# Each of these must gain exactly one row for every transaction.
_WRITTEN = {
    "consume": ("users WHERE verified_at IS NOT NULL", "events", "idempotency_records"),
    "asking": (
        *("users", "auth_email_attempts", "email_verification_tokens"),
        *("outbox", "events", "idempotency_records"),
    ),
}


def contender(
    lab: Lab, work: Literal["consume", "asking"], connections: int = CONNECTIONS
) -> Contender:
    database = lab.populated()
    each = lab.sizes.round_requests // connections
    firsts = itertools.count(step=each * connections)
    before = {rows: database.count(f"counterfoil.{rows}") for rows in _WRITTEN[work]}

    def play(_seconds: float) -> Load:
        """Ends by count alone, since pgbench takes either a count or a time."""
        variables = {
            "turn": 0,
            "first": next(firsts),
            "clients": connections,
            "stride": people.STRIDE,
            "users": lab.sizes.users,
        }
        command = [
            *(str(postgres_program("pgbench")), "--no-vacuum", "--protocol=prepared", "--log"),
            *(f"--client={connections}", f"--jobs={min(os.cpu_count() or 1, connections)}"),
            *(f"--transactions={each}", f"--file={SQL / work}-limit.pgbench.sql"),
            *(f"--define={name}={value}" for name, value in variables.items()),
            database.url,
        ]
        with tempfile.TemporaryDirectory() as folder:
            output = subprocess.check_output(command, cwd=folder, text=True)
            lines = [line for log in Path(folder).iterdir() for line in log.read_text().split("\n")]
        latencies = [int(line.split()[2]) / 1000 for line in lines if line]
        done, rate = len(latencies), float(re.findall(r"tps = ([\d.]+)", output)[0])
        return Load(done, done, 0, done / rate, median(latencies), percentile(latencies, 99))

    def check_rows(succeeded: int) -> None:
        for rows, count in before.items():
            database.check_count(f"counterfoil.{rows}", count + succeeded)

    return Contender(f"The limit for {work} (pgbench)", None, play, check_rows)
