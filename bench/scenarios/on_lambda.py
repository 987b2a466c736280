"""Warm functions, a millisecond from PostgreSQL: a consume, and a request on its way to SES."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from statistics import median

from bench import people
from bench.calls import ask
from bench.database import Database
from bench.distance import distant_port, distant_url, round_trip_ms
from bench.figures import Figure, check, percentile
from bench.instance import Instance
from bench.lab import Lab
from bench.mail.ses import RATE, StrictSes
from bench.mail.sqs import Sqs
from tests.functions.events import queue_event
from tests.harness.environment import aws_environment
from tests.harness.settings import environment
from tests.harness.waiting import PATIENCE

# PostgreSQL plans a prepared statement afresh the first five times.
_WARM_UP = 10


def run(lab: Lab) -> Iterator[Figure]:
    with distant_port(lab) as port:
        yield Figure("A round trip to PostgreSQL", round_trip_ms(port), "ms")
        yield from _consume(lab, lab.populated(), port)
        yield from _send(lab, lab.populated(), port)


def _consume(lab: Lab, database: Database, port: int) -> Iterator[Figure]:
    chosen = lab.settings(database, DATABASE_URL=distant_url(lab, database, port))
    count = _WARM_UP + 10 * lab.sizes.samples
    with Instance(lab, "consume", environment(chosen)) as consume:
        times = [consume.time_request(people.token(number)) for number in range(count)]
    database.check_count("counterfoil.users WHERE verified_at IS NOT NULL", count)
    yield _figure("Warm `consume`", times)


def _send(lab: Lab, database: Database, port: int) -> Iterator[Figure]:
    count, asked_at, answer_times = _WARM_UP + lab.sizes.samples, [], []
    with StrictSes() as ses, Sqs() as sqs, ThreadPoolExecutor(1) as event_source:
        url = distant_url(lab, database, port)
        chosen = lab.settings(database, DATABASE_URL=url, QUEUE_URL=f"{sqs.url}/0/emails")
        env = environment(chosen, aws_environment(ses.url) | {"AWS_ENDPOINT_URL_SQS": sqs.url})
        with Instance(lab, "server-api", env) as api, Instance(lab, "sender", env) as sender:
            for user_id in islice(people.newcomers(lab.sizes.users), count):
                sent = event_source.submit(
                    lambda: sender.invoke(queue_event(sqs.bodies.get(timeout=PATIENCE)))
                )
                asked_at.append(time.monotonic())
                answer_times.append(api.time_request(user_id, ask()))
                check("the sender's answer", sent.result(), {"batchItemFailures": []})
                # So that no email waits for SES's rate.
                time.sleep(2 / RATE)
    check("emails at SES", len(set(ses.receipt_ids)), count)
    yield _figure("Warm request for an email", answer_times)
    delays = [
        (arrived - asked) * 1000 for asked, arrived in zip(asked_at, ses.arrivals, strict=True)
    ]
    yield _figure("From the request to SES", delays)


def _figure(name: str, milliseconds: Sequence[float]) -> Figure:
    warm = milliseconds[_WARM_UP:]
    return Figure(name, median(warm), "ms", note=f"the median; p99 {percentile(warm, 99):.1f} ms")
