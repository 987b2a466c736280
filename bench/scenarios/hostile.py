"""Memory, and other callers' wait, under requests that are built to be costly."""

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import NamedTuple

import aiohttp

from bench import people
from bench.figures import Figure, check
from bench.lab import Lab
from bench.usage import peak_mib
from tests.harness.settings import API_KEY

_MIB = 1024 * 1024


class Costly(NamedTuple):
    path: str
    status: int
    connections: int
    body: str | None = None


def _filled(start: str, unit: str, end: str = "") -> str:
    return start + unit * ((_MIB - len(start + end)) // len(unit)) + end


_NESTED = '{"":' * 100 + "0" + "}" * 100 + ","
_REQUESTS = {
    "32,000 hyphens as a page's locale": Costly(
        f"/confirm?result=failed&locale={'-' * 32_000}", 200, 4
    ),
    "A flood of `/openapi.json`": Costly("/openapi.json", 200, 600),
    "1 MiB of nested JSON as a report": Costly(
        "/v1/feedback/postmark", 200, 1, _filled('{"RecordType":"Open","x":[', _NESTED, "0]}")
    ),
    "1 MiB of empty events as a report": Costly(
        "/v1/feedback/sendgrid", 200, 1, _filled("[", "{},", "{}]")
    ),
    "1 MiB of empty headers as a bounce": Costly("/v1/feedback/email", 200, 1, _filled("", "a:\n")),
    "1 MiB of nested JSON as a user": Costly(
        "/v1/users/batch", 200, 1, _filled('{"users":[{"user_id":[', _NESTED, "0]}]}")
    ),
    "1 MiB of empty rows as a batch": Costly(
        "/v1/users/batch", 400, 1, _filled('{"users":[', "0,", "0]}")
    ),
}


def run(lab: Lab) -> Iterator[Figure]:
    database, newcomers = lab.migrated(), people.newcomers(0)
    for name, costly in _REQUESTS.items():
        # The flood has its own process, so that it does not slow the one that holds the clock.
        with (
            lab.serve(database, "api") as server,
            ProcessPoolExecutor(1, get_context("fork")) as apart,
        ):
            server.api.ask(user_id=(first := next(newcomers)), email=f"{first}@example.com")
            before, waits = peak_mib(server.process.pid), []
            flood = apart.submit(_repeat, server.url, costly, lab.sizes.round_seconds)
            while not flood.done():
                user_id, started = next(newcomers), time.monotonic()
                server.api.ask(user_id=user_id, email=f"{user_id}@example.com")
                waits.append((time.monotonic() - started) * 1000)
            peak = peak_mib(server.process.pid)
        note = f"to {peak:.0f} MiB; {flood.result():,} requests, {costly.connections} at a time"
        yield Figure(f"{name}: peak memory grows by", peak - before, "MiB", ("under", 32), note)
        note = f"median {median(waits):.0f} ms, and none failed"
        yield Figure("The slowest ordinary request", max(waits), "ms", ("under", 1000), note)


def _repeat(url: str, costly: Costly, seconds: float) -> int:
    """Returns how many were answered."""
    deadline, body = time.monotonic() + seconds, costly.body and costly.body.encode()
    headers = {"Authorization": f"Bearer {API_KEY}", "Content-Type": "application/json"}

    async def keep_asking(session: aiohttp.ClientSession) -> int:
        answered = 0
        while time.monotonic() < deadline:
            method = "POST" if body else "GET"
            async with session.request(method, costly.path, data=body) as answer:
                check(f"the status of {costly.path[:30]}", answer.status, costly.status)
                await answer.read()
            answered += 1
        return answered

    async def all_at_once() -> int:
        connector = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(url, headers=headers, connector=connector) as session:
            callers = [keep_asking(session) for _ in range(costly.connections)]
            return sum(await asyncio.gather(*callers))

    return asyncio.run(all_at_once())
