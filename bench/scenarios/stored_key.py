"""Asking for an email with a stored key, against one from the environment."""

from collections.abc import Iterator
from dataclasses import replace

from bench.calls import ask
from bench.contender import counterfoil
from bench.figures import Figure
from bench.lab import Lab
from bench.race import race
from tests.harness.api import expect
from tests.harness.settings import ADMIN_KEY


def run(lab: Lab) -> Iterator[Figure]:
    database, admin = lab.populated(), {"Authorization": f"Bearer {ADMIN_KEY}"}
    with lab.serve(database, "api", ADMIN_KEYS=ADMIN_KEY) as server:
        wanted = {"name": "The shop", "role": "application"}
        secret = expect(201, server.api.post("/v1/keys", json=wanted, headers=admin))["secret"]
    with_it = replace(ask(), headers={"Authorization": f"Bearer {secret}"})
    with (
        counterfoil(lab, with_it, database, lab.sizes.users) as stored,
        counterfoil(lab, ask(), lab.populated(), lab.sizes.users) as usual,
    ):
        stored.name, usual.name = "With a stored key", "With a key from the environment"
        yield from race(lab, [stored, usual])
    yield Figure("The first, of the second", 100 * stored.rate / usual.rate, "%", ("at least", 95))
