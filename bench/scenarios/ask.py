"""Asking for a new user's email, against Better Auth's magic-link request and the limit."""

from collections.abc import Iterator

from bench.calls import ask
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import Lab
from bench.peers import better_auth, pgbench
from bench.race import race


def run(lab: Lab) -> Iterator[Figure]:
    limit = pgbench.contender(lab, "asking")
    with (
        counterfoil(lab, ask(), lab.populated(), lab.sizes.users) as ours,
        better_auth.contender(lab, better_auth.MAGIC_LINK, processes=1) as peer,
    ):
        yield from race(lab, [ours, limit, peer])
    yield Figure("Against Better Auth", ours.rate / peer.rate, "times", ("at least", 5.5))
    yield Figure("Share of the limit", 100 * ours.rate / limit.rate, "%", ("at least", 45))
