"""What the functions say to SES, and how they take its answers."""

import re
import threading
from base64 import b64decode
from email import message_from_bytes, policy
from email.header import decode_header, make_header
from urllib.parse import unquote

import pytest

from tests.functions.deployment import Deployment
from tests.functions.ministack import token_in
from tests.harness.api import Json
from tests.harness.stubs import Answer, Request, Ses, accept
from tests.harness.waiting import PATIENCE


def pairs(entries: list[Json]) -> dict[str, str]:
    return {entry["Name"]: entry["Value"] for entry in entries}


def text_of(send: Json) -> str:
    return str(send["Content"]["Simple"]["Body"]["Text"]["Data"])


def outcomes(functions: Deployment, receipt_id: str) -> list[str]:
    return [each["outcome"] for each in functions.delivery(receipt_id)["tries"]]


def retry(functions: Deployment) -> None:
    functions.take_queue()
    functions.let_outbox_age("3 minutes")
    functions.run_schedule("outbox-poller")
    functions.send(*functions.take_queue())


def test_an_email_carries_its_headers_tags_and_configuration_set(
    functions: Deployment, ses: Ses
) -> None:
    functions.settings |= {"SES_CONFIGURATION_SET": "auth", "MAIL_FROM": "Acme <hi@example.com>"}
    receipt_id = functions.api.ask(user_id="1", email="Ada@bücher.example.org")["receipt_id"]
    functions.send_receipt(receipt_id)

    (send,) = ses.sends()
    assert send["FromEmailAddress"] == "Acme <hi@example.com>"
    assert send["Destination"] == {"ToAddresses": ["Ada@xn--bcher-kva.example.org"]}
    assert send["ConfigurationSetName"] == "auth"
    assert pairs(send["EmailTags"]) == {"receipt_id": receipt_id, "try": "1"}
    headers = pairs(send["Content"]["Simple"]["Headers"])
    assert headers["X-Receipt-Id"] == receipt_id
    assert receipt_id in headers["References"]
    assert headers["X-Auto-Response-Suppress"] == "OOF, AutoReply"
    # SES refuses an email that brings its own.
    assert not headers.keys() & {"Date", "Message-ID"}
    links = re.findall(r"<a\s[^>]*>", send["Content"]["Simple"]["Body"]["Html"]["Data"])
    assert links
    assert all("ses:no-track" in link for link in links)


def test_a_subject_reaches_ses_in_ascii(functions: Deployment, ses: Ses) -> None:
    functions.settings["PRODUCT_NAME"] = "Bücher 書店"
    functions.ask_and_send()

    subject = ses.sends()[0]["Content"]["Simple"]["Subject"]["Data"]
    assert subject.isascii()
    assert "Bücher 書店" in str(make_header(decode_header(subject)))


@pytest.mark.parametrize(
    ("status", "error_type", "text"),
    [
        (429, "TooManyRequestsException", "Maximum sending rate exceeded."),
        (429, "TooManyRequestsException", "Daily message quota exceeded."),
        (400, "MessageRejected", "Email address is not verified. These failed the check: {to}"),
        (400, "MailFromDomainNotVerifiedException", "The MAIL FROM domain is not verified."),
        (400, "SendingPausedException", "Sending is paused for this account."),
        (400, "AccountSuspendedException", "This account is suspended."),
        (403, "AccessDeniedException", "Not authorized to send to identity/{to}"),
        (404, "NotFoundException", "Configuration set <auth> does not exist."),
    ],
)
def test_the_operators_faults_are_retried_by_the_outbox_alone(
    functions: Deployment, ses: Ses, status: int, error_type: str, text: str
) -> None:
    refusal = Answer(status, {"message": text.format(to=functions.address)}, error_type)
    ses.on_send = lambda _: refusal
    receipt_id = functions.ask()
    functions.send_receipt(receipt_id)

    assert len(ses.sends()) == 1
    delivery = functions.delivery(receipt_id)
    assert delivery["state"] == "pending"
    assert functions.address not in str(delivery)

    ses.on_send = accept
    retry(functions)
    assert outcomes(functions, receipt_id) == ["refused", "accepted"]
    assert functions.suppressions() == []


def test_a_refusal_of_this_recipient_is_final(functions: Deployment, ses: Ses) -> None:
    ses.on_send = lambda _: Answer(400, {"message": "Illegal address"}, "BadRequestException")
    receipt_id = functions.ask()
    functions.send_receipt(receipt_id)
    functions.let_outbox_age("3 minutes")
    functions.send_receipt(receipt_id)

    assert len(ses.sends()) == 1
    assert functions.delivery(receipt_id)["state"] == "failed"


@pytest.mark.parametrize("fault", ["timeout", "hang-up", "server error"])
def test_an_unknown_result_is_one_call_and_its_retry_has_the_same_link(
    functions: Deployment, ses: Ses, fault: str
) -> None:
    given_up = threading.Event()

    def fail(_: Request) -> Answer | None:
        if fault == "timeout":
            given_up.wait(PATIENCE)
        return Answer(500, error_type="InternalFailure") if fault == "server error" else None

    ses.on_send = fail
    functions.settings["SEND_TIMEOUT"] = "1s" if fault == "timeout" else ""
    receipt_id = functions.ask()
    functions.send_receipt(receipt_id)
    given_up.set()
    assert len(ses.sends()) == 1

    ses.on_send = accept
    retry(functions)
    first, second = ses.sends()
    assert outcomes(functions, receipt_id) == ["unknown", "accepted"]
    assert token_in(text_of(first)) == token_in(text_of(second))
    assert pairs(second["EmailTags"])["try"] == "2"


def suppress(functions: Deployment) -> str:
    functions.settings["EMAIL_VERIFICATION_COOLDOWN"] = "0s"
    functions.report(functions.ask_and_send().bounce())
    (suppression,) = functions.suppressions()
    return f"/v1/suppressions/{suppression['id']}"


def deletions(ses: Ses) -> list[str]:
    return [unquote(request.path) for request in ses.requests if request.method == "DELETE"]


@pytest.mark.parametrize("answer", [Answer(), Answer(404, error_type="NotFoundException")])
def test_lifting_a_suppression_lifts_the_one_at_ses_too(
    functions: Deployment, ses: Ses, answer: Answer
) -> None:
    # SES's list tells upper case from lower.
    functions.address = "Ada+Work@example.org"
    ses.on_delete = answer
    assert functions.api.delete(suppress(functions)).status_code == 204

    assert deletions(ses) == ["/v2/email/suppression/addresses/Ada+Work@example.org"]
    functions.ask_and_send()
    assert len(ses.sends()) == 2


def test_a_suppression_stays_if_ses_keeps_its_own(functions: Deployment, ses: Ses) -> None:
    ses.on_delete = Answer(429, error_type="TooManyRequestsException")
    assert functions.api.delete(suppress(functions)).status_code == 503
    assert len(functions.suppressions()) == 1


def test_ses_is_not_asked_when_its_list_is_off(functions: Deployment, ses: Ses) -> None:
    functions.settings["SES_SUPPRESSION_LIST"] = "off"
    assert functions.api.delete(suppress(functions)).status_code == 204
    assert deletions(ses) == []


def test_the_send_rate_is_asked_for_once(functions: Deployment, ses: Ses) -> None:
    functions.settings["EMAIL_VERIFICATION_COOLDOWN"] = "0s"
    functions.ask_and_send()
    functions.ask_and_send()
    assert [request.path for request in ses.requests].count("/v2/email/account") == 1


def test_a_finished_email_with_an_attachment_goes_as_mime(functions: Deployment, ses: Ses) -> None:
    file = {"filename": "a.pdf", "content_type": "application/pdf", "base64": "AAEC" * 1_000_000}
    content = {
        "subject": "Zoë",
        "html": f'<a href="{"L" * 24}">Go</a>',
        "link": "L" * 24,
        "headers": {"In-Reply-To": "<1@example.org>"},
        "attachments": [file],
    }
    byline = {"from_name": "Bücher", "reply_to": "desk@example.org"}
    receipt = functions.api.ask(user_id="1", email="ada@example.org", content=content, **byline)
    functions.send_receipt(receipt["receipt_id"])

    (send,) = ses.sends()
    message = message_from_bytes(b64decode(send["Content"]["Raw"]["Data"]), policy=policy.default)
    *_, html, attached = message.walk()
    assert re.match(r'<a ses:no-track href="\S+/confirm\?token=\w+">', html.get_content())
    assert attached.get_content() == b"\0\1\2" * 1_000_000
    assert message["From"].startswith("Bücher <") and message["Reply-To"] == "desk@example.org"
    assert (message["Subject"], message["In-Reply-To"]) == ("Zoë", "<1@example.org>")
    assert message["X-Receipt-Id"] == pairs(send["EmailTags"])["receipt_id"]


def test_content_that_ses_refuses_fails_alone(functions: Deployment, ses: Ses) -> None:
    refusal = {"message": "Illegal filename 'a.exe'."}
    ses.on_send = lambda _: Answer(400, refusal, "BadRequestException")
    content = {"subject": "Hi", "text": "Hello"}
    receipt_id = functions.api.ask("other_email", email="a@example.org", content=content)[
        "receipt_id"
    ]
    functions.send_receipt(receipt_id)
    assert ses.sends()[0]["Content"]["Simple"]["Body"].keys() == {"Text"}
    delivery = functions.delivery(receipt_id)
    assert (delivery["state"], delivery["reason"]) == ("failed", "ses_content_refused")
