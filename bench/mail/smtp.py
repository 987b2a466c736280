"""An SMTP server that notes when each receipt's email arrived, and misbehaves for two domains."""

import asyncio
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import cast

HANGING_DOMAIN = "hangs.example.com"
GREYLISTING_DOMAIN = "greylists.example.com"

_RECEIPT_ID = re.compile(rb"^X-Receipt-Id: *(\S+)", re.IGNORECASE | re.MULTILINE)
_REPLIES = {b"DATA": b"354 go on\r\n", b"QUIT": b"221 bye\r\n"}


@dataclass
class Sink:
    url: str = ""
    most_connections: int | None = None
    """Any further one is greeted with 421."""
    seconds_per_email: float = 0
    connections: int = 0
    connections_refused: int = 0
    receipt_ids: list[str] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)

    def arrival_of(self, receipt_id: str) -> float | None:
        if receipt_id not in self.receipt_ids:
            return None
        return self.arrivals[self.receipt_ids.index(receipt_id)]


class _Conversation(asyncio.Protocol):
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._buffer = b""
        self._in_message = False
        self._admitted = sink.most_connections is None or sink.connections < sink.most_connections
        sink.connections += self._admitted
        sink.connections_refused += not self._admitted

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._admitted:
            self._transport.write(b"220 sink\r\n")
        else:
            self._transport.write(b"421 4.7.0 too many connections\r\n")
            self._transport.close()

    def connection_lost(self, _: Exception | None) -> None:
        self._sink.connections -= self._admitted

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while (end := b"\r\n.\r\n" if self._in_message else b"\r\n") in self._buffer:
            unit, _, self._buffer = self._buffer.partition(end)
            if self._in_message:
                self._take(unit)
            else:
                self._answer(unit)

    def _answer(self, command: bytes) -> None:
        verb = command[:4].upper()
        self._in_message = verb == b"DATA"
        if GREYLISTING_DOMAIN.encode() in command:
            self._transport.write(b"451 4.7.1 greylisted, try again later\r\n")
        elif HANGING_DOMAIN.encode() not in command:
            self._transport.write(_REPLIES.get(verb, b"250 ok\r\n"))

    def _take(self, message: bytes) -> None:
        self._in_message = False
        found = _RECEIPT_ID.search(message)
        self._sink.arrivals.append(time.monotonic())
        self._sink.receipt_ids.append(found[1].decode() if found else "")
        if delay := self._sink.seconds_per_email:
            asyncio.get_running_loop().call_later(delay, self._transport.write, b"250 ok\r\n")
        else:
            self._transport.write(b"250 ok\r\n")


@contextmanager
def smtp_sink(most_connections: int | None = None, seconds_per_email: float = 0) -> Iterator[Sink]:
    sink = Sink(most_connections=most_connections, seconds_per_email=seconds_per_email)
    loop = asyncio.new_event_loop()
    listening = loop.create_server(lambda: _Conversation(sink), "127.0.0.1", 0)
    server = loop.run_until_complete(listening)
    sink.url = f"smtp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield sink
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        loop.close()
