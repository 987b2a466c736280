"""A server that answers 421 beyond three connections, and takes 50 ms over each email."""

import time
from collections.abc import Iterator

from bench.calls import queue_emails
from bench.figures import Figure
from bench.lab import Lab
from bench.mail.outbox import check_each_sent_once
from bench.mail.smtp import smtp_sink

_ALLOWED = 3


def run(lab: Lab) -> Iterator[Figure]:
    emails = lab.sizes.burst * 3 // 5
    told, _ = _drain(lab, emails, SEND_CONCURRENCY=str(_ALLOWED))
    learnt, refusals = _drain(lab, emails)
    name = f"{emails} emails, of the time with `SEND_CONCURRENCY={_ALLOWED}`"
    note = f"{learnt:.1f} s against {told:.1f} s; {refusals} connections refused"
    yield Figure(name, learnt / told, "times", ("at most", 1.5), note)


def _drain(lab: Lab, emails: int, **chosen: str) -> tuple[float, int]:
    database = lab.migrated()
    queue_emails(lab, database, emails)
    with smtp_sink(_ALLOWED, seconds_per_email=0.05) as sink:
        started = time.monotonic()
        with lab.serve(database, "worker", None, None, SMTP_URL=sink.url, **chosen) as server:
            server.process.wait_for("every email", lambda: len(sink.arrivals) >= emails, 600)
            check_each_sent_once(database, sink.receipt_ids)
    return sink.arrivals[-1] - started, sink.connections_refused
