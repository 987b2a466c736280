"""Both requests with ten times the users, and against peers that use both cores."""

from collections.abc import Iterator
from dataclasses import replace

from bench.calls import CONSUME, ask
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import Lab
from bench.load import Call
from bench.peers import better_auth, django_allauth
from bench.race import Contender, race


def run(lab: Lab) -> Iterator[Figure]:
    with (
        better_auth.contender(lab, better_auth.VERIFY, processes=2) as cluster,
        django_allauth.contender(lab) as allauth,
    ):
        for figure in _compare(lab, CONSUME, cluster, allauth):
            yield replace(figure, name=f"Consume: {figure.name}")
    with better_auth.contender(lab, better_auth.MAGIC_LINK, processes=2) as cluster:
        for figure in _compare(lab, ask(), cluster):
            yield replace(figure, name=f"Asking: {figure.name}")


def _compare(lab: Lab, call: Call, *peers: Contender) -> Iterator[Figure]:
    with (
        counterfoil(lab, call, lab.populated(), lab.sizes.users) as ours,
        counterfoil(lab, call, lab.large, lab.sizes.many_users) as large,
    ):
        yield from race(lab, [ours, large, *peers])
    for peer in peers:
        yield Figure(f"against {peer.name}", ours.rate / peer.rate, "times")
    yield Figure("rate kept with more users", 100 * large.rate / ours.rate, "%", ("at least", 85))
