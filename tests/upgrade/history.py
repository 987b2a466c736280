"""What a release leaves in its database: users, links, codes and emails in every state."""

from dataclasses import dataclass, field

from tests.harness.api import Api, Json, expect
from tests.harness.mail_server import MailServer

APP = "https://app.example.com/continue"
BINDING = "the-browser-that-asked-for-it"
CONSUME = "/v1/email-verifications/consume"
REDEEM = "/v1/tokens/redeem"
IMPORT = "/v1/users/batch"
FLOWS = ("email_verification", "password_reset", "magic_link", "email_change")
EXTERNAL_LINK = f"{APP}?secret=theirs"
DECLARATIONS = """
flows.order_approval.kind = "proof"
brands.globex.product_name = "Globex"
"""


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


@dataclass
class History:
    """Plain data, so that it can be stored beside a dump."""

    # The newest receipt of each user, whose id says what happened to them.
    receipts: dict[str, str] = field(default_factory=dict)
    tokens: dict[str, str] = field(default_factory=dict)
    # Each is the body of a redeem that has to work once.
    live: list[Json] = field(default_factory=list)
    # Requests with an idempotency key, and what each was answered.
    remembered: list[Json] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    # What each reading route answered, by the request.
    answers: Json = field(default_factory=dict)

    def read(self, api: Api) -> Json:
        paths = ["/v1/suppressions", "/v1/users/imported", "/v1/events?limit=100"]
        for user_id, receipt_id in self.receipts.items():
            user = f"/v1/users/{user_id}"
            paths += [user, f"{user}/timeline", f"/v1/receipts/{receipt_id}"]
            paths.append(f"/v1/events?user_id={user_id}")
        answers = {path: expect(200, api.get(path)) for path in paths}
        for path, answer in answers.items():
            # A filtered page's cursor follows the feed's end, which other traffic moves.
            if "?user_id" in path:
                del answer["next_cursor"]
        for query in (address("verified"), address("undo"), self.receipts["gone"]):
            answers[query] = expect(200, api.post("/v1/search", json={"query": query}))
        return answers


@dataclass
class Writer:
    """Makes a history through the API."""

    history: History
    mail: MailServer
    api: Api

    def ask(self, user_id: str, flow: str = FLOWS[0], **fields: object) -> str:
        self.history.receipts[user_id] = ask(self.api, flow, user_id, **fields)
        return self.history.receipts[user_id]

    def send(self, user_id: str, flow: str = FLOWS[0], **fields: object) -> str:
        return self._sent(self.ask(user_id, flow, **fields))

    def link(self, user_id: str, flow: str = FLOWS[0], **fields: object) -> str:
        self.history.tokens[user_id] = self.mail.token(self.send(user_id, flow, **fields))
        return self.history.tokens[user_id]

    def remember(self, status: int, path: str, body: Json) -> Json:
        key = f"key-{len(self.history.remembered)}"
        answer = expect(status, self.api.post(path, json=body, headers={"Idempotency-Key": key}))
        asked = {"path": path, "key": key, "body": body, "status": status, "answer": answer}
        self.history.remembered.append(asked)
        return answer

    def issue_live_credentials(self) -> None:
        api, live = self.api, self.history.live
        for flow in FLOWS:
            live.append({"flow": flow, "token": self.link(f"link.{flow}", flow, locale="de")})
            code = self.mail.code(self.send(f"code.{flow}", flow, method="both"))
            live.append({"flow": flow, "user_id": f"code.{flow}", "code": code})
        self.link("bound", "magic_link", binding=BINDING)

        expect(201, api.put("/v1/users/undo", json={"email": address("undo"), "verified": True}))
        change = {"flow": "email_change", "token": self.link("undo", "email_change")}
        expect(200, api.post(REDEEM, json=change))
        newest = expect(200, api.get("/v1/users/undo/timeline"))["receipts"]
        (undo,) = [each["receipt_id"] for each in newest if each["flow"] == "email_change_undo"]
        self.history.tokens["undo"] = self.mail.token(self._sent(undo))

    def end_credentials(self) -> None:
        api = self.api
        for user_id in ("used", "superseded", "revoked", "suspended", "erased"):
            self.link(user_id, "password_reset")
        used = {"flow": "password_reset", "token": self.history.tokens["used"]}
        expect(200, api.post(REDEEM, json=used))
        self._sent(ask(api, "password_reset", "superseded", method="both"))
        expect(200, api.post("/v1/users/revoked/revoke", json={}))
        expect(200, api.put("/v1/users/suspended", json={"suspended": True}))
        assert api.delete("/v1/users/erased").status_code == 204
        del self.history.receipts["erased"]

        right = self.mail.code(self.send("guessed", method="code"))
        wrong = {"email": address("guessed"), "code": f"{(int(right) + 1) % 10**6:06}"}
        self.remember(400, CONSUME, wrong)
        self.remember(200, CONSUME, {"token": self.link("verified")})

    def hold_emails_back(self) -> None:
        """Decisions other than `queued`, and the ends of a delivery that SMTP can bring about."""
        api = self.api
        api.wait_for_delivery(self.ask("gone"), "bounced")
        api.wait_for_delivery(self.ask("blocked"), "failed")
        for user_id in ("gone", "suspended", "verified"):
            ask(api, "email_verification", user_id)
        self.send("impatient")
        ask(api, "email_verification", "impatient")
        for method in ("link", "code", "both") * 2:
            receipt = api.ask(user_id="insistent", email=address("insistent"), method=method)
            if receipt["decision"] == "queued":
                self._sent(receipt["receipt_id"])
        self.history.receipts["insistent"] = receipt["receipt_id"]
        self.ask("envious", "email_change", new_email=address("verified"))
        self.ask("unwelcome", email="someone@blocked.example.net")
        for user_id in ("delivered", "complained"):
            self.send(user_id)

    def use_format_2(self) -> None:
        """Proofs, notices, emails to an address, external links, a brand and a declared flow."""
        api, live = self.api, self.history.live
        about = {"user_id": "verified", "scope": "order:7"}
        for flow in ("step_up", "account_deletion", "order_approval"):
            receipt = api.ask(flow, method="code", data={"total": 120}, **about)
            code = self.mail.code(self._sent(receipt["receipt_id"]))
            live.append({"flow": flow, "code": code, **about})
        receipt = api.ask("step_up", method="code", user_id="verified", scope="order:8")
        code = self.mail.code(self._sent(receipt["receipt_id"]))
        self.remember(200, REDEEM, {"flow": "step_up", "code": code, **about, "scope": "order:8"})
        rows = [{"user_id": "batch", "email": address("batch")}, {"user_id": "no address"}]
        for option in ({}, {"verify_existing": True}):
            self.remember(200, IMPORT, {"users": rows, **option})
        for flow in ("password_changed", "sign_in_method_changed", "new_sign_in", "account_exists"):
            self._sent(api.ask(flow, user_id="verified")["receipt_id"])
        for flow in ("invitation", "address_confirmation"):
            receipt = api.ask(flow, email=address("verified"), link_url=APP, brand="globex")
            live.append({"flow": flow, "token": self.mail.token(self._sent(receipt["receipt_id"]))})
        external = api.ask("password_reset", email=address("verified"), external_link=EXTERNAL_LINK)
        self.history.tokens["external"] = self.mail.token(self._sent(external["receipt_id"]))

    def leave_mail_waiting(self) -> None:
        """While no sender runs."""
        waiting = self.history.waiting
        waiting += [self.ask(f"waiting.{flow}", flow, method="both") for flow in FLOWS]
        self.ask("withdrawn")
        expect(200, self.api.post("/v1/users/withdrawn/revoke", json={}))
        request = {"flow": "email_verification", "user_id": "asked", "email": address("asked")}
        waiting.append(self.remember(201, "/v1/auth-emails", request)["receipt_id"])

    def _sent(self, receipt_id: str) -> str:
        self.api.wait_for_delivery(receipt_id, "sent")
        return receipt_id
