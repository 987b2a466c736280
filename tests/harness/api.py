"""A thin client for the HTTP API."""

import re
from typing import Any

import httpx

from tests.harness.waiting import PATIENCE, wait_for

Json = dict[str, Any]

_USER_IN_PATH = re.compile(r"/v1/users/(?!batch$|lookup$)([^/?]+)")


class Api(httpx.Client):
    """An `httpx.Client` that sends the key, with the few calls that most tests make."""

    def __init__(self, url: str, key: str | None = None) -> None:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False)

    def build_request(self, *arguments: Any, **options: Any) -> httpx.Request:
        """Repeats the user id of a path in a header, as the clients do and the stack requires."""
        request = super().build_request(*arguments, **options)
        if user := _USER_IN_PATH.match(request.url.raw_path.decode()):
            request.headers.setdefault("X-User-Id", user[1])
        return request

    def ask(self, flow: str = "email_verification", **fields: object) -> Json:
        """Ask for an email, and return the receipt."""
        return expect(201, self.post("/v1/auth-emails", json={"flow": flow, **fields}))

    def receipt(self, receipt_id: str) -> Json:
        return expect(200, self.get(f"/v1/receipts/{receipt_id}"))

    def user(self, user_id: str) -> Json:
        return expect(200, self.get(f"/v1/users/{user_id}"))

    def wait_for_delivery(self, receipt_id: str, *states: str) -> Json:
        """Return the receipt's `delivery` once it is in one of `states`."""

        def probe() -> Json | None:
            delivery: Json = self.receipt(receipt_id)["delivery"]
            return delivery if delivery["state"] in states else None

        return wait_for(f"the delivery to be {' or '.join(states)}", probe)

    def inbox_message(self, receipt_id: str) -> Json:
        """The email of a receipt, from the inbox of `counterfoil dev`."""
        query = {"receipt_id": receipt_id, "wait": "5s"}
        messages: list[Json] = wait_for(
            "the email", lambda: expect(200, self.get("/inbox/messages", params=query))["messages"]
        )
        return messages[0]


def expect(status: int, response: httpx.Response) -> Json:
    if response.status_code != status:
        raise AssertionError(f"expected {status}, got {response.status_code}: {response.text}")
    body: Json = response.json()
    return body
