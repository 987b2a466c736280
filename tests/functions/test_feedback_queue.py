"""SES's reports under `serve`, from a queue that is subscribed to the topic."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.functions.ministack import MiniStack
from tests.functions.ses_reports import SentEmail
from tests.harness.command import Server, serve
from tests.harness.environment import aws_environment
from tests.harness.settings import settings
from tests.harness.waiting import wait_for


@dataclass(frozen=True)
class Reports:
    aws: MiniStack
    queue_url: str

    def subscribe(self, *, raw: bool = False) -> str:
        """Make a topic that feeds the queue, and return its ARN."""
        sns, sqs = self.aws.client("sns"), self.aws.client("sqs")
        topic: str = sns.create_topic(Name=uuid.uuid4().hex)["TopicArn"]
        queue = sqs.get_queue_attributes(QueueUrl=self.queue_url, AttributeNames=["QueueArn"])
        sns.subscribe(
            TopicArn=topic,
            Protocol="sqs",
            Endpoint=queue["Attributes"]["QueueArn"],
            Attributes={"RawMessageDelivery": str(raw).lower()},
        )
        return topic

    def publish(self, topic: str, *messages: str) -> None:
        for message in messages:
            self.aws.client("sns").publish(TopicArn=topic, Message=message)

    def left(self) -> int:
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        sqs = self.aws.client("sqs")
        counts = sqs.get_queue_attributes(QueueUrl=self.queue_url, AttributeNames=names)
        return sum(int(counts["Attributes"][name]) for name in names)

    @contextmanager
    def read_by_serve(self, database_url: str, log: Path, **more: str) -> Iterator[Server]:
        chosen = settings(database_url, FEEDBACK_QUEUE_URL=self.queue_url, **more)
        with serve(chosen, log, env=aws_environment(self.aws.url)) as server:
            yield server
        assert "@example.org" not in log.read_text()


@pytest.fixture
def reports(aws: MiniStack) -> Reports:
    created = aws.client("sqs").create_queue(
        QueueName=uuid.uuid4().hex, Attributes={"VisibilityTimeout": "2"}
    )
    return Reports(aws, created["QueueUrl"])


def send(server: Server) -> SentEmail:
    receipt_id = server.api.ask(user_id="ann", email="ann@example.org")["receipt_id"]
    (tried,) = server.api.wait_for_delivery(receipt_id, "sent")["tries"]
    return SentEmail(receipt_id, tried["provider_message_id"], "ann@example.org")


@pytest.mark.parametrize("raw", [False, True], ids=["enveloped", "raw"])
def test_a_bounce_suppresses_and_the_queue_empties(
    reports: Reports, database_url: str, tmp_path: Path, raw: bool
) -> None:
    topic = reports.subscribe(raw=raw)
    with reports.read_by_serve(database_url, tmp_path / "serve.log") as server:
        email = send(server)
        reports.publish(topic, "not a report", email.bounce(), email.bounce())
        server.api.wait_for_delivery(email.receipt_id, "bounced")
        assert server.api.ask(user_id="ann")["decision"] == "suppressed_undeliverable"
        wait_for("the queue to empty", lambda: reports.left() == 0)


def test_only_the_named_topic_is_believed(
    reports: Reports, database_url: str, tmp_path: Path
) -> None:
    ours, other = reports.subscribe(), reports.subscribe()
    log = tmp_path / "serve.log"
    with reports.read_by_serve(database_url, log, FEEDBACK_TOPIC_ARN=ours) as server:
        email = send(server)
        reports.publish(other, email.bounce())
        reports.publish(ours, email.delivery())
        server.api.wait_for_delivery(email.receipt_id, "delivered", "bounced")
        wait_for("the queue to empty", lambda: reports.left() == 0)
        assert server.api.receipt(email.receipt_id)["delivery"]["state"] == "delivered"
