"""What the scenarios share: one PostgreSQL, its seeded databases, and a folder for logs."""

import itertools
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path

from bench.database import Database
from bench.sizes import Sizes
from tests.harness import command
from tests.harness.postgres import Postgres
from tests.harness.settings import settings

SQL = Path(__file__).with_name("sql")
# The counters are written as usual, but never refuse.
_HIGH_LIMITS = {"IP_LIMIT": "100000000/1m", "ACCOUNT_LIMIT": "100000000/1h"}
_POSTGRES_SETTINGS = {"shared_buffers": "2GB", "max_wal_size": "16GB", "checkpoint_timeout": "1h"}


class Lab:
    def __init__(self, postgres: Postgres, sizes: Sizes, logs: Path, profile: str) -> None:
        self.postgres = postgres
        self.sizes = sizes
        self.profile = profile
        self._logs = logs
        self._serial = itertools.count(1)

    @property
    def postgres_pid(self) -> int:
        return int((self.postgres.folder / "data/postmaster.pid").read_text().split()[0])

    def file(self, name: str) -> Path:
        return self._logs / f"{next(self._serial):03}-{name}"

    def settings(self, database: Database, **overrides: str) -> dict[str, str]:
        return settings(database.url, **(_HIGH_LIMITS | overrides))

    def serve(
        self,
        database: Database,
        role: str,
        env: Mapping[str, str] | None = None,
        program: Path | None = None,
        **overrides: str,
    ) -> AbstractContextManager[command.Server]:
        chosen, log = self.settings(database, **overrides), self.file("serve.log")
        return command.serve(chosen, log, role=role, env=env, profile=self.profile, program=program)

    def database(self, template: str = "template1") -> Database:
        database = Database(f"bench_{next(self._serial)}", self.postgres.port)
        Database("postgres", database.port).execute(
            f"CREATE DATABASE {database.name} TEMPLATE {template}"
        )
        return database

    def migrated(self) -> Database:
        database = self.database()
        command.migrate(database.url, self.profile)
        return database

    def upgraded(self, released: Path) -> Database:
        """As `populated`, but migrated by `released` first, so that it has its SQL too."""
        database = self.database()
        command.migrate(database.url, program=released)
        command.migrate(database.url, self.profile)
        return self._seed(database, self.sizes.users)

    def populated(self) -> Database:
        """A fresh copy of `sizes.users` people, each with an unused link."""
        return self.database(self._template.name)

    @cached_property
    def large(self) -> Database:
        """`sizes.many_users` people. Too large to copy, so the scenarios take turns with it."""
        return self._seed(self.migrated(), self.sizes.many_users)

    def settle(self) -> None:
        """Flush what the set-up wrote, so that no contender pays for it."""
        Database("postgres", self.postgres.port).execute("CHECKPOINT")

    @cached_property
    def _template(self) -> Database:
        return self._seed(self.migrated(), self.sizes.users)

    def _seed(self, database: Database, users: int) -> Database:
        with self.serve(database, "api") as server:
            server.api.ask(user_id="specimen", email="specimen@example.com")
        view, *inserts = (SQL / "population.sql").read_text().format(users=users).split("\n\n")
        database.execute(view)
        # Foreign keys go unchecked, since the tables are filled in no particular order.
        unchecked = [f"SET session_replication_role = replica; {insert}" for insert in inserts]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(database.execute, unchecked))
        database.execute("UPDATE counterfoil.outbox SET state = 'sent' WHERE state = 'pending'")
        database.execute("VACUUM ANALYZE")
        return database


@contextmanager
def open_lab(sizes: Sizes, logs: Path, profile: str) -> Iterator[Lab]:
    with Postgres(tls=True, fsync=True, settings=_POSTGRES_SETTINGS) as postgres:
        yield Lab(postgres, sizes, logs, profile)
