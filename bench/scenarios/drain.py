"""One worker empties a large backlog into a local SMTP server."""

from collections.abc import Iterator, Sequence

from bench.calls import queue_emails
from bench.figures import Figure
from bench.lab import Lab
from bench.mail.outbox import check_each_sent_once
from bench.mail.smtp import smtp_sink
from bench.usage import cpu_seconds, peak_mib


def run(lab: Lab) -> Iterator[Figure]:
    database, backlog = lab.migrated(), lab.sizes.backlog
    queue_emails(lab, database, backlog)
    lab.settle()
    postgres_before = cpu_seconds(lab.postgres_pid)
    with smtp_sink() as sink, lab.serve(database, "worker", SMTP_URL=sink.url) as server:
        worker = server.process
        worker.wait_for("every email", lambda: len(sink.arrivals) >= backlog, 60 + backlog / 100)
        postgres_cpu = cpu_seconds(lab.postgres_pid) - postgres_before
        note = (
            f"CPU per email {postgres_cpu / backlog * 1e6:,.0f} µs in PostgreSQL, "
            f"{cpu_seconds(worker.pid) / backlog * 1e6:,.0f} µs in the service; "
            f"peak memory {peak_mib(worker.pid):.1f} MiB"
        )
        check_each_sent_once(database, sink.receipt_ids)
    whole = _rate(sink.arrivals)
    first, last = _rate(sink.arrivals[: backlog // 5]), _rate(sink.arrivals[-backlog // 5 :])
    yield Figure(f"Draining {backlog:,} emails", whole, "a second", ("at least", 500), note)
    # A claim that reads the whole backlog is many times slower at first. A tenth is only noise.
    note = f"{first:,.0f} against {last:,.0f} a second"
    yield Figure("First fifth, of the last", 100 * first / last, "%", ("at least", 90), note)
    size = database.column("SELECT pg_database_size(current_database())")[0]
    name = "Disk for each user and email"
    yield Figure(name, size / backlog / 1000, "kB", ("at most", 2.5), "with indexes")


def _rate(arrivals: Sequence[float]) -> float:
    return (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])
