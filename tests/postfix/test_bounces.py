"""Postfix accepts an email, fails to deliver it, and pipes its bounce to `counterfoil feedback`."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.harness.command import Server, run, serve
from tests.harness.mail_server import MailServer
from tests.harness.settings import settings
from tests.postfix.instance import RETURN_PATH, Postfix, run_postfix

FEEDBACK_KEY = "test-feedback-key-0123456789abcdefghijk"


@pytest.fixture
def postfix(mail: MailServer) -> Iterator[Postfix]:
    with run_postfix(next_hop=mail.port) as running:
        yield running


@pytest.fixture
def server(postfix: Postfix, database_url: str, tmp_path: Path) -> Iterator[Server]:
    chosen = settings(
        database_url,
        TRANSPORTS=f"smtp://127.0.0.1:{postfix.port}",
        RETURN_PATH=RETURN_PATH,
        FEEDBACK_KEYS=FEEDBACK_KEY,
    )
    with serve(chosen, tmp_path / "serve.log") as started:
        yield started
        assert "@example.org" not in started.process.output()


def test_a_late_bounce_suppresses_the_address(postfix: Postfix, server: Server) -> None:
    postfix.pipe_to(server.url, FEEDBACK_KEY)
    receipt_id = server.api.ask(user_id="ann", email="gone@example.org")["receipt_id"]
    postfix.wait_for_pipe("sent")

    delivery = server.api.receipt(receipt_id)["delivery"]
    assert (delivery["state"], delivery["reason"]) == ("bounced", "reported_no_mailbox")
    assert [tried["outcome"] for tried in delivery["tries"]] == ["accepted"]
    assert server.api.ask(user_id="ann")["decision"] == "suppressed_undeliverable"


def test_postfix_keeps_a_bounce_until_it_can_be_posted(postfix: Postfix, server: Server) -> None:
    postfix.pipe_to(server.url, "not-yet-the-right-key-0123456789abcdefg")
    receipt_id = server.api.ask(user_id="ann", email="gone@example.org")["receipt_id"]
    postfix.wait_for_pipe("deferred")
    server.api.wait_for_delivery(receipt_id, "sent")

    postfix.pipe_to(server.url, FEEDBACK_KEY)
    server.api.wait_for_delivery(receipt_id, "bounced")


def try_out(server: Server, address: str, wait: str = "30s") -> tuple[int, str]:
    chosen = {"PUBLIC_URL": server.url, "API_KEY": server.key}
    done = run("doctor", "--send-to", address, "--wait", wait, chosen=chosen)
    return done.returncode, done.stdout


def test_the_doctor_proves_the_way_out_and_back(postfix: Postfix, server: Server) -> None:
    postfix.pipe_to(server.url, FEEDBACK_KEY)
    status, said = try_out(server, "ann@example.org")
    assert status == 0 and "The email left." in said and "found its receipt" in said, said

    status, said = try_out(server, "gone@example.org")
    assert status == 1 and "no such mailbox" in said and "found its receipt" in said, said


def test_the_doctor_tells_a_missing_pipe_from_a_wrong_key(postfix: Postfix, server: Server) -> None:
    status, said = try_out(server, "ann@example.org", "4s")
    assert status == 1 and "The email left." in said and "No report came" in said, said

    postfix.pipe_to(server.url, "not-the-right-key-0123456789abcdefghijk")
    postfix.process.wait_for("the refusal", lambda: '"status":401' in server.process.output())
    status, said = try_out(server, "ann@example.org", "8s")
    assert status == 1 and "wrong key" in said, said
