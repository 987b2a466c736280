"""A second stack, which prefers an SMTP provider to SES and hears that provider's reports."""

import base64
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.functions.database import create_database
from tests.functions.emulator import FUNCTIONS, resource_name
from tests.functions.ministack import MiniStack
from tests.harness.api import Api, expect
from tests.harness.mail_server import MailServer, mail_server
from tests.harness.postgres import Postgres
from tests.harness.waiting import wait_for
from tests.stack.stack import Stack, sam_deploy

FEEDBACK_KEY = "test-feedback-key-0123456789abcdefghijk"
APP = "https://app.example.com/continue"


@pytest.fixture(scope="module")
def provider() -> Iterator[MailServer]:
    with mail_server() as running:
        yield running


@pytest.fixture(scope="module")
def stack(
    aws: MiniStack,
    tls_postgres: Postgres,
    project: Path,
    parameters: dict[str, str],
    provider: MailServer,
) -> Stack:
    database = create_database(tls_postgres)
    # One connection, so that emails arrive in the order in which they were chosen.
    first = f"smtp://127.0.0.1:{provider.port}?name=postmark&provider=postmark&connections=1"
    secrets = {
        "DatabaseUrlSecretArn": database.application_url,
        "AdminSecretArn": database.owner_url,
        "TransportsSecretArn": f"{first},ses",
        "FeedbackKeysSecretArn": FEEDBACK_KEY,
    }
    chosen = {name: aws.store_secret(name, value) for name, value in secrets.items()}
    chosen |= {"ReturnPath": "bounces@example.com", "ReplyTo": "help@example.com"}
    deployed = Stack(aws, "providers")
    sam_deploy(deployed, project, parameters | chosen)
    deployed.complete()
    return deployed


def transports_tried(api: Api, receipt_id: str) -> list[tuple[str, str]]:
    tries = api.wait_for_delivery(receipt_id, "sent")["tries"]
    return [(each["transport"], each["outcome"]) for each in tries]


def test_only_the_functions_that_need_them_get_the_providers_secrets(stack: Stack) -> None:
    def holders(secret: str) -> set[str]:
        return {each for each in FUNCTIONS if secret in str(stack.environment(resource_name(each)))}

    assert holders("provider=postmark") == {"sender", "server-api", "migrate"}
    assert holders(FEEDBACK_KEY) == {"server-api", "migrate"}


def test_a_providers_bounce_suppresses_the_next_request(
    stack: Stack, api: Api, browser: Api, provider: MailServer
) -> None:
    address = "left@example.org"
    receipt_id = api.ask(user_id="left", email=address)["receipt_id"]
    assert transports_tried(api, receipt_id) == [("postmark", "accepted")]
    email = provider.email(receipt_id)
    assert email.return_path == "bounces@example.com"
    assert email.message["Reply-To"] == "help@example.com"

    # Postmark returns each of these headers in its report.
    prefix = "x-pm-metadata-"
    metadata = {
        name[len(prefix) :]: value
        for name, value in email.message.items()
        if name.lower().startswith(prefix)
    }
    report = {
        "RecordType": "Bounce",
        "Type": "HardBounce",
        "TypeCode": 1,
        "MessageID": "883953f4-6105-42a2-a16a-77a8eac79483",
        "Details": "smtp;550 5.1.1 The email account that you tried to reach does not exist.",
        "Email": address,
        "Metadata": metadata,
    }
    login = base64.b64encode(f"postmark:{FEEDBACK_KEY}".encode()).decode()
    expect(401, browser.post("/v1/feedback/postmark", json=report))
    answer = browser.post(
        "/v1/feedback/postmark", json=report, headers={"Authorization": f"Basic {login}"}
    )

    assert expect(200, answer) == {"applied": 1, "ignored": 0}
    assert api.receipt(receipt_id)["delivery"]["state"] == "bounced"
    assert api.ask(user_id="left")["decision"] == "suppressed_undeliverable"


def test_an_urgent_email_passes_a_backlog_whose_messages_came_first(
    stack: Stack, api: Api, provider: MailServer
) -> None:
    functions, mapping = stack.aws.client("lambda"), stack.physical_id("SenderMapping")
    functions.update_event_source_mapping(UUID=mapping, Enabled=False)
    try:
        backlog = [api.ask(user_id=n, email=f"{n}@example.org")["receipt_id"] for n in range(30)]
        urgent = api.ask("magic_link", user_id="urgent", email="urgent@example.org", link_url=APP)
        assert not [each for each in provider.emails if each.receipt_id in backlog]
        already_sent = len(provider.emails)
    finally:
        functions.update_event_source_mapping(UUID=mapping, Enabled=True)

    for receipt_id in (*backlog, urgent["receipt_id"]):
        api.wait_for_delivery(receipt_id, "sent")
    order = [email.receipt_id for email in provider.emails[already_sent:]]
    assert sorted(order) == sorted([*backlog, urgent["receipt_id"]])
    # Several senders start at once, and mail that has waited long keeps a share of the turns.
    assert order.index(urgent["receipt_id"]) < 5


def test_mail_moves_to_ses_while_the_provider_is_down_and_then_returns(
    stack: Stack, api: Api, provider: MailServer
) -> None:
    provider.down = True
    try:
        receipt_id = api.ask(user_id="moved", email="moved@example.org")["receipt_id"]
        assert transports_tried(api, receipt_id) == [("postmark", "refused"), ("ses", "accepted")]
        assert len(stack.aws.emails_to("moved@example.org")) == 1
        assert provider.copies(receipt_id) == []
    finally:
        provider.down = False

    numbers = iter(range(1000))

    def leaves_by_the_provider() -> bool:
        user_id = f"later.{next(numbers)}"
        receipt_id = api.ask(user_id=user_id, email=f"{user_id}@example.org")["receipt_id"]
        return transports_tried(api, receipt_id) == [("postmark", "accepted")]

    wait_for("mail to return to the provider", leaves_by_the_provider)


def test_a_deferred_email_is_tried_again_without_the_poller(
    stack: Stack, api: Api, provider: MailServer
) -> None:
    (rule,) = stack.aws.client("events").list_rule_names_by_target(
        TargetArn=stack.function("OutboxPollerFunction")["FunctionArn"]
    )["RuleNames"]
    stack.aws.client("events").disable_rule(Name=rule)
    address = "greylisted@example.org"
    receipt_id = api.ask(user_id="greylisted", email=address)["receipt_id"]
    wait_for("a first try", lambda: api.receipt(receipt_id)["delivery"]["reason"])

    provider.mended.add(address)

    assert transports_tried(api, receipt_id)[-1][1] == "accepted"
