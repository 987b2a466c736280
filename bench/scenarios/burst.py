"""Several senders share a burst, at the pace that SES reports."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from bench.calls import queue_emails
from bench.figures import Figure
from bench.lab import Lab
from bench.mail.outbox import check_each_sent_once
from bench.mail.ses import RATE, StrictSes
from tests.harness.environment import aws_environment
from tests.harness.waiting import wait_for

_SENDERS = 3


def run(lab: Lab) -> Iterator[Figure]:
    database, emails = lab.migrated(), lab.sizes.burst
    queue_emails(lab, database, emails)
    # The first RATE may leave at once, and RATE more after each whole second.
    least = (emails - 1) // RATE
    with StrictSes() as ses, ExitStack() as senders:
        started = time.monotonic()
        for _ in range(_SENDERS):
            senders.enter_context(lab.serve(database, "worker", aws_environment(ses.url)))
        wait_for("every email", lambda: len(ses.arrivals) >= emails, 60 + 3 * least)
        check_each_sent_once(database, ses.receipt_ids)
    seconds = ses.arrivals[-1] - started
    yield Figure(
        f"{emails:,} emails at {RATE} a second, of the least time",
        seconds / least,
        "times",
        ("at most", 1.3),
        f"{seconds:.1f} s against {least} s; {_SENDERS} workers; {ses.throttled} tries throttled; "
        "none lost or doubled",
    )
