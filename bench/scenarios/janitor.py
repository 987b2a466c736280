"""The janitor function deletes every receipt of a database, with and without an archive."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.figures import Figure, check
from bench.instance import Instance
from bench.lab import Lab
from tests.functions.events import sample
from tests.harness.settings import environment

_AGE_EVERYTHING = """
    SET session_replication_role = replica;
    UPDATE counterfoil.email_verification_tokens SET expires_at = created_at + interval '1 minute';
    UPDATE counterfoil.feed_positions
    SET position = (SELECT max(position) FROM counterfoil.events)"""


def run(lab: Lab) -> Iterator[Figure]:
    yield _sweep(lab, "Without an archive")
    with TemporaryDirectory() as folder:
        yield _sweep(lab, "With an archive in a folder", ARCHIVE_URL=Path(folder).as_uri())
        files = [path for path in Path(folder).rglob("*") if path.is_file()]
        check("an archive was written", bool(files), True)
        size = sum(path.stat().st_size for path in files)
    yield Figure("The archive, for each receipt with its events", size / lab.sizes.users, "bytes")


def _sweep(lab: Lab, name: str, **overrides: str) -> Figure:
    database = lab.populated()
    database.execute(_AGE_EVERYTHING)
    database.execute("VACUUM ANALYZE")
    lab.settle()
    chosen = lab.settings(database, RETENTION="30m", **overrides)
    env = environment(chosen, {"AWS_LAMBDA_FUNCTION_TIMEOUT": "900"})
    with Instance(lab, "janitor", env) as janitor:
        started = time.monotonic()
        janitor.invoke(sample("janitor"))
        seconds = time.monotonic() - started
    for table in ("auth_email_attempts", "events"):
        database.check_count(f"counterfoil.{table} WHERE user_id <> 'specimen'", 0)
    note = "each with its token, its delivery and two events"
    return Figure(name, lab.sizes.users / seconds, "receipts a second", note=note)
