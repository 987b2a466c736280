"""Better Auth on PostgreSQL. Its site is in the folder better-auth."""

import base64
import hmac
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import people
from bench.database import Database
from bench.lab import Lab
from bench.load import CONNECTIONS, Call
from bench.race import Contender
from tests.harness.ports import free_port
from tests.harness.process import Process
from tests.harness.settings import environment

_SITE = Path(__file__).with_name("better-auth")
_SECRET = "bench-Zk3vQ8wLr5TnY1xHc7MbJ2dGf9PsA4eU6oRi0"
# It takes the client's address for its rate limiter from this header alone.
_HEADERS = {"X-Forwarded-For": "192.0.2.1"}
VERIFY = Call("GET", "/api/auth/verify-email?token={}", "", 200, '"status":true', _HEADERS)
MAGIC_LINK = Call(
    "POST",
    "/api/auth/sign-in/magic-link",
    '{"email":"{}@example.com"}',
    200,
    '"status":true',
    _HEADERS,
)


def populated(lab: Lab) -> Database:
    database = lab.database()
    env = _environment(database, free_port(), 1)
    subprocess.run(["node", "migrate.js"], cwd=_SITE, env=env, capture_output=True, check=True)
    database.execute(f"""
        INSERT INTO "user" (id, name, email, "emailVerified")
        SELECT id, id, id || '@example.com', false
        FROM generate_series(0, {lab.sizes.users - 1}) AS n, left(md5(n::text), 16) AS id""")
    database.execute("VACUUM ANALYZE")
    return database


def start(lab: Lab, database: Database, port: int, processes: int = 1) -> Process:
    env = _environment(database, port, processes)
    return Process(["node", "server.js"], lab.file("better-auth.log"), env, _SITE)


def token(number: int) -> str:
    """The JWT that its createEmailVerificationToken would sign."""
    now = int(time.time())
    claims = {"email": people.address(number), "userId": people.user_id(number)}
    parts = [{"alg": "HS256"}, claims | {"iat": now, "exp": now + 3600}]
    signed = ".".join(_base64(json.dumps(part).encode()) for part in parts)
    return f"{signed}.{_base64(hmac.digest(_SECRET.encode(), signed.encode(), 'sha256'))}"


@contextmanager
def contender(
    lab: Lab, call: Call, processes: int, connections: int = CONNECTIONS
) -> Iterator[Contender]:
    database, port = populated(lab), free_port()
    if call is VERIFY:
        values: Iterator[str] = map(token, people.scattered(lab.sizes.users))
        written = '"user" WHERE "emailVerified"'
    else:
        values, written = people.newcomers(lab.sizes.users), "verification"
    with start(lab, database, port, processes) as process:
        process.wait_for_port(port)
        yield Contender.over_http(
            lab,
            "Better Auth" if processes == 1 else f"Better Auth, {processes} processes",
            pid=process.pid,
            url=f"http://127.0.0.1:{port}",
            call=call,
            values=values,
            check_rows=lambda succeeded: database.check_count(written, succeeded),
            connections=connections,
        )


def _environment(database: Database, port: int, processes: int) -> dict[str, str]:
    own = {
        "NODE_ENV": "production",
        "BETTER_AUTH_SECRET": _SECRET,
        "BETTER_AUTH_TELEMETRY": "0",
        "BETTER_AUTH_URL": f"http://127.0.0.1:{port}",
        "DATABASE_URL": database.url,
        "PORT": str(port),
        "PROCESSES": str(processes),
    }
    return environment({}, own)


def _base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
