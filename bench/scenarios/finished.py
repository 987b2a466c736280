"""Finished emails: what the relay adds, and a backlog of the largest that a request may have."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from email.message import EmailMessage
from functools import partial
from statistics import median

from bench.figures import Figure, check
from bench.instance import Instance
from bench.lab import Lab
from bench.mail.asking import LANDING, seconds_to_arrive
from bench.mail.ses import StrictSes
from bench.mail.smtp import smtp_sink
from bench.usage import peak_mib
from tests.functions.events import queue_event
from tests.harness.api import Api, expect
from tests.harness.command import start_relay
from tests.harness.environment import aws_environment
from tests.harness.ports import free_port
from tests.harness.settings import environment
from tests.harness.waiting import wait_for
from tests.relay.installation import logged_in, submit

_BACKLOG, _CALLERS, _FUNCTION_MIB = 100, 8, 256
_HTML = "<p>Zoë, this is one of many lines of <b>news</b>.</p>\n" * 370
_FILE = {
    "filename": "a.pdf",
    "content_type": "application/pdf",
    "base64": "AAEC" * ((1 << 20) - 100),
}


def run(lab: Lab) -> Iterator[Figure]:
    yield from _relay(lab)
    yield from _backlog_under_serve(lab)
    yield from _backlog_on_lambda(lab)


def _relay(lab: Lab) -> Iterator[Figure]:
    message, port = EmailMessage(), free_port()
    message["Subject"] = "News"
    message.set_content(_HTML, "html", cte="quoted-printable")
    sent = message.as_bytes(policy=message.policy.clone(linesep="\r\n"))

    with lab.serve(lab.migrated(), "api") as server:
        chosen = {"PUBLIC_URL": server.url, "RELAY_LISTEN": f"127.0.0.1:{port}"}

        def by_http(address: str) -> None:
            body = {"email": address, "content": {"subject": "News", "html": _HTML}}
            key = {"Idempotency-Key": address}
            expect(201, server.api.post("/v1/auth-emails", json=body, headers=key))

        def by_smtp(address: str) -> None:
            with logged_in(port) as client:
                check("the relay's answer", submit(client, sent, address)[0], 250)

        with start_relay(chosen, lab.file("relay.log"), lab.profile):
            pairs = [
                (
                    _milliseconds(by_http, f"h{n}@example.com"),
                    _milliseconds(by_smtp, f"s{n}@example.com"),
                )
                for n in range(300)
            ]
    direct, relayed = map(median, zip(*pairs, strict=True))
    note = f"{relayed:.1f} ms with a new connection and login, against {direct:.1f} ms over HTTP"
    yield Figure(
        "What the relay adds to a 20 kB email", relayed - direct, "ms", ("under", 10), note
    )


def _milliseconds(work: Callable[[str], None], address: str) -> float:
    began = time.monotonic()
    work(address)
    return (time.monotonic() - began) * 1000


def _ask_for_large(api: Api, number: int) -> str:
    content = {"subject": "Large", "text": "", "attachments": [_FILE]}
    return str(
        api.ask("other_email", email=f"u{number}@example.com", content=content)["receipt_id"]
    )


def _backlog_under_serve(lab: Lab) -> Iterator[Figure]:
    """They arrive faster than the mail server takes them, and resets are asked for throughout."""
    with (
        smtp_sink(seconds_per_email=0.5) as sink,
        lab.serve(lab.migrated(), "all", SMTP_URL=sink.url, ALLOWED_REDIRECTS=LANDING) as server,
        ThreadPoolExecutor(_CALLERS) as callers,
    ):
        asked = callers.map(partial(_ask_for_large, server.api), range(_BACKLOG))
        delays: list[float] = []
        while len(sink.receipt_ids) - len(delays) < _BACKLOG and len(delays) < 1000:
            user_id = f"reset-{len(delays)}"
            delays.append(seconds_to_arrive(server.api, "password_reset", user_id, sink.arrival_of))
            time.sleep(0.2)
        check("large emails that did not leave", set(asked) - set(sink.receipt_ids), set())
        peak = peak_mib(server.process.pid)
    name = f"A reset behind {_BACKLOG} emails of 4 MiB"
    yield Figure(name, max(delays), "s", ("under", 2), f"the worst of {len(delays)}")
    yield Figure("Peak memory of `serve` meanwhile", peak, "MiB", ("under", 200))


def _backlog_on_lambda(lab: Lab) -> Iterator[Figure]:
    database, backlog = lab.migrated(), _BACKLOG // 2
    with StrictSes() as ses, lab.serve(database, "api") as server:
        ids = [_ask_for_large(server.api, number) for number in range(backlog)]
        env = environment(lab.settings(database), aws_environment(ses.url))
        with Instance(lab, "sender", env | {"AWS_LAMBDA_FUNCTION_TIMEOUT": "120"}) as sender:

            def has_sent_all() -> bool:
                sender.invoke(queue_event(json.dumps({"receipt_id": ids[0]})))
                return len(ses.receipt_ids) >= backlog

            wait_for("the backlog to leave", has_sent_all, 300)
            peak = sender.peak_mib()
    check("emails at SES", sorted(ses.receipt_ids), sorted(ids))
    name = f"Peak memory of the sender function, over {backlog} of them"
    yield Figure(name, peak, "MiB", ("under", _FUNCTION_MIB))
