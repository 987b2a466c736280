"""The requests to Counterfoil that the load is made of."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from bench import people
from bench.database import Database
from bench.figures import check
from bench.lab import Lab
from bench.load import Call, send
from tests.harness.settings import API_KEY

CONSUME = Call(
    "POST", "/v1/email-verifications/consume", '{"token":"{}"}', 200, '"status":"verified"'
)


def ask(method: str = "link") -> Call:
    person = '"user_id":"{}","email":"{}@example.com"'
    body = f'{{"flow":"email_verification","method":"{method}",{person}}}'
    headers = {"Authorization": f"Bearer {API_KEY}"}
    return Call("POST", "/v1/auth-emails", body, 201, '"decision":"queued"', headers)


EXTERNAL = replace(
    ask(),
    body='{"flow":"password_reset","email":"{}@example.com","external_user_id":"{}",'
    '"external_link":"https://app.example.com/reset?token={}"}',
    answer_contains='"attempt_number":2,"decision":"queued"',
)


def queue_emails(lab: Lab, database: Database, count: int, method: str = "link") -> Sequence[str]:
    """Sign up that many people through the API with no sender running, and return their ids."""
    user_ids = list(islice(people.newcomers(0), count))
    with lab.serve(database, "api") as server:
        check("emails queued", send(server.url, ask(method), user_ids, 600).succeeded, count)
    return user_ids
