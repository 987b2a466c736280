"""One request at a time, as on Lambda, where none shares a transaction."""

from collections.abc import Iterator

from bench.calls import CONSUME, EXTERNAL, ask
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import SQL, Lab
from bench.peers import better_auth, pgbench
from bench.race import race


def run(lab: Lab) -> Iterator[Figure]:
    limit = pgbench.contender(lab, "consume", connections=1)
    asking_limit = pgbench.contender(lab, "asking", connections=1)
    known = lab.populated()
    known.execute((SQL / "known-addresses.sql").read_text())
    known.execute("VACUUM ANALYZE")
    with (
        counterfoil(lab, CONSUME, lab.populated(), lab.sizes.users, connections=1) as consuming,
        counterfoil(lab, ask(), lab.populated(), lab.sizes.users, connections=1) as asking,
        counterfoil(lab, EXTERNAL, known, lab.sizes.users, connections=1) as external,
        better_auth.contender(lab, better_auth.VERIFY, processes=1, connections=1) as verifying,
        better_auth.contender(lab, better_auth.MAGIC_LINK, processes=1, connections=1) as mailing,
    ):
        consuming.name, asking.name = "Consume", "Asking for an email"
        verifying.name, mailing.name = "Better Auth, verifying", "Better Auth, a magic link"
        external.name = "An external email to a known address"
        yield from race(lab, [consuming, verifying, limit, asking, external, mailing, asking_limit])
    ratio = consuming.rate / verifying.rate
    yield Figure("Consume, against Better Auth", ratio, "times", ("at least", 3))
    ratio = consuming.postgres_cpu_each / limit.postgres_cpu_each
    yield Figure("Its time in PostgreSQL, of the limit's", ratio, "times", ("at most", 2))
    ratio = asking.rate / mailing.rate
    yield Figure("Asking, against Better Auth", ratio, "times", ("at least", 1.8))
    ratio = asking.postgres_cpu_each / asking_limit.postgres_cpu_each
    yield Figure("Asking's time in PostgreSQL, of the limit's", ratio, "times", ("at most", 3.5))
    ratio = external.rate / mailing.rate
    yield Figure("An external email, against Better Auth", ratio, "times", ("at least", 1.5))
