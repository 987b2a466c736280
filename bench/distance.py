"""A TCP proxy that puts PostgreSQL a millisecond away, as RDS in another zone would be."""

import queue
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Process
from statistics import median

import psycopg

from bench.database import Database
from bench.lab import Lab

# Each way. Waking the proxy's threads makes up the rest of the millisecond.
_DELAY = 0.0003


@contextmanager
def distant_port(lab: Lab) -> Iterator[int]:
    class Proxy(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", lab.postgres.port)) as server:
                threading.Thread(target=_carry, args=(server, self.request)).start()
                _carry(self.request, server)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as listener:
        # In a process of its own, so that it does not wait for the interpreter's lock.
        proxy = Process(target=listener.serve_forever)
        proxy.start()
        try:
            yield listener.server_address[1]
        finally:
            proxy.kill()


def distant_url(lab: Lab, database: Database, port: int) -> str:
    return lab.postgres.url(database.name).replace(f":{lab.postgres.port}/", f":{port}/")


def round_trip_ms(port: int) -> float:
    with psycopg.connect(Database("postgres", port).url, autocommit=True) as connection:
        times = []
        for _ in range(101):
            started = time.monotonic()
            connection.execute("")
            times.append((time.monotonic() - started) * 1000)
    return median(times)


def _carry(source: socket.socket, target: socket.socket) -> None:
    """Reading goes on during the delay, so packets that leave together arrive together."""
    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        with suppress(OSError):
            while (packet := on_the_way.get())[1]:
                time.sleep(max(0, packet[0] - time.monotonic()))
                target.sendall(packet[1])
            target.shutdown(socket.SHUT_WR)

    writer = threading.Thread(target=deliver)
    writer.start()
    with suppress(OSError):
        while data := source.recv(65536):
            on_the_way.put((time.monotonic() + _DELAY, data))
    on_the_way.put((0, b""))
    writer.join()
