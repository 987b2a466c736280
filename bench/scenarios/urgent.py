"""Four sender functions get their messages in arrival order, and a magic link comes last."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from http.client import HTTPException

from bench.calls import queue_emails
from bench.figures import Figure
from bench.instance import Instance
from bench.lab import Lab
from bench.mail.asking import LANDING, seconds_to_arrive
from bench.mail.ses import RATE, StrictSes
from tests.functions.events import queue_event
from tests.harness.environment import aws_environment
from tests.harness.settings import environment
from tests.harness.waiting import wait_for

_INSTANCES = 4
_BATCH = 10
# Far enough apart that they span the end of one invocation and the start of the next.
_SAMPLES, _EMAILS_BETWEEN = 10, 3 * RATE


def run(lab: Lab) -> Iterator[Figure]:
    database, backlog = lab.migrated(), 13 * lab.sizes.burst
    queue_emails(lab, database, backlog)
    ids = database.column("SELECT receipt_id::text FROM counterfoil.outbox ORDER BY created_at")
    bodies = [json.dumps({"receipt_id": receipt_id}) for receipt_id in ids]
    batches = iter([bodies[start : start + _BATCH] for start in range(0, backlog, _BATCH)])
    with (
        StrictSes() as ses,
        lab.serve(database, "api", ALLOWED_REDIRECTS=LANDING) as server,
        ExitStack() as senders,
    ):
        env = environment(lab.settings(database), aws_environment(ses.url))
        env["AWS_LAMBDA_FUNCTION_TIMEOUT"] = "60"
        for _ in range(_INSTANCES):
            sender = senders.enter_context(Instance(lab, "sender", env))
            threading.Thread(target=_feed, args=(sender, batches)).start()

        def delay_of(number: int) -> float:
            wait_for("verifications", lambda: len(ses.arrivals) > number * _EMAILS_BETWEEN)
            return seconds_to_arrive(server.api, "magic_link", f"urgent-{number}", ses.arrival_of)

        worst = max(map(delay_of, range(_SAMPLES)))
    name = f"A magic link behind {backlog:,} verifications, at {RATE} a second"
    note = f"the worst of {_SAMPLES}; {ses.throttled} tries throttled"
    yield Figure(name, worst, "s", ("under", 10), note)


def _feed(sender: Instance, batches: Iterator[list[str]]) -> None:
    """Until the function is killed."""
    with suppress(OSError, HTTPException):
        for batch in batches:
            sender.invoke(queue_event(*batch))
