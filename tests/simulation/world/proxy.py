"""A TCP proxy before PostgreSQL that cuts a connection at the moment of a commit.

It follows the client's half of the wire protocol. A write and its COMMIT travel in one packet, and
a statement outside a transaction commits at its Sync, so cutting between packets would not do.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from enum import Enum
from typing import NamedTuple

from tests.simulation.world.traps import Traps


class Moment(Enum):
    BEFORE = "before COMMIT"
    AFTER = "after COMMIT"
    # The client sees the cut at once, so its retry races with its own first try.
    IN_FLIGHT = "with COMMIT still on its way"


class Work(Enum):
    ACCOUNT = "an account change"
    DELIVERY = "a delivery change"
    STATEMENT = "a lone statement"


class Cut(NamedTuple):
    work: Work
    moment: Moment


_WRITERS = {b"save_accounts": Work.ACCOUNT, b"save_deliveries": Work.DELIVERY}
_COMMIT_DELAY = 0.3


class Transaction:
    """Tells from one connection's messages which of them makes the server commit."""

    def __init__(self) -> None:
        self._open = False
        self._work: Work | None = None

    def committed_by(self, message: bytes) -> Work | None:
        kind = message[:1]
        if kind in (b"Q", b"P"):
            # A Parse message names its statement before giving the text.
            text = message[5:].split(b"\0")[kind == b"P"]
            if text.startswith(b"BEGIN"):
                self._open = True
                self._work = Work.STATEMENT if b"statement_timeout" in text else None
            elif text.startswith(b"COMMIT"):
                self._open = False
            elif text.startswith(b"ROLLBACK"):
                self._open, self._work = False, None
            elif self._open:
                self._work = next((w for name, w in _WRITERS.items() if name in text), self._work)
            else:
                self._work = Work.ACCOUNT if b"queue_plain_emails" in text else Work.STATEMENT
        if kind in (b"Q", b"S") and not self._open:
            work, self._work = self._work, None
            return work
        return None


class Proxy:
    def __init__(self, postgres_port: int) -> None:
        self.traps = Traps[Cut]()
        self._postgres_port = postgres_port
        # The loop holds tasks weakly, and nothing else holds one whose client has been cut off.
        self._connections: list[asyncio.Task[None] | None] = []

    async def listen(self, port: int) -> asyncio.Server:
        return await asyncio.start_server(self._connect, "127.0.0.1", port)

    async def _connect(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        self._connections.append(asyncio.current_task())
        # uvloop raises RuntimeError for a write after the server has gone, and asyncio would log
        # each connection that is cancelled when the round ends.
        endings = OSError, RuntimeError, asyncio.CancelledError
        with contextlib.suppress(*endings), contextlib.closing(client):
            answers, server = await asyncio.open_connection("127.0.0.1", self._postgres_port)
            with contextlib.closing(server):
                answering = asyncio.create_task(_copy(answers, client))
                try:
                    await self._forward(requests, client, server)
                    # PostgreSQL runs what it has been sent, and only then finds the end.
                    server.write_eof()
                    await answering
                finally:
                    answering.cancel()

    async def _forward(
        self,
        requests: asyncio.StreamReader,
        client: asyncio.StreamWriter,
        server: asyncio.StreamWriter,
    ) -> None:
        transaction = Transaction()
        async for messages in _packets(requests):
            for index, message in enumerate(messages):
                if cut := self._cut_for(transaction.committed_by(message)):
                    client.transport.abort()
                    server.write(b"".join(messages[:index]))
                    if cut.moment is Moment.IN_FLIGHT:
                        await asyncio.sleep(_COMMIT_DELAY)
                    if cut.moment is not Moment.BEFORE:
                        server.write(message)
                    return
            server.write(b"".join(messages))

    def _cut_for(self, work: Work | None) -> Cut | None:
        return self.traps.spring(lambda cut: cut.work is work) if work else None


async def _packets(stream: asyncio.StreamReader) -> AsyncIterator[list[bytes]]:
    """The whole messages of each read. Only the first, the start-up, has no type byte."""
    pending, type_bytes = b"", 0
    while received := await stream.read(1 << 16):
        pending += received
        messages = []
        while len(pending) >= type_bytes + 4:
            size = type_bytes + int.from_bytes(pending[type_bytes : type_bytes + 4])
            if len(pending) < size:
                break
            messages.append(pending[:size])
            pending, type_bytes = pending[size:], 1
        yield messages


async def _copy(answers: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(client):
        while received := await answers.read(1 << 16):
            if not client.is_closing():
                client.write(received)
