"""Using a verification link, against Better Auth and the limit."""

from collections.abc import Iterator

from bench.calls import CONSUME
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import Lab
from bench.peers import better_auth, pgbench
from bench.race import race


def run(lab: Lab) -> Iterator[Figure]:
    limit = pgbench.contender(lab, "consume")
    with (
        counterfoil(lab, CONSUME, lab.populated(), lab.sizes.users) as ours,
        better_auth.contender(lab, better_auth.VERIFY, processes=1) as peer,
    ):
        yield from race(lab, [ours, limit, peer])
    yield Figure("Against Better Auth", ours.rate / peer.rate, "times", ("at least", 7))
    yield Figure("Share of the limit", 100 * ours.rate / limit.rate, "%", ("at least", 50))
    yield Figure("p99, of Better Auth's", 100 * ours.p99_ms / peer.p99_ms, "%", ("under", 100 / 3))
