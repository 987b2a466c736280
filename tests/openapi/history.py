"""Users in every state, so that the API has something real to answer with."""

from tests.harness.api import Api, Json, expect
from tests.harness.mail_server import MailServer

APPLICATION = "https://app.example.com"
USERS = ("waiting", "verified", "moved", "suspended", "gone")
# The least that each provider's route takes for one of that provider's webhooks.
WEBHOOKS: dict[str, Json] = {
    "/v1/feedback/postmark": {"RecordType": "Delivery"},
    "/v1/feedback/sendgrid": {"event": "delivered"},
    "/v1/feedback/mailgun": {"event-data": {"event": "delivered"}},
    "/v1/feedback/resend": {"type": "email.delivered", "data": {}},
}


def address(user_id: str) -> str:
    return f"{user_id}@example.com"


def ask_for_reset(api: Api, user_id: str) -> Json:
    return api.ask("password_reset", user_id=user_id, email=address(user_id), link_url=APPLICATION)


def make_history(api: Api, mail: MailServer) -> list[Json]:
    """Returns each user's first receipt."""
    first = {user_id: api.ask(user_id=user_id, email=address(user_id)) for user_id in USERS}
    api.wait_for_delivery(first["gone"]["receipt_id"], "bounced")
    for user_id in ("verified", "moved"):
        token = mail.token(first[user_id]["receipt_id"])
        expect(200, api.post("/v1/email-verifications/consume", json={"token": token}))
    expect(200, api.put("/v1/users/suspended", json={"suspended": True}))

    change = api.ask("email_change", user_id="moved", new_email="moved@example.org")
    credential = {"flow": "email_change", "token": mail.token(change["receipt_id"])}
    for status in (200, 400):
        expect(status, api.post("/v1/tokens/redeem", json=credential))

    # Each of these is held back, by a different rule.
    for user_id in USERS:
        api.ask(user_id=user_id)
    return list(first.values())
