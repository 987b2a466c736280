"""An admin who makes audited changes, and each brand's keys, which read whatever they can."""

import asyncio
import itertools
from collections.abc import Callable
from random import Random

from tests.harness.api import Json
from tests.harness.settings import ADMIN_KEY
from tests.simulation.caller import Caller, Request, Route, new_key
from tests.simulation.plan import BRANDS, DOMAIN, REDIRECT_URL, STORED_BRAND
from tests.simulation.workload.crowd import Crowd


class Staff:
    """It has a caller of its own, since a brand is shown less of a receipt than is stored."""

    def __init__(self, crowd: Crowd, caller: Caller, random: Random) -> None:
        self._crowd = crowd
        self._caller = caller
        self._random = random
        self._revisions = itertools.count(1)

    async def store_the_brand(self) -> None:
        values = {"product_name": STORED_BRAND, "footer": f"Revision {next(self._revisions)}"}
        request = Request(Route.PUT_BRAND, values, STORED_BRAND, bearer=ADMIN_KEY)
        while (await self._caller.send(request)).in_doubt:
            await asyncio.sleep(0.1)

    async def run(self, finished: Callable[[], bool]) -> None:
        secrets: list[str] = []
        for brand in BRANDS:
            for role in ("application", "support"):
                wanted = {"name": brand, "role": role, "brand": brand}
                while not (made := await self._as_admin(Route.CREATE_KEY, wanted)):
                    await asyncio.sleep(0.1)
                secrets.append(made["secret"])
        while not finished():
            await self._pry(self._random.choice(secrets))
            changes = (self._change_keys, self._change_blocks, self._resend, self.store_the_brand)
            await self._random.choice(changes)()
            await asyncio.sleep(0.1)

    async def _pry(self, secret: str) -> None:
        if not (mailbox := self._crowd.provider.mailbox[-40:]):
            return
        email = self._random.choice(mailbox)
        for route, fields in (
            (Route.RECEIPT, {}),
            (Route.SEARCH, {"query": f"{email.to} {email.receipt_id}"}),
            (Route.TIMELINE, {"email": email.to}),
            self._random.choice(((Route.DOMAIN, {"domain": DOMAIN}), (Route.STATS, {}))),
        ):
            await self._caller.send(Request(route, fields, email.receipt_id, bearer=secret))

    async def _change_keys(self) -> None:
        made = await self._as_admin(Route.CREATE_KEY, {"name": "passing", "role": "metrics"})
        if made and self._random.random() < 0.7:
            await self._as_admin(Route.REVOKE_KEY, {}, made["id"])

    async def _change_blocks(self) -> None:
        added = await self._as_admin(Route.SUPPRESS, {"email": self._new_address()})
        if added and self._random.random() < 0.7:
            await self._as_admin(Route.LIFT, {"reason": "Asked"}, added["id"])

    async def _resend(self) -> None:
        fields = {"flow": "invitation", "email": self._new_address(), "redirect_url": REDIRECT_URL}
        asked = await self._crowd.caller.send(Request(Route.ASK, fields, key=new_key(self._random)))
        if asked.status == 201:
            await self._as_admin(Route.RESEND_RECEIPT, {}, asked.body["receipt_id"])

    def _new_address(self) -> str:
        return f"staff-{next(self._crowd.serial_numbers)}@{DOMAIN}"

    async def _as_admin(self, route: Route, fields: Json, subject: str = "") -> Json | None:
        exchange = await self._caller.send(Request(route, fields, subject, bearer=ADMIN_KEY))
        return exchange.body if exchange.status == 201 else None
