"""Counterfoil's side of a race."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import people
from bench.calls import CONSUME, EXTERNAL
from bench.database import Database
from bench.lab import Lab
from bench.load import CONNECTIONS, Call
from bench.race import Contender

# Each of these must gain exactly one row for every successful answer.
_WRITTEN_BY_CONSUME = (
    "users WHERE verified_at IS NOT NULL",
    "email_verification_tokens WHERE ending = 'used'",
    "events WHERE type = 'verification_consumed'",
    "events WHERE type = 'user_verified'",
    "idempotency_records",
)
_WRITTEN_BY_ASKING = (
    "auth_email_attempts WHERE decision = 'queued'",
    "email_verification_tokens",
    "outbox WHERE state = 'pending'",
    "events WHERE type = 'verification_requested'",
    "idempotency_records",
)


@contextmanager
def counterfoil(
    lab: Lab,
    call: Call,
    database: Database,
    users: int,
    connections: int = CONNECTIONS,
    program: Path | None = None,
) -> Iterator[Contender]:
    values: Iterator[str]
    written: tuple[str, ...]
    if call is CONSUME:
        values, written = map(people.token, people.scattered(users)), _WRITTEN_BY_CONSUME
    elif call is EXTERNAL:
        values, written = map(people.user_id, people.scattered(users)), _WRITTEN_BY_ASKING
    else:
        values, written = people.newcomers(users), ("users", *_WRITTEN_BY_ASKING)
    before = {rows: database.count(f"counterfoil.{rows}") for rows in written}

    def check_rows(succeeded: int) -> None:
        for rows, count in before.items():
            database.check_count(f"counterfoil.{rows}", count + succeeded)

    with lab.serve(
        database, "api", program=program, ALLOWED_REDIRECTS="https://app.example.com"
    ) as server:
        yield Contender.over_http(
            lab,
            f"Counterfoil, {users:,} users",
            pid=server.process.pid,
            url=server.url,
            call=call,
            values=values,
            check_rows=check_rows,
            connections=connections,
        )
