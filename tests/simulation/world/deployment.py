"""Counterfoil's processes, wired to the proxy, the provider and the queue."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from pathlib import Path

import psycopg
from aiohttp import web

from tests.harness.binaries import binary
from tests.harness.command import start_relay, start_serve
from tests.harness.environment import aws_environment
from tests.harness.ports import free_port
from tests.harness.postgres import Postgres
from tests.harness.process import Process
from tests.harness.settings import ADMIN_KEY, environment, settings
from tests.simulation.plan import (
    BRANDS,
    REDIRECT_URL,
    RESPONSE_FLOOR,
    SEND_TIMEOUT,
    STORED_BRAND,
    Plan,
)
from tests.simulation.world.function import Function
from tests.simulation.world.http_api import HttpFront
from tests.simulation.world.node import Node
from tests.simulation.world.provider import Provider
from tests.simulation.world.proxy import Proxy
from tests.simulation.world.ses import SesFront
from tests.simulation.world.smtp import SmtpFront
from tests.simulation.world.sqs import Queue
from tests.upgrade.released import released_program

DATABASE = "simulation"
SERVERS = ("serve-1", "serve-2")

_POLICY = {
    "ALLOWED_REDIRECTS": REDIRECT_URL,
    # Counted, so that the counters' statements are there to be cut, but never reached.
    "IP_LIMIT": "1000000/1m",
    "ACCOUNT_LIMIT": "1000000/1h",
    # Two flows queue every email, and two meet a cooldown or a limit.
    "EMAIL_VERIFICATION_COOLDOWN": "0s",
    "EMAIL_VERIFICATION_LIMIT": "off",
    "EMAIL_CHANGE_COOLDOWN": "0s",
    "EMAIL_CHANGE_LIMIT": "off",
    "MAGIC_LINK_COOLDOWN": "1s",
    "PASSWORD_RESET_COOLDOWN": "0s",
    "PASSWORD_RESET_LIMIT": "3/1h",
    "RESPONSE_FLOOR": f"{RESPONSE_FLOOR * 1000:.0f}ms",
    "SEND_TIMEOUT": f"{SEND_TIMEOUT * 1000:.0f}ms",
    "SEND_RATE": "2000/1s",
    "LOG_LEVEL": "debug",
    # Every kill and restart makes new backends, and each plans the SQL functions afresh.
    "DATABASE_POOL_SIZE": "6",
}


class Deployment(contextlib.AsyncExitStack):
    """Two `serve` processes. On Lambda they only answer, and a poller and three senders deliver."""

    def __init__(self, plan: Plan, postgres: Postgres, logs: Path) -> None:
        super().__init__()
        self.plan = plan
        self.postgres = postgres
        self.logs = logs
        self.nodes: dict[str, Node] = {}
        self.postgres_is_busy = asyncio.Lock()
        self.proxy = Proxy(postgres.port)
        self.provider = Provider(lambda name: self.nodes[name].kill_and_replace())
        first = SesFront(self.provider) if plan.on_lambda else SmtpFront(self.provider)
        second = SmtpFront(self.provider) if plan.upgrades else HttpFront(self.provider)
        self.fronts = (first, second)
        self.submission_port = free_port()
        self.queue = Queue()
        self._proxy_port = free_port()
        self._listens_at = {name: f"127.0.0.1:{free_port()}" for name in SERVERS}
        self.urls = [f"http://{address}" for address in self._listens_at.values()]
        self._templates = logs / "templates"

    async def start(self) -> list[Coroutine[None, None, None]]:
        """Returns the loops that stand in for AWS, for the caller to run."""
        self.callback((await self.proxy.listen(self._proxy_port)).close)
        self._templates.mkdir()
        declared = (name for name in BRANDS if self.plan.upgrades or name != STORED_BRAND)
        brands = (f'[brands.{name}]\nproduct_name = "{name}"\n' for name in declared)
        (self._templates / "counterfoil.toml").write_text("".join(brands))
        for front in self.fronts:
            if isinstance(front, SmtpFront):
                self.callback((await front.listen()).close)
            elif isinstance(front, HttpFront):
                await self._listen([web.post("/email", front.send_email)], front.port)
        program = released_program() if self.plan.upgrades else None
        for name in SERVERS:
            self._add(name, Node(self._server(name, program)))
        if not self.plan.upgrades:
            own = {"PUBLIC_URL": self.urls[0], "RELAY_LISTEN": f"127.0.0.1:{self.submission_port}"}
            log = self.logs / "relay.log"
            self._add("relay", Node(partial(start_relay, own, log, self.plan.profile)))
        first = self.fronts[0]
        return await self._start_functions(first) if isinstance(first, SesFront) else []

    def upgrade(self, name: str) -> None:
        self.nodes[name].launch = self._server(name, None)
        self.nodes[name].kill_and_replace()

    def _server(self, name: str, program: Path | None) -> Callable[[], Process]:
        return partial(
            start_serve,
            self._settings(name, LISTEN=self._listens_at[name]),
            self.logs / f"{name}.log",
            role="api" if self.plan.on_lambda else "all",
            profile=self.plan.profile,
            program=program,
        )

    async def _start_functions(self, ses: SesFront) -> list[Coroutine[None, None, None]]:
        aws_port = free_port()
        aws = [
            web.post("/", self.queue.send_message_batch),
            web.post("/v2/email/outbound-emails", ses.send_email),
        ]
        await self._listen(aws, aws_port)
        endpoint = f"http://127.0.0.1:{aws_port}"
        poller = await self._function("outbox-poller", "poller", endpoint)
        senders = [await self._function("sender", f"sender-{n}", endpoint) for n in (1, 2, 3)]
        return [_schedule(poller), self._age_pushes(), *map(self.queue.feed, senders)]

    async def _function(self, program: str, name: str, endpoint: str) -> Function:
        queue_url = f"{endpoint}/000000000000/delivery"
        chosen = self._settings(name, QUEUE_URL=queue_url)
        env = environment(chosen, aws_environment(endpoint))
        port = free_port()
        function = Function(
            binary(program, self.plan.profile), self.logs / f"{name}.log", env, port
        )
        await self._listen(function.runtime_api, port)
        self._add(name, function)
        return function

    async def _age_pushes(self) -> None:
        """The poller waits two minutes before it pushes a row again. Make that two seconds."""
        while True:
            await asyncio.sleep(1)
            with contextlib.suppress(psycopg.OperationalError):
                url = self.postgres.url(DATABASE)
                async with await psycopg.AsyncConnection.connect(url) as connection:
                    await connection.execute("""
                        UPDATE counterfoil.outbox SET pushed_at = pushed_at - interval '1 minute'
                        WHERE receipt_id IN (
                            SELECT receipt_id FROM counterfoil.outbox
                            WHERE pushed_at IS NOT NULL AND state IN ('pending', 'sending')
                            FOR NO KEY UPDATE SKIP LOCKED)""")

    def _settings(self, name: str, **more: str) -> dict[str, str]:
        first, second = (front.url for front in self.fronts)
        more["TRANSPORTS"] = f"{first},{second}?name=second"
        if not self.plan.upgrades:
            more["TRANSPORTS"] += "&provider=postmark"
            more["ADMIN_KEYS"] = ADMIN_KEY
        more["TEMPLATES_DIR"] = str(self._templates)
        url = f"postgres://postgres@127.0.0.1:{self._proxy_port}/{DATABASE}?sslmode=disable"
        return settings(url, MAIL_FROM=f"{name}@example.com", **_POLICY, **more)

    def _add(self, name: str, node: Node) -> None:
        node.start()
        self.callback(node.stop)
        self.nodes[name] = node

    async def _listen(self, routes: Iterable[web.RouteDef], port: int) -> None:
        application = web.Application()
        application.add_routes(routes)
        runner = web.AppRunner(
            application, access_log=None, shutdown_timeout=0.01, handler_cancellation=True
        )
        await runner.setup()
        self.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", port).start()


async def _schedule(poller: Function) -> None:
    while True:
        await poller.invoke({})
        await asyncio.sleep(0.2)
