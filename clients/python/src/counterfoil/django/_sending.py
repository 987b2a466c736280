"""Calling Counterfoil without waiting, and reporting what came of it."""

import ipaddress
import time
from contextlib import suppress
from typing import Unpack

from django.conf import settings
from django.utils import translation

from counterfoil import CounterfoilError, UnavailableError
from counterfoil.types import AuthEmailRequest

from . import signals
from ._backlog import after_commit, logger
from ._conf import get_client

_LONGEST_LIFETIME = 30 * 24 * 3600
# In an outage each email takes all its retries, and the queue would grow without end.
_LONGEST_WAIT = 60


def send_email(**fields: Unpack[AuthEmailRequest]) -> None:
    """Asks for an email after the transaction commits, in the active language.

    It neither waits nor raises a refusal: see `signals`.
    """
    client, flow, email = get_client(), fields["flow"], fields.get("email") or ""
    fields.setdefault("locale", translation.get_language())
    fields.setdefault("brand", getattr(settings, "COUNTERFOIL_BRAND", None))
    fields["client_ip"] = _ip_address(fields.get("client_ip"))
    if lifetime := fields.get("ttl_seconds"):
        fields["ttl_seconds"] = min(int(lifetime), _LONGEST_LIFETIME)
    asked_at = time.monotonic()

    def ask() -> None:
        try:
            if time.monotonic() - asked_at > _LONGEST_WAIT:
                raise UnavailableError("it waited too long behind other emails")
            receipt = client.ask_for_email(**fields)
        except Exception as error:
            logger.error("The %s email failed: %s", flow, _describe(error))
            signals.email_failed.send_robust(flow, email=email, error=error)
            return
        if receipt["decision"] == "queued":
            signals.email_queued.send_robust(flow, email=email, receipt=receipt)
            return
        held_back = "The %s email was held back: %s (receipt %s)"
        logger.warning(held_back, flow, receipt["decision"], receipt["receipt_id"])
        signals.email_held_back.send_robust(flow, email=email, receipt=receipt)

    after_commit(email, ask)


def erase_address(email: str) -> None:
    client = get_client()

    def erase() -> None:
        try:
            client.erase_address(email=email)
        except CounterfoilError as error:
            logger.error("An address was not erased: %s", error)
            signals.erasure_failed.send_robust(None, email=email, error=error)

    after_commit(email, erase)


def _describe(error: Exception) -> str:
    """The message of another's error may quote the address."""
    return str(error) if isinstance(error, CounterfoilError) else type(error).__name__


def _ip_address(given: str | None) -> str | None:
    """Behind a Unix socket there is none, and that must not cost the email."""
    with suppress(ValueError):
        return str(ipaddress.ip_address((given or "").partition("%")[0]))
    return None
