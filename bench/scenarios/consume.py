"""Using a verification link, against both peers and the limit."""

from collections.abc import Iterator

from bench.calls import CONSUME
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import Lab
from bench.peers import better_auth, django_allauth, pgbench
from bench.race import race


def run(lab: Lab) -> Iterator[Figure]:
    limit = pgbench.contender(lab)
    with (
        counterfoil(lab, CONSUME, lab.populated(), lab.sizes.users) as ours,
        counterfoil(lab, CONSUME, lab.large, lab.sizes.many_users) as large,
        better_auth.contender(lab, better_auth.VERIFY, processes=1) as peer,
        better_auth.contender(lab, better_auth.VERIFY, processes=2) as cluster,
        django_allauth.contender(lab) as allauth,
    ):
        yield from race(lab, [ours, large, limit, peer, cluster, allauth])
    yield Figure("Against Better Auth", ours.rate / peer.rate, "times", ("at least", 7))
    yield Figure(f"Against {cluster.name}", ours.rate / cluster.rate, "times")
    yield Figure("Against django-allauth", ours.rate / allauth.rate, "times")
    yield Figure("Share of the limit", 100 * ours.rate / limit.rate, "%", ("at least", 50))
    yield Figure("p99, of Better Auth's", 100 * ours.p99_ms / peer.p99_ms, "%", ("under", 100 / 3))
    yield Figure("Rate kept with more users", 100 * large.rate / ours.rate, "%", ("at least", 85))
