"""The mail server and the webhook receiver are both down, with a large backlog for each."""

import time
from collections.abc import Iterator

from bench.calls import queue_emails
from bench.figures import Figure
from bench.lab import Lab
from bench.mail.outbox import check_each_sent_once
from bench.mail.smtp import smtp_sink
from bench.usage import cpu_seconds
from tests.harness.stubs import Receiver
from tests.harness.waiting import wait_for

_WATCHED_SECONDS = 30
_TRIES = "counterfoil.delivery_tries"


def run(lab: Lab) -> Iterator[Figure]:
    database, backlog = lab.migrated(), 2 * lab.sizes.backlog
    queue_emails(lab, database, backlog)
    lab.settle()
    with smtp_sink(most_connections=0) as sink, Receiver() as receiver:
        receiver.status = 503
        with lab.serve(
            database,
            "worker",
            SMTP_URL=sink.url,
            WEBHOOK_URL=receiver.url,
            WEBHOOK_SECRETS=f"whsec_{'A' * 32}",
            WEBHOOK_EVENTS="verification_requested",
        ) as server:

            def all_wait() -> bool:
                unexplained = database.count("counterfoil.outbox WHERE reason IS NULL")
                return (
                    unexplained <= 1 and database.count("counterfoil.webhook_deliveries") == backlog
                )

            def spent() -> tuple[float, ...]:
                cpu = cpu_seconds(server.process.pid) + cpu_seconds(lab.postgres_pid)
                return database.count(_TRIES), len(receiver.requests), cpu

            wait_for("both backlogs to be paused", all_wait, 60 + backlog / 500)
            database.execute("VACUUM ANALYZE")
            before = spent()
            time.sleep(_WATCHED_SECONDS)
            tries, posts, cores = (
                (now - then) / _WATCHED_SECONDS for now, then in zip(spent(), before, strict=True)
            )
            waiting = f"with {backlog:,} waiting"
            yield Figure(f"Tries {waiting}", tries, "a second", ("under", 1))
            yield Figure(f"Webhook posts {waiting}", posts, "a second", ("under", 1))
            yield Figure("CPU meanwhile", cores, "cores", note="the service and PostgreSQL")

            sink.most_connections, recovered = None, time.monotonic()
            wait_for("every email", lambda: len(sink.arrivals) >= backlog, 60 + backlog / 50)
            check_each_sent_once(database, sink.receipt_ids)
    yield Figure("Recovery to the first email", sink.arrivals[0] - recovered, "s", ("under", 15))
    rate = (backlog - 1) / (sink.arrivals[-1] - sink.arrivals[0])
    yield Figure("Draining afterwards", rate, "a second", ("at least", 500), "as in `drain`")
