"""An HTTP client that writes down every request and what came of it."""

import asyncio
import contextlib
import json
import time
import uuid
from dataclasses import dataclass, field
from enum import Enum
from random import Random

import aiohttp

from tests.harness.api import Json
from tests.harness.settings import API_KEY
from tests.harness.waiting import PATIENCE
from tests.simulation.plan import Plan


class Route(Enum):
    ASK = "POST /v1/auth-emails"
    RESEND = "POST /v1/email-verifications/resend"
    CONSUME = "POST /v1/email-verifications/consume"
    REDEEM = "POST /v1/tokens/redeem"
    INSPECT = "POST /v1/tokens/inspect"
    PRESS = "POST /confirm"
    OPEN = "GET /confirm"
    PEEK = "HEAD /confirm"
    PUT_USER = "PUT /v1/users/{}"
    REVOKE = "POST /v1/users/{}/revoke"
    REVOKE_EMAIL = "POST /v1/receipts/{}/revoke"
    REPORT = "POST /v1/feedback"
    RECEIPT = "GET /v1/receipts/{}"
    EVENTS = "GET /v1/events"
    CREATE_KEY = "POST /v1/keys"
    REVOKE_KEY = "DELETE /v1/keys/{}"
    PUT_BRAND = "PUT /v1/brands/{}"
    SUPPRESS = "POST /v1/suppressions"
    LIFT = "DELETE /v1/suppressions/{}"
    RESEND_RECEIPT = "POST /v1/receipts/{}/resend"
    SEARCH = "POST /v1/search"
    TIMELINE = "POST /v1/addresses/timeline"
    DOMAIN = "POST /v1/domains/lookup"
    STATS = "GET /v1/stats"


_PUBLIC = {Route.RESEND, Route.CONSUME, Route.PRESS, Route.OPEN, Route.PEEK}


@dataclass(frozen=True, eq=False)
class Request:
    route: Route
    fields: Json = field(default_factory=dict)
    subject: str = ""
    """The id in the path, or the receipt that a report is truly about."""
    key: str | None = None
    bearer: str = API_KEY


@dataclass(frozen=True)
class Exchange:
    request: Request
    started: float
    ended: float
    status: int | None = None
    """None when the connection broke."""
    headers: dict[str, str] = field(default_factory=dict)
    body: Json = field(default_factory=dict)

    @property
    def in_doubt(self) -> bool:
        """Whether the caller cannot know if the request took effect."""
        return self.status in (None, 503)

    @property
    def replayed(self) -> bool:
        return self.headers.get("idempotent-replayed") == "true"

    @property
    def request_id(self) -> str | None:
        return self.headers.get("x-request-id")

    def __str__(self) -> str:
        request = self.request
        asked = f"{request.route.value.format(request.subject)} {request.fields} key={request.key}"
        return f"{asked} -> {self.status} {self.body} (request {self.request_id})"


def new_key(random: Random) -> str:
    return str(uuid.UUID(int=random.getrandbits(128)))


class Caller:
    def __init__(self, session: aiohttp.ClientSession, urls: list[str], plan: Plan) -> None:
        self.history: list[Exchange] = []
        self._session = session
        self._urls = urls
        self._random = plan.random("caller")
        # Without faults there is no outage to wait out, only a safeguard that was removed.
        self._patience = PATIENCE if plan.faults else 5

    async def send(self, request: Request) -> Exchange:
        """Retry until there is an answer, if that is safe: with a key, or for a read."""
        safe = request.key is not None or request.route.value.startswith("GET")
        deadline = time.monotonic() + self._patience
        while (exchange := await self._send_once(request)).in_doubt:
            await asyncio.sleep(self._random.uniform(0.01, 0.2))
            if not safe or time.monotonic() > deadline:
                break
        return exchange

    async def _send_once(self, request: Request) -> Exchange:
        method, path = request.route.value.format(request.subject).split()
        headers = {} if request.route in _PUBLIC else {"Authorization": f"Bearer {request.bearer}"}
        if request.key:
            headers["Idempotency-Key"] = request.key
        is_read, is_form = method in ("GET", "HEAD"), request.route is Route.PRESS
        started = time.time()
        exchange = None
        with contextlib.suppress(aiohttp.ClientError, TimeoutError):
            async with self._session.request(
                method,
                self._random.choice(self._urls) + path,
                headers=headers,
                params=request.fields if is_read else None,
                data=request.fields if is_form else None,
                json=None if is_read or is_form else request.fields,
                allow_redirects=False,
            ) as response:
                content = await response.read()
                body = json.loads(content) if content and "json" in response.content_type else {}
                seen = {name.lower(): value for name, value in response.headers.items()}
                exchange = Exchange(request, started, time.time(), response.status, seen, body)
        exchange = exchange or Exchange(request, started, time.time())
        self.history.append(exchange)
        return exchange
