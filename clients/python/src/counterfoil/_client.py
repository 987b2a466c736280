"""The two clients, which differ only in how they wait."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Iterator
from copy import copy
from typing import Any, Self, TypeVar
from uuid import UUID

import httpx

from ._calls import Call, Listing
from ._inbox import Inbox
from ._operations import Operations
from ._retries import Answer, Budget, Setback, judge, lost

T = TypeVar("T")

# Well inside the 60 seconds for which a granted redeem can be repeated.
DEADLINE = 20.0
# Counterfoil itself gives up on its database within five seconds.
TIMEOUT = 8.0
RETRIES = 4


class _Client(Operations, Inbox):
    def __init__(
        self, url: str, api_key: str | None, deadline: float, timeout: float, retries: int
    ) -> None:
        if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url):
            raise ValueError("url must be http or https, with no login, query or fragment")
        # Checked here because httpx would quote a malformed header in its error.
        if api_key is not None and not re.fullmatch(r"[!-~]+", api_key):
            raise ValueError("api_key must be visible ASCII, with no space or line break")
        if not (deadline > 0 and timeout > 0 and retries >= 0):
            raise ValueError("deadline and timeout must be positive, and retries not negative")
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._deadline, self._timeout, self._retries = deadline, timeout, retries

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._url!r})"

    def acting_for(self, actor: str) -> Self:
        """This client, naming a person in the audit trail. The two share their connections."""
        if not (actor.strip() and actor.isprintable()):
            raise ValueError("actor must be printable text on one line")
        other = copy(self)
        other._headers = self._headers | {"X-Actor": actor.strip()}
        return other

    def _budget(self, call: Call[Any]) -> Budget:
        return Budget(self._deadline + call.held_for, self._timeout + call.held_for, self._retries)

    def _request(self, call: Call[Any]) -> dict[str, Any]:
        headers, content = {**self._headers}, call.body
        if content is not None and not isinstance(content, bytes):
            headers["Content-Type"] = "application/json"
            content = _encode(content)
        return {
            "method": call.method,
            "url": self._url + call.path,
            "params": {name: value for name, value in call.query.items() if value is not None},
            "headers": httpx.Headers(headers | dict(call.headers), encoding="utf-8"),
            "content": content,
            "follow_redirects": False,
        }


def _encode(body: object) -> bytes:
    def as_text(value: object) -> str:
        if not isinstance(value, UUID):
            raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")
        return str(value)

    # Compact, since the limits on a body count bytes.
    text = json.dumps(
        body, default=as_text, ensure_ascii=False, allow_nan=False, separators=(",", ":")
    )
    # A lone surrogate becomes its JSON escape, which the API refuses by name.
    return text.encode(errors="backslashreplace")


class Counterfoil(_Client):
    """A client that any number of threads may share.

    A call makes up to `retries` further tries, each of at most `timeout` seconds, and ends by
    `deadline` seconds. Give `http` for a proxy or a private certificate authority; closing this
    client closes it too.
    """

    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        deadline: float = DEADLINE,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
        http: httpx.Client | None = None,
    ) -> None:
        super().__init__(url, api_key, deadline, timeout, retries)
        self._http = http or httpx.Client()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _run(self, call: Call[T]) -> T:
        request, budget = self._request(call), self._budget(call)
        while isinstance(outcome := self._try(request, budget), Setback):
            time.sleep(budget.pause_after(outcome))
        return call.read(outcome.body)

    def _try(self, request: dict[str, Any], budget: Budget) -> Answer | Setback:
        timeout = budget.next_timeout()
        ends, content = time.monotonic() + timeout, bytearray()
        try:
            with self._http.stream(**request, timeout=timeout) as response:
                # httpx times each read alone, so an answer that trickles in would never time out.
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > ends:
                        raise TimeoutError
        except (httpx.RequestError, TimeoutError) as error:
            return lost(error)
        return judge(response, bytes(content), budget.may_have_acted)

    def _walk(self, listing: Listing[T]) -> Iterator[T]:
        rest: Listing[T] | None = listing
        while rest:
            page = self._run(rest.call)
            yield from page[rest.items]
            rest = rest.after(page)


class AsyncCounterfoil(_Client):
    """`Counterfoil` for asyncio, with the same arguments and methods."""

    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        deadline: float = DEADLINE,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        super().__init__(url, api_key, deadline, timeout, retries)
        self._http = http or httpx.AsyncClient()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _run(self, call: Call[T]) -> T:
        request, budget = self._request(call), self._budget(call)
        while isinstance(outcome := await self._try(request, budget), Setback):
            await asyncio.sleep(budget.pause_after(outcome))
        return call.read(outcome.body)

    async def _try(self, request: dict[str, Any], budget: Budget) -> Answer | Setback:
        try:
            async with asyncio.timeout(budget.next_timeout()):
                response = await self._http.request(**request, timeout=None)
        except (httpx.RequestError, TimeoutError) as error:
            return lost(error)
        return judge(response, response.content, budget.may_have_acted)

    async def _walk(self, listing: Listing[T]) -> AsyncIterator[T]:
        rest: Listing[T] | None = listing
        while rest:
            page = await self._run(rest.call)
            for item in page[rest.items]:
                yield item
            rest = rest.after(page)
