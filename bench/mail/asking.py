"""Asking for the urgent flows, which need somewhere to lead."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from bench import people
from bench.calls import ask
from bench.database import Database
from bench.figures import check
from bench.lab import Lab
from bench.load import send
from tests.harness.api import Api
from tests.harness.waiting import wait_for

LANDING = "https://app.example.com/landing"


def queue_magic_links(lab: Lab, database: Database, domain: str, count: int) -> None:
    person = f'"user_id":"{{}}","email":"{{}}@{domain}"'
    call = replace(ask(), body=f'{{"flow":"magic_link","redirect_url":"{LANDING}",{person}}}')
    with lab.serve(database, "api", ALLOWED_REDIRECTS=LANDING) as server:
        queued = send(server.url, call, islice(people.newcomers(0), count), 600).succeeded
    check("emails queued", queued, count)


def seconds_to_arrive(
    api: Api, flow: str, user_id: str, arrival_of: Callable[[str], float | None]
) -> float:
    """For one email to a new user at a healthy domain. The server must allow `LANDING`."""
    asked = time.monotonic()
    receipt = api.ask(flow, user_id=user_id, email=f"{user_id}@example.com", redirect_url=LANDING)
    return wait_for("the email", lambda: arrival_of(receipt["receipt_id"]), 1000) - asked
