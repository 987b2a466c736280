"""The first transport is killed in the middle of a backlog, and later comes back."""

import itertools
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.functions.ministack import run_ministack
from tests.harness.binaries import ROOT
from tests.harness.command import serve
from tests.harness.environment import aws_environment
from tests.harness.ports import free_port
from tests.harness.process import Process
from tests.harness.settings import settings
from tests.harness.waiting import PATIENCE, wait_for

EMAILS, KILLED_AT = 1000, 500


@dataclass(frozen=True)
class Transport:
    entry: str
    recipients: Callable[[], list[str]]
    env: dict[str, str] = field(default_factory=dict)


@contextmanager
def smtp_server(folder: Path, name: str, port: int, *last: str) -> Iterator[Transport]:
    file = folder / f"{name}.txt"
    file.touch()
    command = [sys.executable, "-m", "tests.faults.mortal_mail_server", str(port), str(file), *last]
    with Process(command, folder / "smtp.log", cwd=ROOT) as server:
        server.wait_for_port(port)
        yield Transport(f"smtp://127.0.0.1:{port}?name={name}", lambda: file.read_text().split())


@pytest.fixture(params=["smtp", "ses"])
def second(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Transport]:
    if request.param == "smtp":
        with smtp_server(tmp_path, "second", free_port()) as transport:
            yield transport
        return
    with run_ministack(tmp_path) as aws:

        def recipients() -> list[str]:
            url = f"{aws.url}/_ministack/ses/messages"
            accounts = httpx.get(url, trust_env=False, timeout=PATIENCE).json()["messages"]
            return [email["To"][0] for emails in accounts.values() for email in emails]

        yield Transport("ses", recipients, aws_environment(aws.url))


def test_no_email_is_lost_and_only_an_unknown_try_is_copied(
    database_url: str, tmp_path: Path, second: Transport
) -> None:
    port = free_port()
    with (
        serve(settings(database_url), tmp_path / "api.log", role="api") as server,
        psycopg.connect(database_url, autocommit=True) as database,
        smtp_server(tmp_path, "first", port, str(KILLED_AT)) as first,
    ):

        def ask(number: int) -> str:
            return str(server.api.ask(user_id=number, email=f"{number}@example.org")["receipt_id"])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(ask, range(EMAILS)))
        chosen = settings(database_url, TRANSPORTS=f"{first.entry},{second.entry}", SEND_RATE="off")
        with serve(chosen, tmp_path / "worker.log", role="worker", env=second.env):
            unsent = "SELECT FROM counterfoil.outbox WHERE state <> 'sent'"
            wait_for("every email", lambda: not database.execute(unsent).rowcount, 3 * PATIENCE)

            copies = Counter(first.recipients() + second.recipients())
            assert len(first.recipients()) == KILLED_AT
            assert copies.keys() == {f"{number}@example.org" for number in range(EMAILS)}
            unknown = database.execute("""
                SELECT email FROM counterfoil.delivery_tries
                JOIN counterfoil.auth_email_attempts USING (receipt_id)
                WHERE outcome = 'unknown'""")
            extra = copies - Counter(copies.keys())
            assert extra
            assert extra <= Counter(email for (email,) in unknown)

            numbers = itertools.count(EMAILS)

            def next_transport() -> str:
                delivery = server.api.wait_for_delivery(ask(next(numbers)), "sent")
                return str(delivery["tries"][-1]["transport"])

            with smtp_server(tmp_path, "first", port):
                wait_for("mail to return to the first", lambda: next_transport() == "first")
                assert [next_transport() for _ in range(3)] == ["first"] * 3
