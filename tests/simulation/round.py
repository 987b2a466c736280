"""One round: a fresh database and deployment, clients and faults together, then calm."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import uvloop

from tests.harness.api import Json
from tests.harness.command import migrate
from tests.harness.postgres import Postgres
from tests.harness.waiting import PATIENCE
from tests.simulation import database
from tests.simulation.caller import Caller, Request, Route
from tests.simulation.checker import Violation, check
from tests.simulation.checker.evidence import Evidence
from tests.simulation.faults import Saboteur
from tests.simulation.mutations import Safeguard
from tests.simulation.plan import Plan
from tests.simulation.workload.client import Client
from tests.simulation.workload.crowd import Crowd
from tests.simulation.workload.staff import Staff
from tests.simulation.workload.submitter import Submitter
from tests.simulation.world.deployment import DATABASE, SERVERS, Deployment
from tests.upgrade.released import released_program

_CLIENTS = 12


# asyncio makes the repr of its result as it ends, which would take seconds.
@dataclass(frozen=True, repr=False)
class Outcome:
    plan: Plan
    operations: int
    faults: Counter[str]
    evidence: Evidence
    violations: list[Violation]

    def failure_report(self) -> str:
        counts = Counter(violation.check for violation in self.violations)
        examples = {violation.check: violation for violation in reversed(self.violations)}
        lines = [f"{counts[name]} like this: {example}" for name, example in examples.items()]
        return "\n".join([*lines, _how_to_repeat(self.plan)])


def run_round(plan: Plan, logs: Path, without: Sequence[Safeguard] = ()) -> Outcome:
    try:
        with Postgres() as postgres:
            url = postgres.create_database(DATABASE)
            migrate(url, plan.profile, released_program() if plan.upgrades else None)
            for safeguard in without:
                safeguard.remove_from(url)
            return uvloop.run(_simulate(Deployment(plan, postgres, logs)))
    except Exception as error:
        error.add_note(_how_to_repeat(plan))
        raise


def _how_to_repeat(plan: Plan) -> str:
    return f"Seed {plan.seed} failed. To run it again: {plan.command()}"


async def _simulate(world: Deployment) -> Outcome:
    plan, url = world.plan, world.postgres.url(DATABASE)
    session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(PATIENCE))
    async with world, session, asyncio.TaskGroup() as tasks:
        aws = [tasks.create_task(loop) for loop in await world.start()]
        caller = Caller(session, world.urls, plan)
        crowd = Crowd(plan, caller, world.provider)
        saboteur = Saboteur(world)
        upgrade = tasks.create_task(_upgrade(world, crowd))
        calm = asyncio.Event()
        reader = tasks.create_task(_follow_feed(caller, calm.is_set))
        faults = tasks.create_task(saboteur.run(crowd.reached))

        def finished() -> bool:
            return faults.done() and upgrade.done() and crowd.operations >= plan.operations

        clients = [Client(crowd, plan.random(f"client {n}")) for n in range(_CLIENTS)]
        office = Caller(session, world.urls, plan)
        staff = Staff(crowd, office, plan.random("staff"))
        submitter = Submitter(world.submission_port)
        everybody: list[Client | Staff | Submitter] = [*clients]
        if not plan.upgrades:
            await staff.store_the_brand()
            everybody += [staff, submitter]
        await asyncio.gather(*(each.run(finished) for each in everybody))
        await _drain_outbox(url)
        for node in world.nodes.values():
            node.require_running()
        for loop in aws:
            loop.cancel()
        calm.set()
        await reader
    evidence = Evidence(
        caller.history,
        world.provider.handovers,
        world.provider.unknown_recipients,
        world.queue.bodies,
        {node.process.log.name: node.process.log.read_text() for node in world.nodes.values()},
        database.read_tables(url),
        upgrade.result(),
        office.history,
        submitter.accepted,
    )
    return Outcome(plan, crowd.operations, saboteur.struck, evidence, check(evidence))


async def _upgrade(world: Deployment, crowd: Crowd) -> float:
    """As the manual says: migrate, and replace one process after another. Returns when it ended."""
    if not world.plan.upgrades:
        return 0
    tenth = world.plan.operations // 10
    await crowd.reached(2 * tenth)
    async with world.postgres_is_busy:
        await asyncio.to_thread(migrate, world.postgres.url(DATABASE), world.plan.profile)
    for step, name in enumerate(SERVERS, 3):
        await crowd.reached(step * tenth)
        world.upgrade(name)
    upgraded_at = time.time()
    # However long the migration took, the new binary gets its share of the work.
    await crowd.reached(crowd.operations + 5 * tenth)
    return upgraded_at


async def _drain_outbox(url: str) -> None:
    """What is still unfinished at the deadline is for the checker to report."""
    deadline = time.monotonic() + 2 * PATIENCE
    while time.monotonic() < deadline:
        if not await asyncio.to_thread(database.unfinished_deliveries, url):
            return
        await asyncio.sleep(0.2)


async def _follow_feed(caller: Caller, is_calm: Callable[[], bool]) -> None:
    query: Json = {"limit": 1000}
    while True:
        last_page = is_calm()
        page = await caller.send(Request(Route.EVENTS, query))
        if page.status != 200:
            raise RuntimeError(f"the feed cannot be read: {page}")
        query = query | {"after": page.body["next_cursor"]}
        if last_page and not page.body["events"]:
            return
        await asyncio.sleep(0.2)
