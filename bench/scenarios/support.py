"""The console's reads, with a million receipts."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from bench import people
from bench.database import Database
from bench.figures import Figure, check
from bench.lab import Lab
from tests.harness.api import Api, expect
from tests.harness.waiting import wait_for

Read = Callable[[Api], None]
_LONGEST_OVERVIEW_HOURS = 2160
_ROWS_READ = """
    SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)
        + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)"""
_OTHER_CLIENTS = """pg_stat_activity WHERE datname = current_database()
    AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""


def run(lab: Lab) -> Iterator[Figure]:
    database, population = lab.large, lab.sizes.many_users
    # The races ran no worker, which would have put their events in the feed as they came.
    (version,) = database.column("SELECT max(version) FROM counterfoil.functions")
    while database.column(f"SELECT counterfoil.v{version}_place_events(10000)")[0]:
        pass
    database.execute("VACUUM counterfoil.events")
    receipts = database.count("counterfoil.auth_email_attempts")
    chosen = random.sample(range(population), lab.sizes.samples)

    timelines = [partial(_timeline, people.user_id(number)) for number in chosen]
    yield from _by_index(lab, f"Timeline among {receipts:,} receipts", timelines)
    searches = [
        partial(_search, query, people.user_id(number))
        for number in chosen
        for query in _queries(database, number)
    ]
    yield from _by_index(lab, "Search by address, user, receipt or correlation id", searches)

    times = _times_ms(lab, [partial(_overview, receipts)] * lab.sizes.starts)
    name, note = "Overview of 90 days, slowest", f"median {median(times):.0f} ms"
    yield Figure(name, max(times), "ms", ("under", 1000), note)


def _by_index(lab: Lab, name: str, reads: Sequence[Read]) -> Iterator[Figure]:
    before = _rows_read(lab.large)
    times = _times_ms(lab, reads)
    rows = (_rows_read(lab.large) - before) / len(reads)
    yield Figure(name, median(times), "ms", note=f"slowest {max(times):.1f} ms")
    yield Figure("Rows and index entries read for each", rows, target=("under", 100))


def _times_ms(lab: Lab, reads: Sequence[Read]) -> list[float]:
    times = []
    with lab.serve(lab.large, "api") as server:
        for read in reads:
            started = time.monotonic()
            read(server.api)
            times.append((time.monotonic() - started) * 1000)
    return times


def _rows_read(database: Database) -> int:
    # A backend reports its counts at the latest when it ends.
    wait_for("the connections to close", lambda: database.count(_OTHER_CLIENTS) == 0)
    return int(database.column(_ROWS_READ)[0])


def _queries(database: Database, number: int) -> list[str]:
    ids = database.column(f"""
        SELECT unnest(ARRAY[user_id, email, receipt_id::text, correlation_id::text])
        FROM counterfoil.auth_email_attempts WHERE user_id = '{people.user_id(number)}'""")
    check("ways to find a user", len(ids), 4)
    return ids


def _timeline(user_id: str, api: Api) -> None:
    (receipt,) = expect(200, api.get(f"/v1/users/{user_id}/timeline"))["receipts"]
    check("the timeline's user", receipt["user_id"], user_id)
    check("its first event", receipt["events"][0]["type"], "verification_requested")


def _search(query: str, user_id: str, api: Api) -> None:
    found = expect(200, api.post("/v1/search", json={"query": query}))
    check("the users found", found["user_ids"], [user_id])


def _overview(receipts: int, api: Api) -> None:
    hours = expect(200, api.get("/v1/stats", params={"hours": _LONGEST_OVERVIEW_HOURS}))["hours"]
    counted = sum(sum(hour.get("decisions", {}).values()) for hour in hours)
    check("decisions in the overview", counted, receipts)
