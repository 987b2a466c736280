"""All the functions on one database and one queue. The test plays the part of AWS between them."""

import base64
import json
import os
import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from tests.functions.database import Database
from tests.functions.emulator import Function
from tests.functions.events import FEEDBACK_TOPIC, http_event, queue_event, sample, sns_event
from tests.functions.ministack import MiniStack
from tests.functions.ses_reports import SentEmail
from tests.harness.api import Api, Json
from tests.harness.environment import aws_environment
from tests.harness.settings import API_KEY, environment, settings

PUBLIC_URL = "https://auth.example.com"

_PUBLIC_ROUTES = {
    "/v1/email-verifications/consume": "consume",
    "/confirm": "consume",
    "/healthz": "consume",
    "/livez": "consume",
    "/v1/email-verifications/resend": "resend",
    "/confirm/resend": "resend",
}


class Deployment(ExitStack):
    """A function starts at its first use, with `settings` and `env` as they are by then."""

    def __init__(self, database: Database, aws: MiniStack, folder: Path) -> None:
        super().__init__()
        self.database, self.aws, self._folder = database, aws, folder
        self.queue_url = aws.client("sqs").create_queue(QueueName=database.name)["QueueUrl"]
        self.settings = settings(
            database.application_url,
            PUBLIC_URL=PUBLIC_URL,
            QUEUE_URL=self.queue_url,
            FEEDBACK_TOPIC_ARN=FEEDBACK_TOPIC,
            ADMIN_SECRET_ARN=aws.store_secret(database.owner, database.owner_url),
            # The most that an operator can ask for, so that any leak would show.
            LOG_LEVEL="trace",
        )
        self.env = aws_environment(aws.url) | {"RUST_LOG": "trace", "AWS_LAMBDA_LOG_LEVEL": "trace"}
        self.api = self.enter_context(_Gateway(self))
        self.address = f"person-{secrets.token_hex(4)}@example.org"
        self._warm: dict[str, Function] = {}
        self._started: list[Function] = []

    def __getitem__(self, name: str) -> Function:
        return self._warm.get(name) or self.restart(name)

    def restart(self, name: str) -> Function:
        env = environment(self.settings, self.env)
        if name == "consume":
            # As the template has it beside its own database.
            env["SSL_CERT_FILE"] = os.devnull
        log = self._folder / f"{len(self._started)}-{name}.log"
        self._warm[name] = self.enter_context(Function(name, env, log))
        self._started.append(self._warm[name])
        return self._warm[name]

    def logs(self) -> str:
        return "".join(function.output() for function in self._started)

    def run_schedule(self, name: str) -> None:
        self[name].invoke(sample(name))

    def take_queue(self) -> list[str]:
        """Empty the queue, and return the bodies of its messages."""
        sqs, bodies = self.aws.client("sqs"), []
        wanted = {"MaxNumberOfMessages": 10, "MessageAttributeNames": ["All"]}
        while messages := sqs.receive_message(QueueUrl=self.queue_url, **wanted).get("Messages"):
            for message in messages:
                assert not message.get("MessageAttributes")
                bodies.append(message["Body"])
                sqs.delete_message(QueueUrl=self.queue_url, ReceiptHandle=message["ReceiptHandle"])
        return bodies

    def send(self, *bodies: str) -> None:
        """Hand messages to the sender, which must acknowledge them all."""
        assert bodies
        assert self["sender"].invoke(queue_event(*bodies)) == {"batchItemFailures": []}

    def send_receipt(self, receipt_id: str) -> None:
        self.send(json.dumps({"receipt_id": receipt_id}))

    def ask(self) -> str:
        """Queue a verification email for user 1, and return the receipt's id."""
        receipt = self.api.ask(user_id="1", email=self.address)
        assert receipt["decision"] == "queued"
        return str(receipt["receipt_id"])

    def ask_and_send(self) -> SentEmail:
        receipt_id = self.ask()
        self.send_receipt(receipt_id)
        (only_try,) = self.delivery(receipt_id)["tries"]
        return SentEmail(receipt_id, only_try["provider_message_id"], self.address)

    def report(self, *messages: str) -> None:
        for message in messages:
            self["feedback"].invoke(sns_event(message))

    def delivery(self, receipt_id: str) -> Json:
        delivery: Json = self.api.receipt(receipt_id)["delivery"]
        return delivery

    def event_types(self) -> list[str]:
        return [event["type"] for event in self.api.get("/v1/events").json()["events"]]

    def suppressions(self) -> list[Json]:
        return list(self.api.get("/v1/suppressions").json()["suppressions"])

    def let_outbox_age(self, interval: str) -> None:
        self.database.query(
            "UPDATE counterfoil.outbox SET (created_at, due_at, pushed_at) ="
            " (SELECT created_at - age, due_at - age, pushed_at - age"
            " FROM CAST(%s AS interval) age)",
            interval,
        )


class _Gateway(Api):
    """Turns each request into an invocation."""

    def __init__(self, deployment: Deployment) -> None:
        super().__init__(PUBLIC_URL, API_KEY)
        self._deployment = deployment

    def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        function = self._deployment[_PUBLIC_ROUTES.get(request.url.path, "server-api")]
        answer = function.invoke(http_event(request))
        body = answer.get("body") or ""
        content = base64.b64decode(body) if answer["isBase64Encoded"] else body.encode()
        return httpx.Response(
            answer["statusCode"], headers=answer["headers"], content=content, request=request
        )
