"""To the sender, a message is a signal to send whatever is most urgent."""

from tests.functions.deployment import Deployment
from tests.harness.ports import free_port
from tests.harness.stubs import Answer, Ses, accept
from tests.harness.waiting import wait_for

LANDING = "https://app.example.com/landing"
PAUSED_ACCOUNT = Answer(400, {"message": "Sending is paused."}, "SendingPausedException")


def ask(functions: Deployment, flow: str, number: int) -> str:
    functions.settings["ALLOWED_REDIRECTS"] = LANDING
    email = f"{number}.{functions.address}"
    return str(
        functions.api.ask(flow, user_id=number, email=email, redirect_url=LANDING)["receipt_id"]
    )


def delayed_messages(functions: Deployment) -> list[str]:
    return wait_for("a delayed message", functions.take_queue)


def test_one_message_sends_everything_and_the_most_urgent_first(
    functions: Deployment, ses: Ses
) -> None:
    functions.settings["SEND_CONCURRENCY"] = "1"
    verifications = [ask(functions, "email_verification", number) for number in range(3)]
    magic_link = ask(functions, "magic_link", 3)
    functions.send_receipt(verifications[0])

    assert [send["EmailTags"][0]["Value"] for send in ses.sends()] == [magic_link, *verifications]


def test_a_retry_comes_back_without_the_poller(functions: Deployment, ses: Ses) -> None:
    ses.on_send = lambda _: PAUSED_ACCOUNT
    receipt_id = functions.ask()
    functions.send(*functions.take_queue())

    ses.on_send = accept
    functions.send(*delayed_messages(functions))
    assert functions.delivery(receipt_id)["state"] == "sent"


def test_many_signals_during_a_pause_leave_one_message_for_the_probe(
    functions: Deployment, ses: Ses
) -> None:
    ses.on_send = lambda _: PAUSED_ACCOUNT
    receipt_ids = [ask(functions, "email_verification", number) for number in range(8)]
    signals = functions.take_queue()
    functions.send(signals[0])
    assert functions["sender"].metrics()["transport_pauses"] >= 1
    delayed_messages(functions)

    functions.database.query("UPDATE counterfoil.circuits SET probe_at = now() + interval '15 s'")
    functions.database.query("UPDATE counterfoil.sender_wakeup SET at = now()")
    tried = len(ses.sends())
    for signal in signals:
        functions.send(signal)
    counted = functions.aws.client("sqs").get_queue_attributes(
        QueueUrl=functions.queue_url, AttributeNames=["All"]
    )
    assert counted["Attributes"]["ApproximateNumberOfMessagesDelayed"] == "1"
    assert len(ses.sends()) == tried

    ses.on_send = accept
    functions.database.query("UPDATE counterfoil.circuits SET probe_at = now()")
    functions.let_outbox_age("1 minute")
    functions.send(signals[0])
    assert {functions.delivery(each)["state"] for each in receipt_ids} == {"sent"}


def test_mail_moves_from_smtp_to_ses_within_one_invocation(functions: Deployment, ses: Ses) -> None:
    functions.settings["TRANSPORTS"] = f"smtp://127.0.0.1:{free_port()}?name=relay,ses"
    receipt_id = functions.ask()
    functions.send_receipt(receipt_id)

    tries = [
        (each["transport"], each["outcome"]) for each in functions.delivery(receipt_id)["tries"]
    ]
    assert tries == [("relay", "refused"), ("ses", "accepted")]
