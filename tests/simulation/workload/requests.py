"""Making up one request."""

from dataclasses import replace
from random import Random

from tests.harness.api import Json
from tests.simulation.caller import Request, Route, new_key
from tests.simulation.plan import BRANDS, DOMAIN, PRIVATE_WORD, REDIRECT_URL
from tests.simulation.workload.crowd import Crowd
from tests.simulation.world.provider import Email, Handover

FLOWS = ("email_verification", "password_reset", "magic_link", "email_change")
_SCOPES = ("order:1", "order:2", "order:3")
_FATES = ("delivered", "failed", "bounced", "complained")
_ACTIVE_ACCOUNTS = 24
_OPERATIONS_PER_ACCOUNT = 12


class Requests:
    def __init__(self, crowd: Crowd, random: Random) -> None:
        self._crowd = crowd
        self._random = random

    def ask(self, user: str) -> Request:
        (flow,) = self._random.choices(FLOWS, (4, 2, 2, 2))
        fields: Json = {
            "flow": flow,
            "user_id": user,
            "method": self._random.choice(("link", "code", "both", "both")),
            "redirect_url": REDIRECT_URL,
        }
        if user not in self._crowd.addresses or self.chance(0.3):
            fields["email"] = self._address(user)
        if flow == "email_change":
            fields["new_email"] = self._other_address(user)
        if flow in ("password_reset", "magic_link") and self.chance(0.3):
            fields["binding"] = _binding(user)
        return self._asking(fields)

    def ask_for_more(self, user: str) -> Request:
        """A proof, a notice, a sign-up link or another system's link."""
        address = f"guest-{user}@{DOMAIN}" if self.chance(0.4) else self._address(user)
        secret = f"external{self._random.getrandbits(96):024x}"
        ours = {"method": self._random.choice(("code", "both")), "redirect_url": REDIRECT_URL}
        scoped = ours | {"scope": self._random.choice(_SCOPES)}
        kinds: list[Json] = [
            scoped | {"flow": "step_up", "user_id": user},
            scoped | {"flow": "invitation", "email": address, "data": {"for": user}},
            ours | {"flow": "magic_link", "email": address, "sign_up": True},
            {"flow": "new_sign_in", "user_id": user},
            {
                "flow": "password_reset",
                "email": address,
                "external_link": f"{REDIRECT_URL}?token={secret}",
            },
        ]
        return self._asking(self._random.choices(kinds, (4, 3, 1, 1, 1))[0])

    def _asking(self, fields: Json) -> Request:
        serial = f"no. {next(self._crowd.serial_numbers)}"
        if self.chance(0.4):
            fields["brand"] = self._random.choice(BRANDS)
        if fields.get("method") == "both" and not self._crowd.plan.upgrades and self.chance(0.25):
            link, code = (f"{self._random.getrandbits(128):032x}" for _ in range(2))
            text = "\n\n".join((PRIVATE_WORD, fields.get("brand", ""), link, code))
            fields["content"] = {"subject": serial, "text": text, "link": link, "code": code}
        else:
            # Lets the checker find the receipt of a request whose answer was lost.
            fields["variables"] = {"serial": serial}
        if "redirect_url" in fields and self.chance(0.03):
            fields["redirect_url"] = "https://elsewhere.example.com/"
        return self._keyed(Request(Route.ASK, fields))

    def report(self, handover: Handover) -> Request:
        """An email has one fate, which may be reported more than once, or follow a delay."""
        receipt_id = handover.email.receipt_id
        (fate,) = Random(receipt_id).choices(_FATES, (20, 2, 1, 1))
        by_ours, by_theirs = (
            {"receipt_id": receipt_id},
            {"provider_message_id": handover.message_id},
        )
        fields = by_ours if self.chance(0.5) else by_theirs
        kind = "delayed" if self.chance(0.2) else fate
        return Request(Route.REPORT, fields | {"type": kind}, receipt_id)

    def resend(self, user: str) -> Request:
        address = f"nobody-{user}@{DOMAIN}" if self.chance(0.3) else self._address(user)
        return self._keyed(Request(Route.RESEND, {"email": address}))

    def edit(self, user: str) -> Request:
        edits: list[Json] = [
            {"email": self._other_address(user)},
            {"suspended": True},
            {"suspended": False},
            {"verified": True},
        ]
        (edit,) = self._random.choices(edits, (4, 2, 5, 1))
        may_be_new = {} if user in self._crowd.addresses else {"email": self._address(user)}
        return Request(Route.PUT_USER, may_be_new | edit, user)

    def revoke(self, user: str) -> Request:
        fields = {"flows": self._random.sample(FLOWS, 2)} if self.chance(0.3) else {}
        return self._keyed(Request(Route.REVOKE, fields, user))

    def disturbance(self, user: str) -> Request:
        makers = (self.ask, self.resend, self.edit, self.revoke)
        return self._random.choices(makers, (5, 1, 3, 1))[0](user)

    def present(self, email: Email, receipt: Json) -> Request:
        flow, user = receipt["flow"], receipt["user_id"]
        by_link = email.token is not None and (email.code is None or self.chance(0.5))
        credential = {"token": email.token} if by_link else {"code": email.code}
        if by_link and self.chance(0.25):
            return Request(Route.PRESS, credential | {"email": email.to})
        if self.chance(0.5 if flow == "email_verification" else 0.03):
            whose = {} if by_link else {"email": email.to}
            return self._keyed(Request(Route.CONSUME, credential | whose))
        fields = credential | {"flow": self._random.choice(FLOWS) if self.chance(0.03) else flow}
        if scope := receipt.get("scope"):
            fields["scope"] = self._random.choice(_SCOPES) if self.chance(0.3) else scope
        if not by_link and user is None:
            fields["email"] = email.to
        elif not by_link:
            fields |= {"user_id": user} if self.chance(0.7) else {"email": self._address(user)}
        if flow in ("password_reset", "magic_link") and self.chance(0.5):
            fields["binding"] = _binding(user)
        return self._keyed(Request(Route.REDEEM, fields))

    def _keyed(self, request: Request) -> Request:
        return replace(request, key=new_key(self._random)) if self.chance(0.75) else request

    def user(self) -> str:
        oldest = self._crowd.operations // _OPERATIONS_PER_ACCOUNT
        return f"u{oldest + self._random.randrange(_ACTIVE_ACCOUNTS)}"

    def _address(self, user: str) -> str:
        return self._crowd.addresses.get(user, f"{user}@{DOMAIN}")

    def _other_address(self, user: str) -> str:
        """Mostly one of the user's own few, and sometimes one that others want or have."""
        owner = self.user() if self.chance(0.2) else user
        return f"{owner}{self._random.choice(('.home', '.work', '+tag'))}@{DOMAIN}"

    def chance(self, probability: float) -> bool:
        return self._random.random() < probability


def _binding(user: str) -> str:
    return f"the-secret-of-the-browser-of-{user}"
