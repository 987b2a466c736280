"""Using a link, against the last release. Run `scripts/build-released optimised` first."""

from collections.abc import Iterator

from bench.calls import CONSUME
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import Lab
from bench.load import CONNECTIONS
from bench.race import race
from tests.upgrade.released import released_program


def run(lab: Lab) -> Iterator[Figure]:
    program, users = released_program(optimised=True), lab.sizes.users
    template = lab.upgraded(program).name
    for connections, load in ((1, "alone"), (CONNECTIONS, f"on {CONNECTIONS} connections")):
        with (
            counterfoil(lab, CONSUME, lab.database(template), users, connections) as now,
            counterfoil(lab, CONSUME, lab.database(template), users, connections, program) as then,
        ):
            now.name, then.name = f"This tree, {load}", f"The last release, {load}"
            yield from race(lab, [now, then])
        yield Figure(f"Rate kept, {load}", 100 * now.rate / then.rate, "%", ("at least", 95))
