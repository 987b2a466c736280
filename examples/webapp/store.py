"""Passwords, logins and teams, in SQLite. Addresses stay in Counterfoil, so none can go stale."""

import secrets
import sqlite3
from contextlib import closing
from dataclasses import dataclass

from flask import Flask, current_app, g

from counterfoil.types import Granted

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS accounts (user_id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS passwords (user_id TEXT PRIMARY KEY, hash TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS logins (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL,
    expires_at TEXT NOT NULL DEFAULT (datetime('now', '+30 days'))
);
CREATE INDEX IF NOT EXISTS logins_by_user ON logins (user_id);
CREATE TABLE IF NOT EXISTS grants (receipt_id TEXT PRIMARY KEY, login_id TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS expected_grants (
    user_id TEXT NOT NULL,
    receipt_id TEXT NOT NULL,
    PRIMARY KEY (user_id, receipt_id)
);
CREATE TABLE IF NOT EXISTS password_changes (
    login_id TEXT PRIMARY KEY REFERENCES logins ON DELETE CASCADE,
    form_key TEXT NOT NULL,
    old_hash TEXT,
    expires_at TEXT NOT NULL DEFAULT (datetime('now', '+1 minute'))
);
CREATE TABLE IF NOT EXISTS members (
    team_id TEXT NOT NULL,
    user_id TEXT NOT NULL CHECK (user_id <> team_id),
    PRIMARY KEY (team_id, user_id)
);
CREATE INDEX IF NOT EXISTS members_by_user ON members (user_id);
"""

_STOP_EXPECTING = "DELETE FROM expected_grants WHERE user_id = ? AND receipt_id = ?"


@dataclass(frozen=True)
class Login:
    id: str
    user_id: str


def install(app: Flask) -> None:
    with closing(sqlite3.connect(app.config["DATABASE"])) as db:
        db.executescript(SCHEMA)
    app.teardown_appcontext(_disconnect)


def find_login(login_id: str) -> Login | None:
    query = "SELECT id, user_id FROM logins WHERE id = ? AND expires_at > datetime('now')"
    row = _database().execute(query, (login_id,)).fetchone()
    return Login(*row) if row else None


def has_signed_in(user_id: str) -> bool:
    query = "SELECT 1 FROM accounts WHERE user_id = ?"
    return bool(_database().execute(query, (user_id,)).fetchone() or password_hash(user_id))


def has_granted(receipt_id: str) -> bool:
    return bool(_column("SELECT login_id FROM grants WHERE receipt_id = ?", receipt_id))


def password_hash(user_id: str) -> str | None:
    row = _database().execute("SELECT hash FROM passwords WHERE user_id = ?", (user_id,)).fetchone()
    return row[0] if row else None


def log_in_by_password(user_id: str, checked_hash: str) -> Login:
    """The login opens nothing if a reset came while the hash was checked."""
    login = Login(secrets.token_urlsafe(), user_id)
    with _database() as db:
        db.execute(
            "INSERT INTO logins (id, user_id)"
            " SELECT ?, user_id FROM passwords WHERE user_id = ? AND hash = ?",
            (login.id, user_id, checked_hash),
        )
    return login


def log_in_by_grant(grant: Granted, new_hash: str | None = None) -> Login:
    """Act on a grant once, and return the same login to every repeat of it.

    Otherwise the abandoned half of a double click could end the login of the other half.
    """
    receipt_id, login = grant["receipt_id"], Login(secrets.token_urlsafe(), str(grant["user_id"]))
    with _database() as db:
        db.execute(_STOP_EXPECTING, (login.user_id, receipt_id))
        claim = "INSERT OR IGNORE INTO grants VALUES (?, ?)"
        if db.execute(claim, (receipt_id, login.id)).rowcount:
            # Whoever had the account before its address was proven may not have been the owner.
            if grant["newly_verified"]:
                _lock_out(db, login.user_id)
            db.execute("INSERT OR IGNORE INTO accounts VALUES (?)", (login.user_id,))
            db.execute("INSERT INTO logins (id, user_id) VALUES (?, ?)", (login.id, login.user_id))
        else:
            query = "SELECT login_id FROM grants WHERE receipt_id = ?"
            login = Login(db.execute(query, (receipt_id,)).fetchone()[0], login.user_id)
        # On a repeat too, since the form may have come again with a corrected password.
        if new_hash:
            _set_password(db, login, new_hash)
    return login


def expect_grant(offer: Granted) -> None:
    with _database() as db:
        db.execute(
            "INSERT OR IGNORE INTO expected_grants SELECT :user_id, :receipt_id"
            " WHERE NOT EXISTS (SELECT 1 FROM grants WHERE receipt_id = :receipt_id)",
            offer,
        )


def expected_grants(user_id: str) -> list[str]:
    return _column("SELECT receipt_id FROM expected_grants WHERE user_id = ?", user_id)


def stop_expecting(receipt_id: str, user_id: str, *, was_granted: bool) -> None:
    """Does nothing if the grant has arrived meanwhile, since the password is then the new one."""
    with _database() as db:
        if db.execute(_STOP_EXPECTING, (user_id, receipt_id)).rowcount and was_granted:
            _lock_out(db, user_id)


def lock_out(user_id: str) -> None:
    with _database() as db:
        _lock_out(db, user_id)


def change_password(login: Login, new_hash: str, form_key: str, old_hash: str | None) -> bool:
    """Ends the user's other logins. False if a reset has just ended this one."""
    with _database() as db:
        db.execute("DELETE FROM password_changes WHERE expires_at <= datetime('now')")
        if not _set_password(db, login, new_hash):
            return False
        db.execute(
            "REPLACE INTO password_changes (login_id, form_key, old_hash) VALUES (?, ?, ?)",
            (login.id, form_key, old_hash),
        )
    return True


def password_hash_before(login: Login, form_key: str) -> str | None:
    """The password's hash as this form found it, even if the form has just changed it."""
    query = (
        "SELECT old_hash FROM password_changes"
        " WHERE login_id = ? AND form_key = ? AND expires_at > datetime('now')"
        " UNION ALL SELECT hash FROM passwords WHERE user_id = ?"
    )
    row = _database().execute(query, (login.id, form_key, login.user_id)).fetchone()
    return row[0] if row else None


def log_out(login_id: str) -> None:
    with _database() as db:
        db.execute("DELETE FROM logins WHERE id = ?", (login_id,))


def join(team_id: str, user_id: str) -> None:
    with _database() as db:
        db.execute("INSERT OR IGNORE INTO members VALUES (?, ?)", (team_id, user_id))


def members_of(team_id: str) -> list[str]:
    return _column("SELECT user_id FROM members WHERE team_id = ? ORDER BY rowid", team_id)


def teams_of(user_id: str) -> list[str]:
    return _column("SELECT team_id FROM members WHERE user_id = ? ORDER BY rowid", user_id)


def forget(user_id: str) -> None:
    with _database() as db:
        _lock_out(db, user_id)
        db.execute("DELETE FROM members WHERE ? IN (team_id, user_id)", (user_id,))
        db.execute("DELETE FROM expected_grants WHERE user_id = ?", (user_id,))
        db.execute("DELETE FROM accounts WHERE user_id = ?", (user_id,))


def _column(query: str, parameter: str) -> list[str]:
    return [value for (value,) in _database().execute(query, (parameter,))]


def _set_password(db: sqlite3.Connection, login: Login, new_hash: str) -> bool:
    write = "REPLACE INTO passwords SELECT user_id, ? FROM logins WHERE id = ?"
    if not db.execute(write, (new_hash, login.id)).rowcount:
        return False
    db.execute("DELETE FROM logins WHERE user_id = ? AND id <> ?", (login.user_id, login.id))
    return True


def _lock_out(db: sqlite3.Connection, user_id: str) -> None:
    db.execute("DELETE FROM logins WHERE user_id = ?", (user_id,))
    db.execute("DELETE FROM passwords WHERE user_id = ?", (user_id,))


def _database() -> sqlite3.Connection:
    if "database" not in g:
        g.database = sqlite3.connect(current_app.config["DATABASE"], timeout=30)
        g.database.execute("PRAGMA foreign_keys = ON")
    connection: sqlite3.Connection = g.database
    return connection


def _disconnect(_: BaseException | None) -> None:
    if connection := g.pop("database", None):
        connection.close()
