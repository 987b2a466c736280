"""Only Counterfoil and the limit: the short loop for trying a change."""

from collections.abc import Iterator

from bench.calls import CONSUME, ask
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import Lab
from bench.peers import pgbench
from bench.race import race


def run(lab: Lab) -> Iterator[Figure]:
    limit = pgbench.contender(lab, "consume")
    with (
        counterfoil(lab, CONSUME, lab.populated(), lab.sizes.users) as consuming,
        counterfoil(lab, ask(), lab.populated(), lab.sizes.users) as asking,
    ):
        consuming.name, asking.name = "Consume", "Asking for an email"
        yield from race(lab, [consuming, limit, asking])
    share = 100 * consuming.rate / limit.rate
    yield Figure("Consume's share of the limit", share, "%", ("at least", 30))
