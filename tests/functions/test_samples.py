"""Every sample in `events/`, run as the manual says: `scripts/invoke` beside `counterfoil dev`."""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg
import pytest

from tests.functions.emulator import CARGO_BUILD, FUNCTIONS
from tests.functions.ministack import MiniStack, token_in
from tests.harness.binaries import ROOT
from tests.harness.command import DevServer, dev
from tests.harness.environment import aws_environment
from tests.harness.settings import environment
from tests.harness.stubs import Receiver
from tests.harness.waiting import PATIENCE


@dataclass
class Samples:
    server: DevServer
    aws: MiniStack
    settings: dict[str, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)

    def invoke(self, sample: str, **blanks: str) -> Any:
        self.used.add(sample)
        command: list[str | Path] = [
            *(sys.executable, ROOT / "scripts/invoke", sample.partition(".")[0]),
            *("-e", ROOT / "events" / f"{sample}.json"),
            *(("--binaries", CARGO_BUILD) if CARGO_BUILD else ()),
            *(f"{name}={value}" for name, value in blanks.items()),
        ]
        done = subprocess.run(
            command,
            cwd=self.server.folder.parent,
            env=environment(self.settings, aws_environment(self.aws.url)),
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def take_queue(self) -> list[str]:
        sqs, queue = self.aws.client("sqs"), self.settings["QUEUE_URL"]
        found = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10, VisibilityTimeout=600)
        return [json.loads(message["Body"])["receipt_id"] for message in found.get("Messages", [])]


@pytest.fixture
def samples(aws: MiniStack, tmp_path: Path) -> Iterator[Samples]:
    queue_url = aws.client("sqs").create_queue(QueueName="samples")["QueueUrl"]
    with dev(tmp_path / "dev.log", {"EMAIL_VERIFICATION_COOLDOWN": "0s"}, role="api") as server:
        yield Samples(server, aws, {"QUEUE_URL": queue_url})


def test_every_sample_has_its_effect(samples: Samples, receiver: Receiver) -> None:
    api = samples.server.api
    for migration in ("migrate", "migrate.cloudformation"):
        with psycopg.connect(samples.server.database_url) as connection:
            connection.execute("DROP SCHEMA counterfoil CASCADE")
        assert api.get("/healthz").status_code == 503
        samples.invoke(migration, RESPONSE_URL=receiver.url)
        assert api.get("/healthz").status_code == 200
    assert receiver.requests.pop().json()["Status"] == "SUCCESS"

    first = json.loads(samples.invoke("server-api")["body"])["receipt_id"]
    assert samples.take_queue() == [first]
    assert samples.invoke("resend")["statusCode"] == 202
    (second,) = samples.take_queue()
    assert api.receipt(second)["supersedes_receipt_id"] == first
    samples.invoke("outbox-poller")
    assert sorted(samples.take_queue()) == sorted([first, second])

    for receipt_id in (first, second):
        samples.invoke("sender", RECEIPT_ID=receipt_id)
    assert api.receipt(first)["delivery"]["state"] == "skipped"
    token = token_in(api.inbox_message(second)["link"])

    assert token in samples.invoke("consume.page", TOKEN=token)["body"]
    assert api.user("42")["state"] == "unverified"
    assert samples.invoke("consume", TOKEN=token)["statusCode"] == 200
    assert api.user("42")["state"] == "verified"

    for report, state in (("feedback", "delivered"), ("feedback.bounce", "bounced")):
        samples.invoke(report, RECEIPT_ID=second, MESSAGE_ID="sample-1")
        assert api.receipt(second)["delivery"]["state"] == state

    samples.settings |= {"WEBHOOK_URL": receiver.url, "WEBHOOK_SECRETS": f"whsec_{'A' * 32}"}
    samples.invoke("notifier")
    pushed = {request.json()["type"] for request in receiver.requests}
    assert pushed == {"user_verified", "delivery_bounced"}

    samples.settings["RETENTION"] = "0s"
    samples.invoke("janitor")
    assert api.get("/v1/users/42/timeline").json()["receipts"] == []

    assert samples.used == {path.stem for path in ROOT.glob("events/*.json")}
    assert samples.used >= set(FUNCTIONS)
