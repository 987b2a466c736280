"""Software that sends through the relay, and tries again as a mail server would."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable

from tests.harness.waiting import PATIENCE
from tests.relay.installation import logged_in, submit
from tests.simulation.plan import DOMAIN, PRIVATE_WORD


class Submitter:
    def __init__(self, port: int) -> None:
        self.accepted: list[str] = []
        """Each message has an address of its own."""
        self._port = port

    async def run(self, finished: Callable[[], bool]) -> None:
        for number in itertools.takewhile(lambda _: not finished(), itertools.count()):
            address, deadline = f"relayed-{number}@{DOMAIN}", time.monotonic() + PATIENCE
            message = (
                f"Message-ID: <m{number}@example.com>\r\nSubject: Hi\r\n\r\n{PRIVATE_WORD}\r\n"
            )
            while not await asyncio.to_thread(self._submit, message, address):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the relay never took the message to {address}")
                await asyncio.sleep(0.1)
            self.accepted.append(address)
            await asyncio.sleep(0.2)

    def _submit(self, message: str, address: str) -> bool:
        with contextlib.suppress(OSError), logged_in(self._port) as client:
            return submit(client, message.encode(), address)[0] == 250
        return False
