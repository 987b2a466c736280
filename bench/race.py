"""Contenders take turns, round after round, so that a slow moment of the machine hits them all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import median
from typing import Self

from bench.figures import Figure
from bench.lab import Lab
from bench.load import CONNECTIONS, Call, Load, send
from bench.usage import cpu_seconds


@dataclass
class Contender:
    name: str
    pid: int | None
    play: Callable[[float], Load]
    check_rows: Callable[[int], None]
    rounds: list[Load] = field(default_factory=list)
    service_cpu: float = 0
    postgres_cpu: float = 0

    @classmethod
    def over_http(
        cls,
        lab: Lab,
        name: str,
        *,
        pid: int,
        url: str,
        call: Call,
        values: Iterator[str],
        check_rows: Callable[[int], None],
        connections: int = CONNECTIONS,
    ) -> Self:
        def play(seconds: float) -> Load:
            batch = islice(values, lab.sizes.round_requests)
            return send(url, call, batch, seconds, connections)

        return cls(name, pid, play, check_rows)

    @property
    def rate(self) -> float:
        return median(load.rate for load in self.rounds)

    @property
    def p99_ms(self) -> float:
        return median(load.p99_ms for load in self.rounds)

    @property
    def requests(self) -> int:
        return sum(load.succeeded for load in self.rounds)

    @property
    def postgres_cpu_each(self) -> float:
        return self.postgres_cpu / self.requests

    def figure(self) -> Figure:
        rates = [load.rate for load in self.rounds]
        cpu = f"{self.postgres_cpu_each * 1e6:,.0f} µs in PostgreSQL"
        if self.pid:
            cpu += f", {self.service_cpu / self.requests * 1e6:,.0f} µs in the service"
        note = (
            f"rounds {min(rates):,.0f} to {max(rates):,.0f}; "
            f"p50 {median(load.median_ms for load in self.rounds):.1f} ms, "
            f"p99 {self.p99_ms:.1f} ms; CPU per request {cpu}"
        )
        return Figure(self.name, self.rate, "a second", note=note)


def race(lab: Lab, contenders: Sequence[Contender]) -> Iterator[Figure]:
    lab.settle()
    # Longer than a round, since Node compiles its hot code only after thousands of requests.
    warm_ups = [contender.play(3 * lab.sizes.round_seconds) for contender in contenders]
    for _ in range(lab.sizes.rounds):
        for contender in contenders:
            _play_metered(lab, contender)
    for contender, warm_up in zip(contenders, warm_ups, strict=True):
        contender.check_rows(sum(load.succeeded for load in [warm_up, *contender.rounds]))
        yield contender.figure()


def _play_metered(lab: Lab, contender: Contender) -> None:
    def meters() -> tuple[float, float]:
        return cpu_seconds(contender.pid) if contender.pid else 0, cpu_seconds(lab.postgres_pid)

    before = meters()
    contender.rounds.append(contender.play(lab.sizes.round_seconds))
    after = meters()
    contender.service_cpu += after[0] - before[0]
    contender.postgres_cpu += after[1] - before[1]
