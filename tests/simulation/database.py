"""The simulation's own view of the database, which does not pass through the proxy."""

import psycopg
from psycopg import sql

from tests.harness.api import Json


def unfinished_deliveries(url: str) -> int:
    with psycopg.connect(url) as connection:
        query = "SELECT FROM counterfoil.outbox WHERE state IN ('pending', 'sending')"
        return connection.execute(query).rowcount


def read_tables(url: str) -> dict[str, list[Json]]:
    with psycopg.connect(url) as connection:
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        names = connection.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'counterfoil'"
        )
        query = sql.SQL("SELECT to_json(t) FROM counterfoil.{} t")
        return {
            name: [row for (row,) in connection.execute(query.format(sql.Identifier(name)))]
            for (name,) in names.fetchall()
        }
