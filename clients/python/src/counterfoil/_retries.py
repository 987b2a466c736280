"""What an answer means, and whether to try again. Nothing here sends or sleeps."""

import json
import random
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from ._errors import CounterfoilError, NotFoundError, UnavailableError, refusal

_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 4.0


@dataclass(frozen=True)
class Answer:
    body: Any


@dataclass(frozen=True)
class Setback:
    """A try that another may improve on. `error` is raised if none follows."""

    error: CounterfoilError
    retry_after: float | None = None


def lost(cause: Exception) -> Setback:
    # Only the name: httpx's own errors carry the request.
    return Setback(UnavailableError(f"Counterfoil did not answer: {type(cause).__name__}"))


def judge(response: httpx.Response, content: bytes, may_have_acted: bool) -> Answer | Setback:
    """Raises a refusal that no retry would change."""
    status, body = response.status_code, None
    with suppress(ValueError):
        body = json.loads(content)
    if status == httpx.codes.NO_CONTENT or (response.is_success and isinstance(body, dict)):
        return Answer(body)
    retry_after = _seconds(response.headers.get("Retry-After", ""))
    error = refusal(status, body, retry_after)
    if status == httpx.codes.TOO_MANY_REQUESTS:
        return Setback(error, retry_after)
    if response.is_success or response.is_server_error or status == httpx.codes.REQUEST_TIMEOUT:
        return Setback(UnavailableError(f"Counterfoil is unavailable: {error}"), retry_after)
    if may_have_acted and response.request.method == "DELETE" and isinstance(error, NotFoundError):
        # It was removed by the try whose answer was lost.
        return Answer(None)
    raise error


def _seconds(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after)
    # Counterfoil sends seconds, but a proxy may send a date.
    with suppress(ValueError, TypeError, OverflowError):
        return max(0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    return None


class Budget:
    """The time and the retries that one call has left."""

    def __init__(self, deadline: float, timeout: float, retries: int) -> None:
        self._ends = time.monotonic() + deadline
        self._timeout = timeout
        self._retries = retries
        self._backoff = _FIRST_PAUSE
        self.may_have_acted = False

    def next_timeout(self) -> float:
        # A sleep may overrun the deadline, and a socket takes zero to mean non-blocking.
        return max(0.001, min(self._timeout, self._ends - time.monotonic()))

    def pause_after(self, setback: Setback) -> float:
        """Seconds until the next try. Raises the setback's error if there can be none."""
        pause = max(setback.retry_after or 0, self._backoff * random.uniform(0.5, 1))
        if self._retries == 0 or time.monotonic() + pause >= self._ends:
            raise setback.error
        self.may_have_acted |= isinstance(setback.error, UnavailableError)
        self._retries -= 1
        self._backoff = min(self._backoff * 2, _LONGEST_PAUSE)
        return pause
