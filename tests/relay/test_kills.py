"""Exactly one receipt for each message, while the service and the relay are killed."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psycopg

from tests.harness.command import start_relay, start_serve
from tests.harness.ports import free_port
from tests.harness.settings import settings
from tests.harness.waiting import PATIENCE, wait_for
from tests.relay.installation import logged_in, submit

MESSAGES = 1000


def test_every_message_has_one_receipt(database_url: str, tmp_path: Path) -> None:
    port, chosen, choose = free_port(), settings(database_url), random.Random(20)
    own = {"PUBLIC_URL": chosen["PUBLIC_URL"], "RELAY_LISTEN": f"127.0.0.1:{port}"}
    starts = [
        partial(start_serve, chosen, tmp_path / "serve.log", role="api"),
        partial(start_relay, own, tmp_path / "relay.log"),
    ]
    named: dict[str, str] = {}

    def send_as_a_mail_server_would(number: int) -> None:
        address, deadline = f"u{number}@example.com", time.monotonic() + PATIENCE
        while address not in named:
            assert time.monotonic() < deadline
            try:
                with logged_in(port) as client:
                    code, answer = submit(client, b"Subject: Hi\r\n\r\n%d\r\n" % number, address)
                    assert code in (250, 451), answer
                    if code == 250:
                        named[address] = answer.split()[-1]
            except OSError:
                time.sleep(0.05)

    processes = [start() for start in starts]
    try:
        with ThreadPoolExecutor(8) as clients:
            sent = clients.map(send_as_a_mail_server_would, range(MESSAGES))
            for after in sorted(choose.sample(range(MESSAGES - 20), 40)):
                wait_for("more messages", lambda: len(named) >= after)  # noqa: B023
                victim = choose.randrange(2)
                processes[victim].kill()
                processes[victim] = starts[victim]()
            list(sent)
    finally:
        for process in processes:
            process.stop()

    with psycopg.connect(database_url) as database:
        stored = "SELECT email, receipt_id::text FROM counterfoil.auth_email_attempts"
        assert sorted(database.execute(stored).fetchall()) == sorted(named.items())
    assert len(named) == MESSAGES
    assert '"replayed":true' in (tmp_path / "serve.log").read_text(), "no kill cost an answer"
