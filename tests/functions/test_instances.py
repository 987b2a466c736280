"""An instance's life on Lambda: its start, long idle spells, and connections that die in them."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pytest

from tests.functions.deployment import Deployment
from tests.functions.emulator import FUNCTIONS
from tests.harness.waiting import wait_for

KEEP_ACTIVE = {"keep_active": True}


class Sqs(ThreadingHTTPServer):
    """Keeps connections open, as SQS does, and notes what was asked on which."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.calls: list[tuple[int, str]] = []
        self.closed: set[int] = set()
        self.drop_next = False

    def actions(self) -> list[str]:
        return [action for _, action in self.calls]


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Sqs

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.drop_next:
            self.server.drop_next, self.close_connection = False, True
            return
        action = self.headers["X-Amz-Target"].removeprefix("AmazonSQS.")
        self.server.calls.append((self.client_address[1], action))
        content = json.dumps({"Successful": [], "Failed": []}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def finish(self) -> None:
        super().finish()
        self.server.closed.add(self.client_address[1])

    def log_message(self, *_: Any) -> None:
        pass


@pytest.fixture
def sqs(functions: Deployment) -> Iterator[Sqs]:
    with Sqs() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        functions.env["AWS_ENDPOINT_URL_SQS"] = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


def test_the_daily_call_does_nothing(unmigrated: Deployment) -> None:
    for function in FUNCTIONS:
        assert unmigrated[function].invoke(KEEP_ACTIVE) is None
        assert not unmigrated[function].metrics()["requests"]
    assert unmigrated.database.query("SELECT FROM pg_namespace WHERE nspname = 'counterfoil'") == []


@pytest.mark.parametrize("function", ["resend", "server-api"])
def test_an_instance_connects_before_its_first_request(
    functions: Deployment, sqs: Sqs, function: str
) -> None:
    # The emulator starts a function only for an event, and this one uses no connection.
    functions[function].invoke(KEEP_ACTIVE)

    backends = "SELECT count(*) FROM pg_stat_activity WHERE usename = %s"
    assert functions.database.query(backends, functions.database.application_role) == [(1,)]
    assert sqs.actions() == ["GetQueueAttributes"]


def test_a_push_survives_a_connection_that_died_while_idle(functions: Deployment, sqs: Sqs) -> None:
    functions["server-api"].invoke(KEEP_ACTIVE)
    sqs.drop_next = True
    functions.ask()
    assert not sqs.drop_next
    assert sqs.actions()[-1].startswith("SendMessage")


def test_an_idle_connection_is_given_up_long_before_the_sdks_ninety_seconds(
    functions: Deployment, sqs: Sqs
) -> None:
    functions.ask()
    connection, _ = sqs.calls[-1]
    wait_for("the function to close its connection", lambda: connection in sqs.closed)


def test_a_quiet_instance_connects_before_the_floor_whoever_is_asked_for(
    functions: Deployment, sqs: Sqs
) -> None:
    functions.ask()
    wait_for("the function to close its connection", lambda: sqs.calls[-1][0] in sqs.closed)
    sqs.calls.clear()
    body = {"flow": "email_verification", "email": "nobody@example.org"}
    assert functions.api.post("/v1/auth-emails", json=body).status_code == 404
    assert sqs.actions() == ["GetQueueAttributes"]
