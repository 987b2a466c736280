"""Addresses as people type them, and those that a sign-up or an undo link is sitting on."""

from datetime import datetime
from difflib import get_close_matches

from counterfoil.types import User

from . import service, store

# The rarer ones are here so that they are not taken for slips.
_DOMAINS = (
    *("gmail.com", "hotmail.com", "icloud.com", "outlook.com", "yahoo.com"),
    *("email.com", "mail.com", "ymail.com"),
)


def did_you_mean(email: str) -> str | None:
    """A receipt has a `did_you_mean` too, but an address without an account gets no receipt."""
    mailbox, _, domain = email.rpartition("@")
    near = get_close_matches(domain.lower(), _DOMAINS, n=1, cutoff=0.88)
    return f"{mailbox}@{near[0]}" if near and near[0] != domain.lower() else None


def release(holder: User | None) -> bool:
    """Erase the user who has an address, if that is only a sign-up that nobody finished.

    Anyone can start one with any address, so it must not keep the address from its owner.
    """
    if not holder or holder["state"] != "unverified" or store.has_signed_in(holder["user_id"]):
        return False
    service.client().erase_user(holder["user_id"])
    return True


def undo_until(user: User | None) -> str | None:
    """Until when an address that the user has left can take the account back, in words."""
    until = user.get("undo_until") if user else None
    return f"{datetime.fromisoformat(until):%d %B %Y, %H:%M} UTC" if until else None
