"""Asking for a new user's email, against Better Auth's magic-link request."""

from collections.abc import Iterator

from bench.calls import ask
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import Lab
from bench.peers import better_auth
from bench.race import race


def run(lab: Lab) -> Iterator[Figure]:
    with (
        counterfoil(lab, ask(), lab.populated(), lab.sizes.users) as ours,
        better_auth.contender(lab, better_auth.MAGIC_LINK, processes=1) as peer,
    ):
        yield from race(lab, [ours, peer])
    yield Figure("Against Better Auth", ours.rate / peer.rate, "times", ("at least", 4.5))
