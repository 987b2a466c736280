"""One request at a time, as on Lambda, where none shares a transaction."""

from collections.abc import Iterator

from bench.calls import CONSUME, ask
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import Lab
from bench.peers import better_auth, pgbench
from bench.race import race


def run(lab: Lab) -> Iterator[Figure]:
    limit = pgbench.contender(lab, connections=1)
    with (
        counterfoil(lab, CONSUME, lab.populated(), lab.sizes.users, connections=1) as consuming,
        counterfoil(lab, ask(), lab.populated(), lab.sizes.users, connections=1) as asking,
        better_auth.contender(lab, better_auth.VERIFY, processes=1, connections=1) as verifying,
        better_auth.contender(lab, better_auth.MAGIC_LINK, processes=1, connections=1) as mailing,
    ):
        consuming.name, asking.name = "Consume", "Asking for an email"
        verifying.name, mailing.name = "Better Auth, verifying", "Better Auth, a magic link"
        yield from race(lab, [consuming, verifying, limit, asking, mailing])
    ratio = consuming.rate / verifying.rate
    yield Figure("Consume, against Better Auth", ratio, "times", ("at least", 3))
    ratio = consuming.postgres_cpu_each / limit.postgres_cpu_each
    yield Figure("Its time in PostgreSQL, of the limit's", ratio, "times", ("at most", 2))
    ratio = asking.rate / mailing.rate
    yield Figure("Asking, against Better Auth", ratio, "times", ("at least", 1.8))
