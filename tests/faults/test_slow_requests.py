"""A request that never ends is refused or closed, and holds up no other. bench/ times this."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

import psycopg

from tests.harness.api import expect
from tests.harness.command import Server
from tests.harness.waiting import PATIENCE

_HEAD = (
    b"POST /v1/email-verifications/consume HTTP/1.1\r\n"
    b"Host: localhost\r\nContent-Type: application/json\r\n"
)
_CHUNKED = _HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
_CLOSED = None


class Nuisance(NamedTuple):
    opening: bytes
    repeated: bytes
    pause: float
    """Slow ones stay under every size limit for longer than the test waits."""
    endings: set[int | None]


NUISANCES = {
    "silent": Nuisance(b"", b"", 1, {_CLOSED, 408}),
    "slow head": Nuisance(_HEAD + b"X-Slow: ", b"a", 0.5, {_CLOSED, 408}),
    "slow body": Nuisance(_HEAD + b"Content-Length: 2000\r\n\r\n", b" ", 0.5, {_CLOSED, 408}),
    "slow chunks": Nuisance(_CHUNKED, b"1\r\n \r\n", 0.5, {_CLOSED, 408}),
    "missing body": Nuisance(_HEAD + b"Content-Length: 50\r\n\r\n", b"", 1, {408}),
    "endless head": Nuisance(_HEAD + b"X-Long: ", b"a" * 8192, 0, {_CLOSED, 431}),
    "endless chunks": Nuisance(_CHUNKED, b"1000\r\n" + b" " * 4096 + b"\r\n", 0, {_CLOSED, 413}),
    "huge body": Nuisance(
        _HEAD + b"Content-Length: 1000000000000\r\n\r\n", b" " * 8192, 0, {_CLOSED, 413}
    ),
}


async def keep_writing(writer: asyncio.StreamWriter, nuisance: Nuisance) -> None:
    writer.write(nuisance.opening)
    with contextlib.suppress(OSError):
        while True:
            await asyncio.sleep(nuisance.pause)
            writer.write(nuisance.repeated)
            await writer.drain()


async def pester(port: int, name: str) -> None:
    """Returns when the server has closed the connection."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writing = asyncio.create_task(keep_writing(writer, NUISANCES[name]))
    try:
        answer = await asyncio.wait_for(reader.read(), PATIENCE)
    except TimeoutError:
        raise AssertionError(f"{name}: the connection is still open") from None
    except OSError:
        answer = b""
    finally:
        writing.cancel()
        writer.transport.abort()
    assert (int(answer.split()[1]) if answer else _CLOSED) in NUISANCES[name].endings, name


def test_every_nuisance_is_ended_while_others_are_served(server: Server) -> None:
    port = server.api.base_url.port
    assert port

    async def all_at_once() -> None:
        async with asyncio.TaskGroup() as tasks:
            for name in [*NUISANCES] * 20:
                tasks.create_task(pester(port, name))
            await asyncio.to_thread(server.api.ask, user_id="during", email="during@example.org")

    asyncio.run(all_at_once())

    assert server.api.ask(user_id="after", email="after@example.org")["decision"] == "queued"
    metrics = server.api.get("/metrics").text
    assert 'consume",status="408"} 60\n' in metrics
    assert "counterfoil_server_errors_total 0\n" in metrics


def test_waiting_for_a_body_uses_none_of_the_handlers_time(
    server: Server, database_url: str
) -> None:
    """Each of the two waits is allowed, and together they outlast the handler's deadline."""
    expect(201, server.api.put("/v1/users/7", json={"email": "ada@example.org"}))

    with psycopg.connect(database_url) as blocker:
        blocker.execute("SELECT FROM counterfoil.users FOR UPDATE")

        def slowly() -> Iterator[bytes]:
            yield b'{"verified":'
            time.sleep(4)
            threading.Timer(0.8, blocker.commit).start()
            yield b"true}"

        headers = {"Content-Type": "application/json"}
        expect(200, server.api.put("/v1/users/7", content=slowly(), headers=headers))
