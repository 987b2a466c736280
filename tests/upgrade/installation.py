"""One database, which the released binary fills and keeps serving while this one migrates it."""

import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psycopg

from tests.harness.api import Api, Json, expect
from tests.harness.binaries import binary
from tests.harness.command import Server, migrate, serve
from tests.harness.mail_server import MailServer, mail_server
from tests.harness.postgres import Postgres
from tests.harness.settings import settings
from tests.harness.waiting import wait_for
from tests.upgrade.history import APP, REDEEM, History, address
from tests.upgrade.released import released_program

_SETTINGS = {
    "PUBLIC_URL": "https://auth.example.com",
    "ALLOWED_REDIRECTS": APP,
    "BLOCKED_DOMAINS": "blocked.example.net",
    "EMAIL_VERIFICATION_LIMIT": "3/1h",
    "EMAIL_VERIFICATION_COOLDOWN": "10m",
    "IP_LIMIT": "off",
    "RESPONSE_FLOOR": "0s",
    "DATABASE_POOL_SIZE": "4",
}
# Sentences for people, whose wording may change.
_PROSE = {"story", "summary"}


def program(release: str) -> Path:
    return released_program() if release == "old" else binary()


class Installation:
    """`old` and `new` serve the API. No sender runs until a test starts one."""

    old: Api
    new: Api
    answers_before: Json
    statuses_during_migration: list[int]

    def __init__(self, database_url: str, mail: MailServer, folder: Path) -> None:
        self.database_url, self.mail, self.folder = database_url, mail, folder
        self.history = History(mail)
        self._logs = (folder / f"{number}.log" for number in itertools.count())

    def api(self, release: str) -> Api:
        return self.old if release == "old" else self.new

    def serve(self, release: str, role: str, **chosen: str) -> AbstractContextManager[Server]:
        smtp = {"SMTP_URL": f"smtp://127.0.0.1:{self.mail.port}"}
        everything = settings(self.database_url, **_SETTINGS | smtp | chosen)
        return serve(everything, next(self._logs), role=role, program=program(release))

    def query(self, sql: str, *arguments: object) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(sql, arguments or None)
            return cursor.fetchall() if cursor.description else []

    def read_everything(self, api: Api) -> Json:
        """What each reading route answers about the history."""
        paths = ["/v1/suppressions", "/v1/users/imported", "/v1/events?limit=100"]
        for user_id, receipt_id in self.history.receipts.items():
            user = f"/v1/users/{user_id}"
            paths += [user, f"{user}/timeline", f"/v1/receipts/{receipt_id}"]
            paths.append(f"/v1/events?user_id={user_id}")
        answers = {path: expect(200, api.get(path)) for path in paths}
        for path, answer in answers.items():
            # A filtered page's cursor follows the feed's end, which other traffic moves.
            if "?user_id" in path:
                del answer["next_cursor"]
        for query in (address("verified"), address("undo.new"), self.history.receipts["gone"]):
            answers[query] = expect(200, api.post("/v1/search", json={"query": query}))
        return answers

    def fill(self) -> None:
        history = self.history
        migrate(self.database_url, program=program("old"))
        with self.serve("old", "all", MAGIC_LINK_TTL="1s") as hasty:
            expired = history.ask(hasty.api, "expired", "magic_link")
        with self.serve("old", "api") as idle:
            skipped = history.ask(idle.api, "skipped")
            expect(200, idle.api.post("/v1/users/skipped/revoke", json={}))
        ended = history.receipts.copy()
        history.receipts.clear()

        with self.serve("old", "all", SEND_TIMEOUT="60s") as server:
            api = server.api
            history.issue_live_credentials(api)
            history.end_credentials(api)
            history.hold_emails_back(api)
            history.receipts |= ended
            user = {"user_id": "imported", "email": address("imported")}
            expect(200, api.post("/v1/users/batch", json={"users": [user]}))
            api.wait_for_delivery(skipped, "skipped")
            wait_for("expiry", lambda: api.receipt(expired)["token"]["state"] == "expired")
            api.wait_for_delivery(expired, "sent", "skipped", "failed")

            history.waiting += [history.ask(api, "silent"), history.ask(api, "busy")]
            api.wait_for_delivery(history.receipts["silent"], "sending")
            wait_for("a refusal", lambda: self._is_put_off(api, history.receipts["busy"]))
            server.process.kill()
        # Only SES's reports lead to these two states, and the released command cannot take them.
        for state in ("delivered", "complained"):
            change = "UPDATE counterfoil.outbox SET state = %s WHERE receipt_id = %s"
            self.query(change, state, history.receipts[state])

    def migrate_under_traffic(self) -> None:
        statuses: list[int] = []
        done = threading.Event()

        def keep_busy() -> None:
            for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
                user = f"/v1/users/during.{number}"
                request = {"flow": "email_verification", "user_id": f"during.{number}"}
                answers = [
                    self.old.put(user, json={"email": address(f"during.{number}")}),
                    self.old.post("/v1/auth-emails", json=request),
                    self.old.get(f"{user}/timeline"),
                    self.old.post(f"{user}/revoke", json={}),
                    self.old.get("/healthz"),
                ]
                statuses.extend(answer.status_code for answer in answers)

        with ThreadPoolExecutor() as threads:
            traffic = threads.submit(keep_busy)
            try:
                wait_for("traffic", lambda: statuses or traffic.done())
                migrate(self.database_url)
                so_far = len(statuses)
                wait_for("more traffic", lambda: len(statuses) > so_far or traffic.done())
            finally:
                done.set()
            traffic.result()
        self.statuses_during_migration = statuses

    @staticmethod
    def _is_put_off(api: Api, receipt_id: str) -> bool:
        delivery = api.receipt(receipt_id)["delivery"]
        return bool(delivery["state"] == "pending" and delivery["tries"])


@contextmanager
def upgrade(postgres: Postgres, folder: Path) -> Iterator[Installation]:
    with ExitStack() as running:
        mail = running.enter_context(mail_server())
        installation = Installation(postgres.create_database(), mail, folder)
        installation.fill()
        history = installation.history

        old = installation.old = running.enter_context(installation.serve("old", "api")).api
        history.leave_mail_waiting(old)
        # Last, because a grant is remembered for only a minute.
        grant = {"flow": "password_reset", "token": history.token("replayed")}
        history.remember(old, 200, REDEEM, grant)
        installation.answers_before = installation.read_everything(old)

        installation.migrate_under_traffic()
        installation.new = running.enter_context(installation.serve("new", "api")).api
        yield installation


def differences(old: object, new: object, where: str = "") -> Iterator[str]:
    """Where an answer no longer reads as it did. It may have gained fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{where}.{key} is gone"
            elif key not in _PROSE:
                yield from differences(value, new[key], f"{where}.{key}")
            elif value and not new[key]:
                yield f"{where}.{key} is empty"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif old != new:
        yield f"{where} was {old!r}, and is {new!r}"
