"""More work than `serve` can do is refused, and it recovers by itself. bench/ times this."""

import asyncio
import contextlib
import json
import resource
import socket
from collections import Counter
from http.client import HTTPConnection
from pathlib import Path

import aiohttp
import httpx
import psycopg
import pytest

from tests.harness.api import Json
from tests.harness.command import Server
from tests.harness.waiting import PATIENCE, wait_for

ASK = "/v1/auth-emails"
RESEND = "/v1/email-verifications/resend"


def asking(user: str) -> Json:
    return {"flow": "email_verification", "user_id": user, "email": f"{user}@example.org"}


def flood(server: Server, path: str, bodies: list[Json]) -> Counter[int]:
    """Post them all at once, each on its own connection, and count the statuses."""

    async def post(session: aiohttp.ClientSession, body: Json) -> int:
        async with session.post(path, json=body) as response:
            if response.status in (429, 503):
                assert int(response.headers["Retry-After"]) > 0
            return response.status

    async def post_all() -> list[int]:
        async with aiohttp.ClientSession(
            server.url,
            headers={"Authorization": f"Bearer {server.key}"},
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(PATIENCE),
        ) as session:
            return await asyncio.gather(*(post(session, body) for body in bodies))

    return Counter(asyncio.run(post_all()))


def wait_until_served(server: Server, path: str, body: Json) -> None:
    def is_served() -> bool:
        with contextlib.suppress(httpx.TransportError):
            return server.api.post(path, json=body).is_success
        return False

    wait_for(f"{path} to be served", is_served)


@pytest.mark.parametrize("server", [{"IP_LIMIT": "10/1h"}], indirect=True)
def test_a_flood_from_one_address_gets_429_and_harms_nobody_else(server: Server) -> None:
    statuses = flood(server, RESEND, [{"email": f"n{n}@example.org"} for n in range(300)])

    assert statuses.keys() <= {202, 429, 503}
    assert statuses[202] <= 10
    assert server.api.post(RESEND, json={"email": "ada@example.org"}).status_code == 429
    wait_until_served(server, ASK, asking("ada") | {"client_ip": "192.0.2.1"})


@pytest.mark.parametrize("server", [{"IP_LIMIT": "1/2s"}], indirect=True)
def test_a_blocked_address_is_served_again_in_the_next_window(server: Server) -> None:
    body = {"email": "ada@example.org"}
    wait_for("a 429", lambda: flood(server, RESEND, [body] * 5)[429])

    wait_until_served(server, RESEND, body)


def test_requests_that_pile_up_on_a_stuck_database_get_503(
    server: Server, database_url: str
) -> None:
    with psycopg.connect(database_url) as blocker:
        blocker.execute("LOCK counterfoil.users")
        statuses = flood(server, ASK, [asking(f"u{n}") for n in range(500)])

    assert statuses == {503: 500}
    wait_until_served(server, ASK, asking("ada"))


def test_an_overloaded_process_still_shows_that_it_is_alive(
    server: Server, database_url: str
) -> None:
    def send(connection: HTTPConnection, path: str, body: Json | None = None) -> HTTPConnection:
        headers = {"Authorization": f"Bearer {server.key}", "Content-Type": "application/json"}
        connection.request(
            "POST" if body else "GET", path, json.dumps(body) if body else None, headers
        )
        return connection

    def is_shedding() -> bool:
        return "overloaded" in server.api.get("/healthz").text

    def statuses_while_shedding() -> list[int] | None:
        """The requests are stuck only for seconds, so they are sent without waiting for answers."""
        with contextlib.ExitStack() as stack:
            port = server.api.base_url.port
            opened = [HTTPConnection("127.0.0.1", port, PATIENCE) for _ in range(602)]
            for connection in opened:
                stack.enter_context(contextlib.closing(connection)).connect()
            for number, connection in enumerate(opened[2:]):
                send(connection, ASK, asking(f"u{number}"))
            # The last is answered at once if those before it have taken every place.
            opened[-1].getresponse()
            watchers = send(opened[0], "/livez"), send(opened[1], "/metrics")
            return [it.getresponse().status for it in watchers] if is_shedding() else None

    with psycopg.connect(database_url) as blocker:
        blocker.execute("LOCK counterfoil.users")
        assert wait_for("requests to be refused", statuses_while_shedding) == [200, 200]


def test_one_stuck_user_does_not_keep_the_pool(server: Server, database_url: str) -> None:
    server.api.ask(**asking("stuck"))
    with psycopg.connect(database_url) as blocker:
        blocker.execute("SELECT FROM counterfoil.users FOR UPDATE")

        assert flood(server, ASK, [asking("stuck")] * 100) == {503: 100}
        wait_until_served(server, ASK, asking("ada"))

    wait_until_served(server, ASK, asking("stuck"))


def test_running_out_of_file_descriptors_passes(server: Server) -> None:
    most, pid = 64, server.process.pid
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (most, most))
    address = ("127.0.0.1", server.api.base_url.port)
    with contextlib.ExitStack() as connections:
        for _ in range(most + 20):
            connections.enter_context(socket.create_connection(address, PATIENCE))
        descriptors = Path(f"/proc/{pid}/fd")
        server.process.wait_for("none to be left", lambda: len(list(descriptors.iterdir())) >= most)

    wait_until_served(server, ASK, asking("ada"))
