"""What the clients share."""

import asyncio
import itertools

from tests.simulation.caller import Caller, Request
from tests.simulation.plan import Plan
from tests.simulation.world.provider import Provider


class Crowd:
    def __init__(self, plan: Plan, caller: Caller, provider: Provider) -> None:
        self.plan = plan
        self.caller = caller
        self.provider = provider
        self.operations = 0
        self.emails_opened = 0
        self.addresses: dict[str, str] = {}
        """Each user's address, as last seen in an answer. It may be out of date."""
        self.keyed: list[Request] = []
        self.serial_numbers = itertools.count()

    async def reached(self, operations: int) -> None:
        while self.operations < operations:
            await asyncio.sleep(0.01)
