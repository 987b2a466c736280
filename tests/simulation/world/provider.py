"""The mail provider and the mailbox behind it, whichever protocol reaches them."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from tests.simulation.plan import ANSWER_TIMEOUT, BRANDS, LEASE, SEND_TIMEOUT
from tests.simulation.world.traps import Traps


class Conduct(Enum):
    ACCEPT = "provider accepts"
    DAWDLE = "provider is slow"
    SCAN = "provider answers after the first lease"
    THROTTLE = "provider throttles"
    REFUSE_SENDER = "provider refuses the account"
    REFUSE_RECIPIENT = "provider refuses the recipient"
    HANG = "provider hangs"
    ACCEPT_AND_HANG = "provider accepts, then times out"
    ACCEPT_AND_HANG_UP = "provider accepts, then hangs up"
    KILL = "SIGKILL mid-send, email lost"
    ACCEPT_AND_KILL = "SIGKILL mid-send, email accepted"


REFUSALS = {Conduct.THROTTLE, Conduct.REFUSE_SENDER, Conduct.REFUSE_RECIPIENT}
ACCEPTANCES = {Conduct.ACCEPT, Conduct.DAWDLE, Conduct.SCAN}
_REACHING_THE_MAILBOX = ACCEPTANCES | {
    Conduct.ACCEPT_AND_HANG,
    Conduct.ACCEPT_AND_HANG_UP,
    Conduct.ACCEPT_AND_KILL,
}


@dataclass(frozen=True)
class Email:
    receipt_id: str
    to: str
    token: str | None
    code: str | None
    brands: frozenset[str]
    revision: int | None = field(compare=False)
    """Of the stored brand, which may have changed between two copies."""

    @staticmethod
    def read(receipt_id: str, to: str, text: str) -> "Email":
        token = re.search(r"^http\S+[?&]token=(\w+)\s*$", text, re.MULTILINE)
        code = re.search(r"\b\d{6}\b", text)
        brands = frozenset(brand for brand in BRANDS if brand in text)
        revision = re.search(r"Revision (\d+)", text)
        return Email(
            receipt_id,
            to,
            token[1] if token else None,
            code[0] if code else None,
            brands,
            int(revision[1]) if revision else None,
        )


@dataclass(frozen=True)
class Handover:
    """One email offered to the provider, and what the provider did."""

    email: Email
    conduct: Conduct
    at: float
    message_id: str

    @property
    def arrived(self) -> bool:
        return self.conduct in _REACHING_THE_MAILBOX


class Provider:
    def __init__(self, kill_sender: Callable[[str], None]) -> None:
        self.traps = Traps[Conduct]()
        self.handovers: list[Handover] = []
        self.mailbox: list[Email] = []
        self.unknown_recipients: set[str] = set()
        self._kill_sender = kill_sender

    async def take(self, email: Email, mail_from: str, conduct: Conduct | None = None) -> Handover:
        """Returns when it is time to answer, or to hang up."""
        # It is too late to refuse a recipient.
        conduct = conduct or self.traps.spring(lambda trap: trap is not Conduct.REFUSE_RECIPIENT)
        conduct = conduct or Conduct.ACCEPT
        handover = Handover(email, conduct, time.time(), f"Q{len(self.handovers):07}")
        self.handovers.append(handover)
        if handover.arrived:
            self.mailbox.append(email)
        match conduct:
            case Conduct.DAWDLE:
                await asyncio.sleep(SEND_TIMEOUT * 0.75)
            case Conduct.SCAN:
                await asyncio.sleep(LEASE + SEND_TIMEOUT / 2)
            case Conduct.HANG | Conduct.ACCEPT_AND_HANG:
                await asyncio.sleep(ANSWER_TIMEOUT + SEND_TIMEOUT)
            case Conduct.KILL | Conduct.ACCEPT_AND_KILL:
                # Each process sends from an address that bears its name.
                self._kill_sender(mail_from.partition("@")[0].rpartition("<")[2])
        return handover
