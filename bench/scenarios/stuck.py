"""A password reset for a healthy domain, behind more urgent mail that cannot leave."""

import time
from collections.abc import Iterator

from bench.figures import Figure
from bench.lab import Lab
from bench.mail.asking import LANDING, queue_magic_links, seconds_to_arrive
from bench.mail.smtp import GREYLISTING_DOMAIN, HANGING_DOMAIN, smtp_sink
from tests.harness.waiting import wait_for

_SAMPLES = 12


def run(lab: Lab) -> Iterator[Figure]:
    for stuck in (50, 250, lab.sizes.backlog // 2):
        worst = _worst_delay(lab, HANGING_DOMAIN, stuck, tried=1, rate="off")
        note = f"the worst of {_SAMPLES}, from the first timeout on"
        yield Figure(f"Behind {stuck:,} to a domain that hangs", worst, "s", ("under", 2), note)
    stuck = lab.sizes.burst // 2
    worst = _worst_delay(lab, GREYLISTING_DOMAIN, stuck, tried=stuck, rate="14/1s")
    note = f"the worst of {_SAMPLES}, once each has had a try"
    yield Figure(f"Behind {stuck:,} greylisted, at 14 a second", worst, "s", ("under", 2), note)


def _worst_delay(lab: Lab, domain: str, stuck: int, tried: int, rate: str) -> float:
    database = lab.migrated()
    queue_magic_links(lab, database, domain, stuck)
    refused = "counterfoil.delivery_tries WHERE number = 1 AND outcome = 'refused'"
    with (
        smtp_sink() as sink,
        lab.serve(
            database, "all", SMTP_URL=sink.url, SEND_RATE=rate, ALLOWED_REDIRECTS=LANDING
        ) as server,
    ):
        wait_for("the first tries", lambda: database.count(refused) >= tried, 60 + stuck)
        delays = []
        # Spread over more than SEND_TIMEOUT, so that they meet every phase of the stuck mail.
        for number in range(_SAMPLES):
            user_id = f"healthy-{number}"
            delays.append(seconds_to_arrive(server.api, "password_reset", user_id, sink.arrival_of))
            time.sleep(1)
        server.process.kill()
    return max(delays)
