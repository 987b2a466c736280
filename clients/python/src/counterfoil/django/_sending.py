"""Asking Counterfoil for an email, and reporting what came of it."""

import re
from copy import deepcopy
from typing import Unpack
from uuid import uuid4

from django.conf import settings
from django.utils import timezone, translation
from django.utils.encoding import iri_to_uri

from counterfoil import ApiError
from counterfoil.types import AuthEmailRequest

from . import signals
from ._askers import OPEN_TO_STRANGERS, public_ip
from ._backlog import Job, after_commit, describe, logger
from ._conf import client_for_jobs
from ._own_emails import UNWRITTEN
from .middleware import answer_after

_LONGEST_LIFETIME = 30 * 24 * 3600
_BEHIND_A_PROXY = (
    ". Behind a proxy that ends TLS, set SECURE_PROXY_SSL_HEADER so that Django makes https links"
    ' (for allauth\'s pages, ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" does so too)'
)


def send_email(**fields: Unpack[AuthEmailRequest]) -> None:
    """Asks for an email after the transaction commits, in the active language and time zone.

    It neither waits nor raises a refusal: see `signals`.
    """
    client, email = client_for_jobs(), fields.get("email") or ""
    flow = fields.get("flow") or "other_email"
    if is_placeholder(email):
        logger.info("The %s email was not asked for, since its address is under .invalid", flow)
        return
    # Every try is the same request, so that a lost answer causes no second email.
    body, key = _complete(deepcopy(fields)), str(uuid4())

    def ask() -> None:
        try:
            receipt = client.ask_for_email(idempotency_key=key, **body)
        except ApiError as error:
            is_at_fault = error.status == 413 or re.search("`(content|reply_to)", error.detail)
            if flow == "other_email" or not body.get("content") or not is_at_fault:
                raise
            logger.error(UNWRITTEN, flow, describe(error))
            body["content"] = body["reply_to"] = None
            receipt = client.ask_for_email(idempotency_key=key, **body)
        if receipt["decision"] == "queued":
            signals.email_queued.send_robust(flow, email=email, receipt=receipt)
            return
        held_back = "The %s email was held back: %s (receipt %s)"
        logger.warning(held_back, flow, receipt["decision"], receipt["receipt_id"])
        signals.email_held_back.send_robust(flow, email=email, receipt=receipt)

    def give_up(error: Exception) -> None:
        wrong_scheme = isinstance(error, ApiError) and "only in its scheme" in error.detail
        advice = _BEHIND_A_PROXY if wrong_scheme else ""
        logger.error("The %s email failed: %s%s", flow, describe(error), advice)
        signals.email_failed.send_robust(flow, email=email, error=error)

    person = str(body.get("external_user_id") or body.get("user_id") or email.lower())
    job = Job(person, ask, give_up, lifetime=body.get("ttl_seconds") or _LONGEST_LIFETIME)
    after_commit(job, lambda: answer_after(job.done, may_tell=flow in OPEN_TO_STRANGERS))


def is_placeholder(email: str) -> bool:
    """RFC 2606 keeps `.invalid` for names that can never receive mail."""
    return email.strip().rstrip(".").lower().endswith((".invalid", "@invalid"))


def _complete(fields: AuthEmailRequest) -> AuthEmailRequest:
    fields.setdefault("locale", translation.get_language())
    fields.setdefault("time_zone", timezone.get_current_timezone_name())
    fields.setdefault("brand", getattr(settings, "COUNTERFOIL_BRAND", None))
    fields["client_ip"] = public_ip(fields.get("client_ip"))
    if link := fields.get("external_link"):
        # allauth passes a front end's URL on as it was typed.
        fields["external_link"] = iri_to_uri(link)
    if lifetime := fields.get("ttl_seconds"):
        fields["ttl_seconds"] = min(int(lifetime), _LONGEST_LIFETIME)
    return fields
