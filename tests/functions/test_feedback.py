"""SES's reports, however late, early, often or false."""

import dataclasses
import json
import uuid

import pytest

from tests.functions.deployment import Deployment
from tests.functions.events import sns_event
from tests.functions.ses_reports import SentEmail
from tests.harness.stubs import Answer, Request, Ses


@pytest.fixture
def sent(functions: Deployment) -> SentEmail:
    functions.settings["EMAIL_VERIFICATION_COOLDOWN"] = "0s"
    return functions.ask_and_send()


def state(functions: Deployment, email: SentEmail) -> str:
    return str(functions.delivery(email.receipt_id)["state"])


def next_decision(functions: Deployment) -> str:
    return str(functions.api.ask(user_id="1")["decision"])


def test_a_report_lands_on_its_own_receipt(functions: Deployment, sent: SentEmail) -> None:
    later = functions.ask_and_send()
    functions.report(sent.send(), sent.delivery())
    assert (state(functions, sent), state(functions, later)) == ("delivered", "sent")


@pytest.mark.parametrize("subtype", ["General", "OnAccountSuppressionList"])
def test_a_permanent_bounce_suppresses(
    functions: Deployment, sent: SentEmail, subtype: str
) -> None:
    functions.report(sent.bounce(subtype=subtype))

    assert state(functions, sent) == "bounced"
    (suppression,) = functions.suppressions()
    assert (suppression["reason"], suppression["receipt_id"]) == ("bounce", sent.receipt_id)
    assert next_decision(functions) == "suppressed_undeliverable"


def test_a_complaint_suppresses(functions: Deployment, sent: SentEmail) -> None:
    functions.report(sent.delivery(), sent.complaint())

    assert state(functions, sent) == "complained"
    assert [each["reason"] for each in functions.suppressions()] == ["complaint"]
    assert next_decision(functions) == "suppressed_undeliverable"


def test_a_transient_bounce_suppresses_nothing(functions: Deployment, sent: SentEmail) -> None:
    functions.report(sent.bounce("Transient", "MailboxFull"))

    assert state(functions, sent) == "bounced"
    assert functions.suppressions() == []
    assert next_decision(functions) == "queued"


def test_not_spam_is_no_complaint(functions: Deployment, sent: SentEmail) -> None:
    functions.report(sent.delivery(), sent.complaint("not-spam"))

    assert state(functions, sent) == "delivered"
    assert functions.suppressions() == []
    assert next_decision(functions) == "queued"


def test_a_delay_shows_and_sends_nothing_again(functions: Deployment, sent: SentEmail) -> None:
    functions.report(sent.delay())
    functions.let_outbox_age("10 minutes")
    functions.send_receipt(sent.receipt_id)

    assert state(functions, sent) == "sent"
    assert functions.event_types()[-1] == "delivery_deferred"
    assert len(functions.aws.emails_to(sent.to)) == 1


def test_repeated_reports_count_once(functions: Deployment, sent: SentEmail) -> None:
    before = functions.event_types()
    functions.report(*[sent.send(), sent.delay(), sent.delivery(), sent.complaint()] * 2)

    added = functions.event_types()[len(before) :]
    assert added == ["delivery_deferred", "delivery_delivered", "delivery_complained"]


def test_a_repeated_bounce_does_not_restore_a_lifted_suppression(
    functions: Deployment, ses: Ses, sent: SentEmail
) -> None:
    functions.report(sent.bounce())
    (suppression,) = functions.suppressions()
    assert functions.api.delete(f"/v1/suppressions/{suppression['id']}").status_code == 204
    functions.report(sent.bounce())
    assert functions.suppressions() == []


@pytest.mark.parametrize(("last", "expected"), [("bounce", "bounced"), ("complaint", "complained")])
def test_older_reports_that_come_late_undo_nothing(
    functions: Deployment, sent: SentEmail, last: str, expected: str
) -> None:
    functions.report(getattr(sent, last)(), sent.delivery(), sent.delay(), sent.send())

    assert state(functions, sent) == expected
    assert len(functions.suppressions()) == 1


@pytest.mark.parametrize("answered", [True, False])
def test_a_report_that_beats_the_senders_own_record_stands(
    functions: Deployment, ses: Ses, answered: bool
) -> None:
    email = SentEmail(functions.ask(), "early-1", functions.address)

    def report_first(_: Request) -> Answer | None:
        functions.report(email.delivery())
        return Answer(content={"MessageId": email.message_id}) if answered else None

    ses.on_send = report_first
    functions.send_receipt(email.receipt_id)
    functions.let_outbox_age("10 minutes")
    functions.send_receipt(email.receipt_id)

    delivery = functions.delivery(email.receipt_id)
    assert delivery["state"] == "delivered"
    (only_try,) = delivery["tries"]
    assert (only_try["outcome"], only_try["provider_message_id"]) == ("accepted", "early-1")
    assert len(ses.sends()) == 1
    assert functions.event_types().count("delivery_sent") == 1


def test_a_report_settles_a_try_whose_result_was_unknown(functions: Deployment, ses: Ses) -> None:
    email = SentEmail(functions.ask(), "lost-1", functions.address)
    ses.on_send = lambda _: None
    functions.send_receipt(email.receipt_id)
    assert state(functions, email) == "pending"

    functions.report(email.send())
    functions.let_outbox_age("10 minutes")
    functions.send_receipt(email.receipt_id)
    assert state(functions, email) == "sent"
    assert len(ses.sends()) == 1


def test_forged_and_unrelated_reports_change_nothing(
    functions: Deployment, sent: SentEmail
) -> None:
    def bounce_with(**changes: object) -> str:
        return dataclasses.replace(sent, **changes).bounce()  # type: ignore[arg-type]

    untagged = json.loads(sent.bounce())
    del untagged["mail"]["tags"]
    unsent = functions.api.ask(user_id="2", email=f"2.{sent.to}")["receipt_id"]
    events = {
        "another topic": sns_event(sent.bounce(), "arn:aws:sns:us-east-1:999999999999:other"),
        "another message": sns_event(bounce_with(message_id="another")),
        "another recipient": sns_event(bounce_with(to="victim@example.org")),
        "a try never made": sns_event(bounce_with(try_number=2)),
        "an email never sent": sns_event(bounce_with(receipt_id=unsent, to=f"2.{sent.to}")),
        "an unknown receipt": sns_event(bounce_with(receipt_id=str(uuid.uuid4()))),
        "a malformed tag": sns_event(bounce_with(receipt_id=sent.to)),
        "another application's email": sns_event(json.dumps(untagged)),
        "an unknown kind": sns_event(sent.bounce().replace('"Bounce"', '"Open"')),
        "SES's greeting": sns_event("Successfully validated SNS topic for Amazon SES."),
    }

    def snapshot() -> object:
        deliveries = [functions.delivery(each) for each in (sent.receipt_id, unsent)]
        return deliveries, functions.suppressions(), functions.event_types()

    before = snapshot()
    for case, event in events.items():
        functions["feedback"].invoke(event)
        assert snapshot() == before, case

    functions.report(sent.bounce())
    assert snapshot() != before
