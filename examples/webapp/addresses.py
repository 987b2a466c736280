"""Addresses as people type them, and those that an unfinished sign-up is sitting on."""

from difflib import get_close_matches

from counterfoil.types import User

from . import service, store

# The rarer ones are here so that they are not taken for slips.
_DOMAINS = (
    *("gmail.com", "hotmail.com", "icloud.com", "outlook.com", "yahoo.com"),
    *("email.com", "mail.com", "ymail.com"),
)


def did_you_mean(email: str) -> str | None:
    """From the typed text alone.

    A receipt has a `did_you_mean` too, but not once the address is verified, so showing that one
    would tell who has an account.
    """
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
