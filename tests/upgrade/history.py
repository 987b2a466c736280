"""What a released installation holds: users, links, codes and emails in every state."""

from dataclasses import dataclass, field

import httpx

from tests.harness.api import Api, Json, expect
from tests.harness.mail_server import MailServer

APP = "https://app.example.com/continue"
BINDING = "the-browser-that-asked-for-it"
CONSUME = "/v1/email-verifications/consume"
REDEEM = "/v1/tokens/redeem"
FLOWS = ("email_verification", "password_reset", "magic_link", "email_change")
# Each live credential exists twice, since either release may be the one to use it up.
RELEASES = ("old", "new")


def address(user_id: str) -> str:
    return f"{user_id}@example.org"


def ask(api: Api, flow: str, user_id: str, **fields: object) -> str:
    """Ask for an email with what its flow needs, and return the receipt's id."""
    needed: dict[str, Json] = {
        "password_reset": {"redirect_url": APP},
        "magic_link": {"link_url": APP},
        "email_change": {"new_email": address(f"{user_id}.moved")},
    }
    request = {"user_id": user_id, "email": address(user_id), **needed.get(flow, {}), **fields}
    return str(api.ask(flow, **request)["receipt_id"])


@dataclass(frozen=True)
class Remembered:
    path: str
    key: str
    body: Json
    answer: httpx.Response


@dataclass
class History:
    mail: MailServer
    # The newest receipt of each user, whose id says what happened to them.
    receipts: dict[str, str] = field(default_factory=dict)
    remembered: list[Remembered] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)

    def ask(self, api: Api, user_id: str, flow: str = FLOWS[0], **fields: object) -> str:
        self.receipts[user_id] = ask(api, flow, user_id, **fields)
        return self.receipts[user_id]

    def send(self, api: Api, user_id: str, flow: str = FLOWS[0], **fields: object) -> str:
        receipt_id = self.ask(api, user_id, flow, **fields)
        api.wait_for_delivery(receipt_id, "sent")
        return receipt_id

    def token(self, user_id: str) -> str:
        return self.mail.token(self.receipts[user_id])

    def remember(self, api: Api, status: int, path: str, body: Json) -> None:
        key = f"key-{len(self.remembered)}"
        answer = api.post(path, json=body, headers={"Idempotency-Key": key})
        expect(status, answer)
        self.remembered.append(Remembered(path, key, body, answer))

    def issue_live_credentials(self, api: Api) -> None:
        for release in RELEASES:
            for flow in FLOWS:
                self.ask(api, f"link.{flow}.{release}", flow, locale="de")
                self.ask(api, f"code.{flow}.{release}", flow, method="both")
            self.ask(api, f"bound.{release}", "magic_link", binding=BINDING)
            self._change_address(api, f"undo.{release}")
        for receipt_id in self.receipts.values():
            api.wait_for_delivery(receipt_id, "sent")

    def end_credentials(self, api: Api) -> None:
        for user_id in ("used", "superseded", "revoked", "suspended", "erased", "replayed"):
            self.send(api, user_id, "password_reset")
        expect(200, api.post(REDEEM, json={"flow": "password_reset", "token": self.token("used")}))
        later = ask(api, "password_reset", "superseded", method="both")
        api.wait_for_delivery(later, "sent")
        expect(200, api.post("/v1/users/revoked/revoke", json={}))
        expect(200, api.put("/v1/users/suspended", json={"suspended": True}))
        assert api.delete("/v1/users/erased").status_code == 204
        del self.receipts["erased"]

        right = self.mail.code(self.send(api, "guessed", method="code"))
        wrong = {"email": address("guessed"), "code": f"{(int(right) + 1) % 10**6:06}"}
        self.remember(api, 400, CONSUME, wrong)
        self.send(api, "verified")
        self.remember(api, 200, CONSUME, {"token": self.token("verified")})

    def hold_emails_back(self, api: Api) -> None:
        """Every decision but `queued`, and the ends of a delivery that SMTP can bring about."""
        api.wait_for_delivery(self.ask(api, "gone"), "bounced")
        api.wait_for_delivery(self.ask(api, "blocked"), "failed")
        for user_id in ("gone", "suspended", "verified"):
            ask(api, "email_verification", user_id)
        self.send(api, "impatient")
        ask(api, "email_verification", "impatient")
        for method in ("link", "code", "both") * 2:
            receipt = api.ask(user_id="insistent", email=address("insistent"), method=method)
            if receipt["decision"] == "queued":
                api.wait_for_delivery(receipt["receipt_id"], "sent")
        self.receipts["insistent"] = receipt["receipt_id"]
        self.ask(api, "envious", "email_change", new_email=address("verified"))
        self.ask(api, "unwelcome", email="someone@blocked.example.net")
        for user_id in ("delivered", "complained"):
            self.send(api, user_id)

    def leave_mail_waiting(self, api: Api) -> None:
        """While no sender runs."""
        self.waiting += [self.ask(api, f"waiting.{flow}", flow, method="both") for flow in FLOWS]
        self.waiting += [self.ask(api, f"waiting.{number}") for number in range(20)]
        self.ask(api, "withdrawn")
        expect(200, api.post("/v1/users/withdrawn/revoke", json={}))
        request = {"flow": "email_verification", "user_id": "asked", "email": address("asked")}
        self.remember(api, 201, "/v1/auth-emails", request)
        self.receipts["asked"] = self.remembered[-1].answer.json()["receipt_id"]
        self.waiting.append(self.receipts["asked"])

    def _change_address(self, api: Api, user_id: str) -> None:
        expect(
            201, api.put(f"/v1/users/{user_id}", json={"email": address(user_id), "verified": True})
        )
        self.ask(api, user_id, "email_change")
        expect(200, api.post(REDEEM, json={"flow": "email_change", "token": self.token(user_id)}))
        receipts = expect(200, api.get(f"/v1/users/{user_id}/timeline"))["receipts"]
        (undo,) = [each for each in receipts if each["flow"] == "email_change_undo"]
        self.receipts[user_id] = undo["receipt_id"]
