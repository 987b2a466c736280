"""One worker empties a large backlog into a local SMTP server, also beside an open transaction."""

from collections.abc import Iterator, Sequence

import psycopg

from bench.calls import queue_emails
from bench.database import Database
from bench.figures import Figure
from bench.lab import Lab
from bench.mail.outbox import check_each_sent_once
from bench.mail.smtp import smtp_sink
from bench.usage import cpu_seconds, peak_mib


def run(lab: Lab) -> Iterator[Figure]:
    database, backlog = lab.migrated(), lab.sizes.backlog
    queue_emails(lab, database, backlog)
    copy = lab.database(database.name)
    arrivals, note = _drain(lab, database)
    whole = _rate(arrivals)
    yield Figure(f"Draining {backlog:,} emails", whole, "a second", ("at least", 500), note)
    first, last = _rate(arrivals[: backlog // 5]), _rate(arrivals[-backlog // 5 :])
    note = f"{last:,.0f} against {first:,.0f} a second"
    yield Figure("Last fifth, of the first", 100 * last / first, "%", ("at least", 95), note)

    database.execute("VACUUM")
    size = database.column("SELECT pg_database_size(current_database())")[0]
    name = "Disk for each user and email"
    yield Figure(name, size / backlog / 1000, "kB", ("at most", 2.3), _parts(database, backlog))

    with psycopg.connect(copy.url) as report:
        report.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        report.execute("SELECT FROM counterfoil.outbox LIMIT 1")
        arrivals, note = _drain(lab, copy)
    name = "Rate kept beside an open transaction"
    yield Figure(name, 100 * _rate(arrivals) / whole, "%", ("at least", 75), note)


def _drain(lab: Lab, database: Database) -> tuple[Sequence[float], str]:
    """When each email arrived, and what that cost."""
    backlog = lab.sizes.backlog
    lab.settle()
    postgres_before = cpu_seconds(lab.postgres_pid)
    with smtp_sink() as sink, lab.serve(database, "worker", SMTP_URL=sink.url) as server:
        worker = server.process
        worker.wait_for("every email", lambda: len(sink.arrivals) >= backlog, 60 + backlog / 100)
        postgres_cpu = cpu_seconds(lab.postgres_pid) - postgres_before
        cost = (
            f"CPU per email {postgres_cpu / backlog * 1e6:,.0f} µs in PostgreSQL, "
            f"{cpu_seconds(worker.pid) / backlog * 1e6:,.0f} µs in the service; "
            f"peak memory {peak_mib(worker.pid):.1f} MiB"
        )
        check_each_sent_once(database, sink.receipt_ids)
    return sink.arrivals, cost


def _parts(database: Database, emails: int) -> str:
    tables = "FROM pg_class WHERE relnamespace = 'counterfoil'::regnamespace AND relkind = 'r'"
    indexes = database.column(f"SELECT sum(pg_indexes_size(oid))::bigint {tables}")[0]
    largest = database.column(
        f"SELECT format('%s in %s', pg_table_size(oid) / {emails}, relname) {tables} "
        "ORDER BY pg_table_size(oid) DESC LIMIT 3"
    )
    return f"bytes: {indexes // emails} in indexes, {', '.join(largest)}"


def _rate(arrivals: Sequence[float]) -> float:
    return (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])
