"""Work that is done in threads, and is tried again while Counterfoil is unavailable."""

import heapq
import logging
import os
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from django.conf import settings
from django.db import connections, transaction

from counterfoil import CounterfoilError, RateLimitedError, UnavailableError

logger = logging.getLogger("counterfoil")

PATIENCE = 300.0
# A spent `IP_LIMIT` is no outage, and a flood must not be kept until the limit lets it through.
_PATIENCE_WITH_A_LIMIT = 20.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0
_LONGEST_WAIT_FOR_ROOM = 10.0


@dataclass(repr=False)
class Job:
    # One person's jobs keep their order. If a request overtook a later one, the stale token's
    # email would replace the working one, or an email would outlive its erasure.
    person: str
    attempt: Callable[[], object]
    give_up: Callable[[Exception], object]
    lifetime: float = float("inf")
    asked_at: float = field(default_factory=time.monotonic)
    backoff: float = _FIRST_PAUSE
    done: threading.Event = field(default_factory=threading.Event)

    def run(self, *, last: bool = False) -> float | None:
        """Makes one try. Returns the seconds until the next, or None if there will be none."""
        try:
            if time.monotonic() - self.asked_at > self.lifetime:
                raise UnavailableError("it expired before Counterfoil could take it")
            self.attempt()
        except Exception as error:
            if not last and (pause := self._pause_after(error)):
                return pause
            self.give_up(error)
        self.done.set()
        return None

    def _pause_after(self, error: Exception) -> float | None:
        if not isinstance(error, UnavailableError | RateLimitedError):
            return None
        pause, patience = self.backoff * random.uniform(0.5, 1), PATIENCE
        if isinstance(error, RateLimitedError):
            pause = max(pause, error.retry_after or 0)
            # A gateway's throttling has no code.
            patience = _PATIENCE_WITH_A_LIMIT if error.code else patience
        if time.monotonic() + pause - self.asked_at > min(patience, self.lifetime):
            return None
        self.backoff = min(self.backoff * 2, _LONGEST_PAUSE)
        return pause


class Backlog:
    """Its threads end when it is empty, and Python waits for them before it exits."""

    def __init__(self, most_jobs: int = 10_000, most_threads: int = 8) -> None:
        self._room, self._spare_threads = most_jobs, most_threads
        self._queues: dict[str, deque[Job]] = {}
        # A heap of the people whose first job is not running, by when it may.
        self._due: list[tuple[float, str]] = []
        self._changed = threading.Condition()
        self._failing = False

    def add(self, job: Job) -> None:
        with self._changed:
            # A bulk job is slowed to Counterfoil's pace, but nobody waits for an outage to end.
            self._changed.wait_for(lambda: self._room or self._failing, _LONGEST_WAIT_FOR_ROOM)
            if self._room:
                self._enqueue(job)
                return
        job.give_up(UnavailableError("too many others are waiting"))
        job.done.set()

    def _enqueue(self, job: Job) -> None:
        if self._spare_threads:
            threading.Thread(target=self._work, name="counterfoil", daemon=False).start()
            self._spare_threads -= 1
        self._room -= 1
        if job.person not in self._queues:
            self._schedule(job.person, 0)
        self._queues.setdefault(job.person, deque()).append(job)

    def _schedule(self, person: str, pause: float) -> None:
        heapq.heappush(self._due, (time.monotonic() + pause, person))
        self._changed.notify_all()

    def _work(self) -> None:
        while job := self._take():
            pause = None
            try:
                pause = job.run()
                # A signal's receiver may have opened one, and no request will end here to close it.
                connections.close_all()
            except Exception as error:
                logger.error("Work for an email failed with %s", describe(error))
            self._put_back(job, pause)

    def _take(self) -> Job | None:
        with self._changed:
            while self._due:
                if (early := self._due[0][0] - time.monotonic()) <= 0:
                    return self._queues[heapq.heappop(self._due)[1]][0]
                self._changed.wait(early)
            self._spare_threads += 1
            return None

    def _put_back(self, job: Job, pause: float | None) -> None:
        with self._changed:
            if pause and not self._failing:
                logger.warning("Counterfoil did not take a request, which will be tried again")
            self._failing, queue = pause is not None, self._queues[job.person]
            if pause is None:
                queue.popleft()
                self._room += 1
            if queue:
                self._schedule(job.person, pause or 0)
            else:
                del self._queues[job.person]
                self._changed.notify_all()


def in_background() -> bool:
    return getattr(settings, "COUNTERFOIL_BACKGROUND", True)


def after_commit(job: Job, then: Callable[[], object] = lambda: None, to: str = "service") -> None:
    """Starts a job, unless the transaction that made its token is rolled back."""

    def start() -> None:
        if in_background():
            _backlog(to, os.getpid()).add(job)
            then()
        else:
            job.run(last=True)

    transaction.on_commit(start)


@cache
def _backlog(to: str, process: int) -> Backlog:
    """Threads do not survive a fork, and a slow mail server must not hold up Counterfoil's."""
    return Backlog()


def describe(error: Exception) -> str:
    """The message of another's error may quote the address."""
    return str(error) if isinstance(error, CounterfoilError) else type(error).__name__
