"""The `consume` function's first invocation, against an empty function that only connects."""

from collections.abc import Iterator, Mapping
from statistics import median

from bench import people
from bench.distance import distant_port, distant_url, round_trip_ms
from bench.figures import Figure
from bench.instance import Instance
from bench.lab import Lab
from tests.harness.settings import TOKEN_KEY, environment


def run(lab: Lab) -> Iterator[Figure]:
    database, certificates = lab.populated(), lab.postgres.certificates
    assert certificates
    lab.settle()
    ours, empty = [], []
    with distant_port(lab) as port:
        url = distant_url(lab, database, port)
        chosen = {"DATABASE_URL": url, "TOKEN_KEYS": TOKEN_KEY, "PRODUCT_NAME": "Bench"}
        empty_env = {
            "DATABASE_URL": f"{url.partition('?')[0]}?sslmode=require",
            "DATABASE_AUTHORITY": str(certificates.authority),
        }
        for number in range(lab.sizes.starts):
            ours.append(_invoke_cold(lab, "consume", environment(chosen), number))
            empty.append(_invoke_cold(lab, "empty-function", environment({}, empty_env), 0))
        distance = round_trip_ms(port)
    database.check_count("counterfoil.users WHERE verified_at IS NOT NULL", lab.sizes.starts)

    ours_ms, empty_ms = median(ms for ms, _ in ours), median(ms for ms, _ in empty)
    note = f"{ours_ms:.1f} ms against {empty_ms:.1f} ms; {distance:.2f} ms from PostgreSQL"
    name = "Cold `consume`, of an empty function"
    yield Figure(name, ours_ms / empty_ms, "times", ("at most", 1.4), note)
    note = f"the empty function: {max(mib for _, mib in empty):.1f} MiB"
    yield Figure("Its peak memory", max(mib for _, mib in ours), "MiB", ("under", 25), note)


def _invoke_cold(lab: Lab, name: str, env: Mapping[str, str], number: int) -> tuple[float, float]:
    with Instance(lab, name, env) as instance:
        return instance.time_request(people.token(number)), instance.peak_mib()
