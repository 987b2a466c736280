"""100,000 stored brands against one, and one customer's refused flood against another's reset."""

import time
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from bench import people
from bench.calls import CONSUME, ask
from bench.contender import counterfoil
from bench.database import Database
from bench.figures import Figure, check
from bench.instance import Instance
from bench.lab import Lab
from bench.load import Call, send
from bench.race import race
from bench.usage import resident_mib
from tests.harness.api import expect
from tests.harness.mail_server import mail_server
from tests.harness.settings import environment

BRANDS, FLOOD = 100_000, 5_000
APPLICATION = "https://app.example.com"
_FILL = """
    INSERT INTO counterfoil.brands (name, mark, host, settings)
    SELECT name, left(encode(sha256(name::bytea), 'hex'), 20), name || '.example.com',
        jsonb_build_object('product_name', name, 'public_url', 'https://' || name || '.example.com')
    FROM generate_series(1, {}) n, concat('brand-', n) name"""


def run(lab: Lab) -> Iterator[Figure]:
    many, one = lab.populated(), lab.populated()
    for database, count in ((many, BRANDS), (one, 1)):
        database.execute(_FILL.format(count))
        database.execute("VACUUM ANALYZE counterfoil.brands")

    starts = [(_start(lab, many, n), _start(lab, one, n)) for n in range(lab.sizes.starts)]
    for place, (name, unit) in enumerate([("Cold `consume`", "ms"), ("Idle memory", "MiB")]):
        ours, usual = (median(pair[side][place] for pair in starts) for side in (0, 1))
        note = f"{ours:.1f} {unit} against {usual:.1f}"
        yield Figure(f"{name}, of that with one", 100 * ours / usual, "%", ("under", 110), note)

    branded = replace(ask(), body=ask().body.replace('"flow"', '"brand":"brand-1","flow"'))
    for name, call in (("Using a link", CONSUME), ("Asking in a brand", branded)):
        copies = [lab.database(each.name) for each in (many, one)]
        with (
            counterfoil(lab, call, copies[0], lab.sizes.users) as with_many,
            counterfoil(lab, call, copies[1], lab.sizes.users) as with_one,
        ):
            with_many.name, with_one.name = f"{name}, {BRANDS:,} brands", f"{name}, one brand"
            yield from race(lab, [with_many, with_one])
        share = 100 * with_many.rate / with_one.rate
        yield Figure("The first, of the second", share, "%", ("at least", 90))
    yield _flood(lab)


def _start(lab: Lab, database: Database, number: int) -> tuple[float, float]:
    """The function's first answer, which leaves the link unused, and `serve`'s memory at rest."""
    page = Call("GET", "/confirm", "", 400, "", {"host": "brand-1.example.com"})
    with Instance(lab, "consume", environment(lab.settings(database))) as instance:
        cold_ms = instance.time_request(people.token(number), page)
    with lab.serve(database, "api") as server:
        expect(200, server.api.get("/v1/brands/brand-1"))
        return cold_ms, resident_mib(server.process.pid)


def _flood(lab: Lab) -> Figure:
    database, waits = lab.migrated(), []
    body = '{"flow":"invitation","brand":"flood","email":"guest@{}.example.com","link_url":"%s"}'
    invitation = replace(ask(), body=body % APPLICATION)
    with (
        mail_server() as mail,
        lab.serve(database, "all", SMTP_URL=mail.url, ALLOWED_REDIRECTS=APPLICATION) as server,
    ):
        expect(201, server.api.put("/v1/brands/flood", json={"mail_from": "refused@example.org"}))
        expect(201, server.api.put("/v1/brands/calm", json={"product_name": "Calm"}))
        for turn in range(10):
            send(server.url, invitation, (f"d{turn}-{n}" for n in range(FLOOD // 10)), 60)
            began, user = time.monotonic(), {"user_id": f"u{turn}", "email": f"{turn}@example.com"}
            reset = server.api.ask("password_reset", **user, brand="calm", link_url=APPLICATION)
            mail.email(reset["receipt_id"])
            waits.append(time.monotonic() - began)
        check("pauses", server.process.output().count("is paused"), 0)
    note = f"the slowest of 10, during {FLOOD:,} invitations from a refused sender"
    return Figure("Another brand's reset", max(waits), "s", ("under", 2), note)
