"""Holds an answer back while its emails are handed over, since a host may freeze once it has left.

The app puts this first in `MIDDLEWARE`, so it waits after the commit of `ATOMIC_REQUESTS`.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from asgiref.sync import iscoroutinefunction, sync_to_async
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils.decorators import sync_and_async_middleware

from ._backlog import in_background

_FLOOR = 1.0
_LONGEST_WAIT = 3.0


@dataclass
class _Hold:
    request: HttpRequest
    began: float = field(default_factory=time.monotonic)
    to_floor: bool = False
    awaited: list[threading.Event] = field(default_factory=list)

    def applies(self, response: HttpResponseBase) -> bool:
        # A flood that the site refuses must not occupy its workers.
        refused = response.status_code == HTTPStatus.TOO_MANY_REQUESTS
        return bool(self.awaited) or (self.to_floor and not refused)

    def wait(self) -> None:
        now = time.monotonic()
        if self.to_floor:
            # Never by how the email fares, which would tell that there is one. It may have started
            # only now, so half the time is left to it however slow the view was.
            floor = getattr(settings, "COUNTERFOIL_RESPONSE_FLOOR", _FLOOR)
            time.sleep(max(self.began + floor - now, floor / 2))
            return
        for done in self.awaited:
            done.wait(max(0, now + _LONGEST_WAIT - time.monotonic()))


_current: ContextVar[_Hold | None] = ContextVar("counterfoil_hold", default=None)


def hold_answer() -> None:
    """Makes this request take `COUNTERFOIL_RESPONSE_FLOOR`, whether or not it causes an email."""
    if hold := _current.get():
        hold.to_floor = in_background()


def answer_after(done: threading.Event, *, may_tell: bool) -> None:
    """`may_tell` says that a stranger could learn from the wait who has an account."""
    if hold := _current.get():
        user = getattr(hold.request, "user", None)
        if not may_tell or (not hold.to_floor and user and user.is_authenticated):
            hold.awaited.append(done)


@contextmanager
def _holding(request: HttpRequest) -> Iterator[_Hold]:
    token = _current.set(hold := _Hold(request))
    try:
        yield hold
    finally:
        _current.reset(token)


@sync_and_async_middleware
def hand_over_emails(get_response: Callable[[HttpRequest], Any]) -> Callable[[HttpRequest], Any]:
    def answer(request: HttpRequest) -> Any:
        with _holding(request) as hold:
            response = get_response(request)
        if hold.applies(response):
            hold.wait()
        return response

    async def answer_async(request: HttpRequest) -> Any:
        with _holding(request) as hold:
            response = await get_response(request)
        if hold.applies(response):
            # In the request's own thread, which its view has just left.
            await sync_to_async(hold.wait)()
        return response

    return answer_async if iscoroutinefunction(get_response) else answer
