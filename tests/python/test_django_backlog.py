"""The queue in which the Django app keeps emails through an outage."""

import time
from dataclasses import dataclass, field

import pytest
from django.conf import settings

from counterfoil import ApiError, RateLimitedError, UnavailableError
from counterfoil.django._backlog import Backlog, Job
from tests.harness.waiting import PATIENCE

DOWN = UnavailableError("down")


@pytest.fixture(autouse=True)
def django_settings() -> None:
    if not settings.configured:
        settings.configure()


@dataclass
class Service:
    """Fails for each name in `failing`."""

    failing: dict[str, Exception]
    taken: list[str] = field(default_factory=list)
    given_up: list[str] = field(default_factory=list)

    def job(self, person: str, name: str, age: float = 0, lifetime: float = 3600) -> Job:
        def attempt() -> None:
            if error := self.failing.get(name):
                raise error
            self.taken.append(name)

        asked_at = time.monotonic() - age
        return Job(person, attempt, lambda _: self.given_up.append(name), lifetime, asked_at)


@pytest.mark.parametrize(
    ("error", "age", "lifetime", "goes_on"),
    [
        (DOWN, 290, 3600, True),
        (DOWN, 300, 3600, False),
        (DOWN, 170, 180, True),
        (DOWN, 180, 180, False),
        (RateLimitedError(429, {}), 290, 3600, True),
        (RateLimitedError(429, {"code": "rate_limited"}, 1), 0, 3600, True),
        (RateLimitedError(429, {"code": "rate_limited"}, 30), 0, 3600, False),
        (ApiError(400, {}), 0, 3600, False),
    ],
)
def test_tries_go_on_for_five_minutes_or_the_lifetime(
    error: Exception, age: float, lifetime: float, goes_on: bool
) -> None:
    service = Service({"reset": error})
    pause = service.job("ada", "reset", age, lifetime).run()
    assert (pause is not None, service.given_up) == (goes_on, [] if goes_on else ["reset"])


def test_after_a_long_freeze_only_what_has_expired_is_dropped() -> None:
    service = Service({})
    service.job("ada", "link", age=1000).run()
    service.job("ada", "code", age=1000, lifetime=180).run()
    assert (service.taken, service.given_up) == (["link"], ["code"])


def test_one_persons_jobs_keep_their_order_and_hold_up_nobody_else() -> None:
    service, backlog = Service({"first": DOWN}), Backlog(most_threads=1)
    jobs = [service.job("ada", "first"), service.job("ada", "second"), service.job("bo", "other")]
    for job in jobs:
        backlog.add(job)
    assert jobs[2].done.wait(PATIENCE)
    service.failing.clear()
    assert jobs[1].done.wait(PATIENCE)
    assert service.taken == ["other", "first", "second"]


def test_a_full_backlog_refuses_in_an_outage_and_otherwise_makes_room() -> None:
    service, backlog = Service({"kept": DOWN}), Backlog(most_jobs=2)
    jobs = [service.job(str(person), "kept") for person in range(5)]
    for job in jobs:
        backlog.add(job)
    service.failing.clear()
    assert all(job.done.wait(PATIENCE) for job in jobs)
    assert (len(service.taken), len(service.given_up)) == (2, 3)

    jobs = [service.job(str(person), "bulk") for person in range(50)]
    for job in jobs:
        backlog.add(job)
    assert all(job.done.wait(PATIENCE) for job in jobs)
    assert service.taken.count("bulk") == 50
