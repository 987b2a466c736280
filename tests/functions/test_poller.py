"""The poller, which makes up for whatever the queue or a sender loses."""

import json

import pytest

from tests.functions.deployment import Deployment
from tests.functions.emulator import FunctionError
from tests.harness.ports import free_port


def poll(functions: Deployment) -> list[str]:
    functions.take_queue()
    functions.run_schedule("outbox-poller")
    return sorted(json.loads(body)["receipt_id"] for body in functions.take_queue())


def test_a_lost_message_is_pushed_again_but_not_at_once(functions: Deployment) -> None:
    receipt_id = functions.ask()
    assert poll(functions) == [receipt_id]
    assert poll(functions) == []

    functions.let_outbox_age("3 minutes")
    assert poll(functions) == [receipt_id]

    functions.send_receipt(receipt_id)
    functions.let_outbox_age("3 minutes")
    assert poll(functions) == []


def test_a_backlog_longer_than_one_batch_is_pushed_whole(functions: Deployment) -> None:
    receipts = [functions.api.ask(user_id=n, email=f"{n}.{functions.address}") for n in range(25)]
    assert poll(functions) == sorted(receipt["receipt_id"] for receipt in receipts)


def test_a_large_backlog_gets_a_hundred_signals_a_run(functions: Deployment) -> None:
    for n in range(110):
        functions.api.ask(user_id=n, email=f"{n}.{functions.address}")
    assert len(poll(functions)) == 100


def test_mail_leaves_once_the_queue_is_back(functions: Deployment) -> None:
    receipt_id = functions.ask()
    functions.env["AWS_ENDPOINT_URL_SQS"] = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(FunctionError):
        poll(functions)

    del functions.env["AWS_ENDPOINT_URL_SQS"]
    functions.restart("outbox-poller")
    functions.let_outbox_age("3 minutes")
    assert poll(functions) == [receipt_id]
