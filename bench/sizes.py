"""How much work each scenario does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    users: int
    many_users: int
    rounds: int
    round_seconds: float
    starts: int
    samples: int
    backlog: int
    burst: int
    imported: int
    timed_addresses: int
    slow_clients: int

    @property
    def round_requests(self) -> int:
        """A round also ends at this count, so that the warm-up and the rounds share the tokens."""
        return self.users // (self.rounds + 1)


FULL = Sizes(
    users=100_000,
    many_users=1_000_000,
    rounds=5,
    round_seconds=3,
    starts=15,
    samples=100,
    backlog=100_000,
    burst=1_000,
    imported=100_000,
    timed_addresses=1_000,
    slow_clients=1_000,
)

# Enough to show that every scenario works, and to compare two builds roughly.
QUICK = Sizes(
    users=12_000,
    many_users=24_000,
    rounds=2,
    round_seconds=1.5,
    starts=3,
    samples=10,
    backlog=2_000,
    burst=100,
    imported=10_000,
    timed_addresses=100,
    slow_clients=100,
)
