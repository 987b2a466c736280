"""Asking for, and erasing, someone with a very long history."""

import time
from collections.abc import Iterator
from statistics import median

from bench.figures import Figure, check
from bench.lab import Lab
from bench.mail.asking import LANDING
from tests.harness.api import Api

_FEW, _MANY = 20, 2000
_PATIENCE = 120
_GIVE_EVERYTHING_TO_ONE_USER = """
    SET session_replication_role = replica;
    UPDATE counterfoil.auth_email_attempts a
    SET (user_id, attempt_number) = ('specimen', numbered.place + 1),
        (email, normalized_email, mailbox) = (address, address, address)
    FROM CAST('specimen@example.com' AS text) AS address, (
        SELECT receipt_id, row_number() OVER (ORDER BY created_at) AS place
        FROM counterfoil.auth_email_attempts WHERE user_id <> 'specimen') AS numbered
    WHERE a.receipt_id = numbered.receipt_id;
    UPDATE counterfoil.email_verification_tokens
    SET (user_id, expires_at) = ('specimen', created_at + interval '1 minute');
    UPDATE counterfoil.events SET user_id = 'specimen'"""


def run(lab: Lab) -> Iterator[Figure]:
    yield from _ask_again_and_again(lab)
    yield _erase(lab)


def _ask_again_and_again(lab: Lab) -> Iterator[Figure]:
    database = lab.migrated()
    # The floor would hide any cost that is under it.
    with lab.serve(database, "api", ALLOWED_REDIRECTS=LANDING, RESPONSE_FLOOR="0s") as server:
        times = [_ms_to_ask(server.api, number) for number in range(_MANY + _FEW)]
    database.check_count("counterfoil.auth_email_attempts", len(times))
    early, late = median(times[_FEW : 2 * _FEW]), median(times[_MANY:])
    yield Figure(f"An external reset for one address, after {_FEW} others", early, "ms")
    yield Figure(f"The same, after {_MANY:,}", late, "ms", note=f"each a median of {_FEW}")
    yield Figure("The second as a multiple of the first", late / early, target=("under", 1.5))


def _ms_to_ask(api: Api, number: int) -> float:
    link, started = f"{LANDING}?token={number}", time.monotonic()
    api.ask("password_reset", email="ada@example.com", external_link=link, verified=True)
    return (time.monotonic() - started) * 1000


def _erase(lab: Lab) -> Figure:
    database = lab.populated()
    database.execute(_GIVE_EVERYTHING_TO_ONE_USER)
    database.execute("VACUUM ANALYZE")
    receipts = database.count("counterfoil.auth_email_attempts WHERE user_id = 'specimen'")
    lab.settle()
    with lab.serve(database, "api") as server:
        started, calls = time.monotonic(), 1
        while (status := server.api.delete("/v1/users/specimen").status_code) == 503:
            check("an end to the 503s", time.monotonic() - started < _PATIENCE, True)
            calls += 1
        seconds = time.monotonic() - started
    check("the erasure's status", status, 204)
    for table in ("auth_email_attempts", "email_verification_tokens", "outbox", "delivery_tries"):
        database.check_count(f"counterfoil.{table}", 0)
    name, note = f"Erasing a user with {receipts:,} receipts", f"calls: {calls}"
    return Figure(name, seconds, "s", note=note)
