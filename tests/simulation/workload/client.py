"""One client's operations, each of one request or of several at once."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from random import Random

from tests.harness.api import Json
from tests.simulation.caller import Exchange, Request, Route
from tests.simulation.workload.crowd import Crowd
from tests.simulation.workload.requests import Requests
from tests.simulation.world.provider import Email


class Client:
    def __init__(self, crowd: Crowd, random: Random) -> None:
        self._crowd = crowd
        self._random = random
        self._make = Requests(crowd, random)

    async def run(self, finished: Callable[[], bool]) -> None:
        weights: dict[Callable[[], Awaitable[object]], int] = {
            lambda: self._send(self._make.ask(self._make.user())): 32,
            lambda: self._send(self._make.resend(self._make.user())): 7,
            lambda: self._send(self._make.edit(self._make.user())): 6,
            lambda: self._send(self._make.revoke(self._make.user())): 2,
            self._use_email: 17,
            self._race_for_email: 14,
            self._guess_codes: 3,
            self._scan_email: 4,
            self._stampede: 5,
            self._repeat_later: 7,
            self._misuse_key: 3,
            lambda: self._send(self._make.ask_for_more(self._make.user())): 22,
            self._try_other_scope: 4,
            self._report: 8,
            self._revoke_email: 2,
        }
        while not finished():
            (operation,) = self._random.choices(list(weights), list(weights.values()))
            await operation()

    async def _use_email(self) -> None:
        if opened := await self._open_email():
            await self._send(self._make.present(*opened))

    async def _race_for_email(self) -> None:
        """Its link and its code, by several routes at once, perhaps against a change."""
        if opened := await self._open_email():
            requests = [self._make.present(*opened) for _ in range(self._random.randint(2, 4))]
            if self._make.chance(0.3):
                requests.append(self._make.disturbance(opened[1]["user_id"] or self._make.user()))
            await self._send(*requests)

    async def _guess_codes(self) -> None:
        if (opened := await self._open_email()) and (code := opened[0].code):
            email, receipt = opened
            guesses = [
                replace(email, token=None, code=f"{(int(code) + offset) % 10**6:06}")
                for offset in range(1, self._random.randint(2, 9))
            ]
            await self._send(*(self._make.present(guess, receipt) for guess in guesses))
            await self._send(self._make.present(email, receipt))

    async def _try_other_scope(self) -> None:
        """With the newest code that has a scope, since it is the likeliest to be live."""
        for email in reversed(self._crowd.provider.mailbox[-10:]):
            if email.code and (receipt := await self._receipt_of(email)) and "scope" in receipt:
                code_alone = replace(email, token=None)
                await self._send(self._make.present(code_alone, receipt | {"scope": "order:0"}))
                return

    async def _scan_email(self) -> None:
        if (opened := await self._open_email()) and (token := opened[0].token):
            link = {"token": token}
            about = {name: opened[1][name] for name in ("flow", "scope") if name in opened[1]}
            inspection = Request(Route.INSPECT, link | about)
            await self._send(Request(Route.PEEK, link), Request(Route.OPEN, link), inspection)

    async def _stampede(self) -> None:
        user = self._make.user()
        await self._send(*(self._make.disturbance(user) for _ in range(self._random.randint(2, 5))))

    async def _repeat_later(self) -> None:
        if recent := self._crowd.keyed[-200:]:
            await self._send(self._random.choice(recent))

    async def _misuse_key(self) -> None:
        if asks := [request for request in self._crowd.keyed[-50:] if request.route is Route.ASK]:
            await self._send(
                replace(self._make.ask(self._make.user()), key=self._random.choice(asks).key)
            )

    async def _report(self) -> None:
        if arrived := [each for each in self._crowd.provider.handovers[-60:] if each.arrived]:
            await self._send(self._make.report(self._random.choice(arrived)))

    async def _revoke_email(self) -> None:
        if opened := await self._open_email():
            revocation = Request(Route.REVOKE_EMAIL, subject=opened[0].receipt_id)
            await self._send(revocation, self._make.present(*opened))

    async def _open_email(self) -> tuple[Email, Json] | None:
        """The next unread email, or else a recent one again, with its receipt."""
        crowd, mailbox = self._crowd, self._crowd.provider.mailbox
        if crowd.emails_opened < len(mailbox):
            email = mailbox[crowd.emails_opened]
            crowd.emails_opened += 1
        elif mailbox and self._make.chance(0.4):
            email = self._random.choice(mailbox[-60:])
        else:
            await asyncio.sleep(0.02)
            return None
        receipt = await self._receipt_of(email)
        return (email, receipt) if receipt else None

    async def _receipt_of(self, email: Email) -> Json | None:
        found = await self._crowd.caller.send(Request(Route.RECEIPT, subject=email.receipt_id))
        return found.body if found.status == 200 and found.body["token"] else None

    async def _send(self, *requests: Request) -> None:
        """All at once. A request with a key is sometimes sent twice or thrice at once, too."""
        copies = [
            request
            for request in requests
            for _ in range(
                self._random.randint(2, 3) if request.key and self._make.chance(0.2) else 1
            )
        ]
        for exchange in await asyncio.gather(*map(self._crowd.caller.send, copies)):
            self._learn_from(exchange)
        self._crowd.keyed += [request for request in requests if request.key]
        self._crowd.operations += 1

    def _learn_from(self, exchange: Exchange) -> None:
        body = exchange.body
        about_a_new_address = exchange.request.fields.get("new_email") is not None
        if body.get("user_id") and "email" in body and not about_a_new_address:
            self._crowd.addresses[body["user_id"]] = body["email"]
