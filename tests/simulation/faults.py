"""The faults, and when each strikes."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import product
from typing import Literal

from tests.harness.waiting import PATIENCE
from tests.simulation.world.deployment import Deployment
from tests.simulation.world.provider import Conduct
from tests.simulation.world.proxy import Cut, Moment, Work
from tests.simulation.world.sqs import Mishap

Fault = Callable[[], Awaitable[None]]
_OUTAGE = 1.0


class Saboteur:
    def __init__(self, deployment: Deployment) -> None:
        self.struck = Counter[str]()
        self._deployment = deployment
        self._random = deployment.plan.random("faults")
        self._outage = asyncio.Lock()

    def faults(self) -> dict[str, Fault]:
        world = self._deployment
        faults: dict[str, Fault] = {
            "PostgreSQL restarts": partial(self._restart_postgres, "fast"),
            "PostgreSQL crashes": partial(self._restart_postgres, "immediate"),
            "SIGKILL at any moment": self._kill_any,
            "both transports fail in turn": self._fail_in_turn,
        }
        for work, moment in product(Work, Moment):
            cut = partial(world.proxy.traps.lay, Cut(work, moment))
            faults[f"{work.value} is cut {moment.value}"] = cut
        # SES accepts mail for any recipient, and reports a bounce later.
        absent = {Conduct.ACCEPT, Conduct.REFUSE_RECIPIENT if world.plan.on_lambda else None}
        for conduct in Conduct:
            if conduct not in absent:
                faults[conduct.value] = partial(world.provider.traps.lay, conduct)
        if world.plan.on_lambda:
            faults |= {mishap.value: partial(world.queue.traps.lay, mishap) for mishap in Mishap}
        return faults

    async def run(self, reached: Callable[[int], Awaitable[None]]) -> None:
        """Spread the faults over the operations. Every kind is dealt before any is repeated."""
        plan, faults = self._deployment.plan, self.faults()
        deck: list[str] = []
        async with asyncio.TaskGroup() as striking:
            for number in range(plan.faults):
                await reached(plan.operations * (number + 1) // (plan.faults + 1))
                deck = deck or self._random.sample(list(faults), len(faults))
                name = deck.pop()
                striking.create_task(self._strike(name, faults[name]))

    async def _strike(self, name: str, fault: Fault) -> None:
        try:
            await asyncio.wait_for(fault(), 2 * PATIENCE)
        except TimeoutError:
            raise TimeoutError(f"nothing came along for this fault: {name}") from None
        self.struck[name] += 1

    async def _restart_postgres(self, mode: Literal["fast", "immediate"]) -> None:
        async with self._deployment.postgres_is_busy:
            await asyncio.to_thread(self._deployment.postgres.restart, mode)

    async def _fail_in_turn(self) -> None:
        async with self._outage:
            for front in self._deployment.fronts:
                front.down = True
                await asyncio.sleep(_OUTAGE)
                front.down = False

    async def _kill_any(self) -> None:
        self._random.choice(list(self._deployment.nodes.values())).kill_and_replace()
