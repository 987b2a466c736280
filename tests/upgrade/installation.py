"""One database, with a mail server, that any release can be started on."""

import itertools
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import psycopg

from tests.harness.api import Api, expect
from tests.harness.command import Server, migrate, serve
from tests.harness.mail_server import MailServer
from tests.harness.settings import settings
from tests.harness.waiting import wait_for
from tests.upgrade.history import APP, DECLARATIONS, History, Writer, address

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


class Installation:
    def __init__(self, database_url: str, mail: MailServer, folder: Path, *, format_: int) -> None:
        self.database_url, self.mail, self.format = database_url, mail, format_
        self.history = History()
        self._logs = (folder / f"{number}.log" for number in itertools.count())
        self._settings = _SETTINGS | {"SMTP_URL": mail.url}
        if format_ > 1:
            (templates := folder / "templates").joinpath("languages").mkdir(parents=True)
            (templates / "counterfoil.toml").write_text(DECLARATIONS)
            phrases = {"flows": {"order_approval": {"subject": "Order", "intro": "Approve it."}}}
            (templates / "languages/en.json").write_text(json.dumps(phrases))
            self._settings["TEMPLATES_DIR"] = str(templates)

    def serve(
        self, program: Path | None, role: str, **chosen: str
    ) -> AbstractContextManager[Server]:
        """`None` is today's program."""
        everything = settings(self.database_url, **self._settings | chosen)
        return serve(everything, next(self._logs), role=role, program=program)

    def query(self, sql: str, *arguments: object) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(sql, arguments or None)
            return cursor.fetchall() if cursor.description else []

    def fill(self, program: Path) -> None:
        history = self.history
        migrate(self.database_url, program=program)
        with self.serve(program, "all", MAGIC_LINK_TTL="1s") as hasty:
            expired = self._writer(hasty).ask("expired", "magic_link")
        with self.serve(program, "api") as idle:
            skipped = self._writer(idle).ask("skipped")
            expect(200, idle.api.post("/v1/users/skipped/revoke", json={}))

        with self.serve(program, "all", SEND_TIMEOUT="60s") as server:
            api, writer = server.api, self._writer(server)
            writer.issue_live_credentials()
            writer.end_credentials()
            writer.hold_emails_back()
            if self.format > 1:
                writer.use_format_2()
            user = {"user_id": "imported", "email": address("imported")}
            expect(200, api.post("/v1/users/batch", json={"users": [user]}))
            api.wait_for_delivery(skipped, "skipped")
            wait_for("expiry", lambda: api.receipt(expired)["token"]["state"] == "expired")
            api.wait_for_delivery(expired, "sent", "skipped", "failed")

            history.waiting += [writer.ask("silent"), writer.ask("busy")]
            api.wait_for_delivery(history.receipts["silent"], "sending")
            wait_for("a refusal", lambda: _is_put_off(api, history.receipts["busy"]))
            server.process.kill()
        # Format 1 learnt of these two states only from SES.
        for state in ("delivered", "complained"):
            change = "UPDATE counterfoil.outbox SET state = %s WHERE receipt_id = %s"
            self.query(change, state, history.receipts[state])

        with self.serve(program, "api") as idle:
            self._writer(idle).leave_mail_waiting()
            history.answers = history.read(idle.api)

    def _writer(self, server: Server) -> Writer:
        return Writer(self.history, self.mail, server.api)


def _is_put_off(api: Api, receipt_id: str) -> bool:
    delivery = api.receipt(receipt_id)["delivery"]
    return bool(delivery["state"] == "pending" and delivery["tries"])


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
