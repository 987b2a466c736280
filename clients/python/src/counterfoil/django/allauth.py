"""django-allauth, with its pages or headless. It keeps its own users, links and codes."""

from contextlib import suppress
from typing import Any

from allauth import app_settings as allauth_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.account.signals import email_changed
from allauth.account.utils import filter_users_by_email
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.sites.shortcuts import get_current_site
from django.core.exceptions import PermissionDenied
from django.core.mail import EmailMessage
from django.dispatch import receiver
from django.http import HttpRequest

from counterfoil.types import AuthEmailRequest

from ._allauth_emails import credential, notice
from ._askers import OPEN_TO_STRANGERS, scope_of
from ._backlog import Job, after_commit, describe, logger
from ._own_emails import with_own_email
from ._sending import is_placeholder, send_email
from .middleware import hold_answer

_SAID_FOR_ANY_ADDRESS = (
    "account/messages/login_code_sent.txt",
    "account/messages/email_confirmation_sent.txt",
)


class AccountAdapter(DefaultAccountAdapter):
    """For `ACCOUNT_ADAPTER`. An adapter of your own can inherit from it."""

    def __init__(self, request: HttpRequest | None = None) -> None:
        super().__init__(request)
        # Wherever a typed address may cause an email, allauth calls one of these two, for known
        # and unknown addresses alike. They are wrapped since overrides seldom call `super`.
        clean_email, add_message = self.clean_email, self.add_message

        def cleaning(email: str) -> str:
            hold_answer()
            return clean_email(email)

        def adding(*arguments: Any, **options: Any) -> None:
            if any(given in _SAID_FOR_ANY_ADDRESS for given in (*arguments, *options.values())):
                hold_answer()
            add_message(*arguments, **options)

        vars(self).update(clean_email=cleaning, add_message=adding)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        def render() -> EmailMessage:
            site = get_current_site(self.request)
            given = {"request": self.request, "email": email, "current_site": site, **context}
            message: EmailMessage = self.render_mail(template_prefix, email, given)
            return message

        if fields := self.counterfoil_request(template_prefix, email, context):
            send_email(**with_own_email(fields, render))
        elif is_placeholder(email):
            return
        elif template_prefix == "account/email/unknown_account":
            # Waiting for this one would make an unknown address the slower of the two.
            after_commit(Job(email, render().send, _log_failure), to="Django's backend")
        else:
            super().send_mail(template_prefix, email, context)

    def send_notification_mail(
        self,
        template_prefix: str,
        user: AbstractBaseUser,
        context: dict[str, Any] | None = None,
        email: str | None = None,
    ) -> None:
        context = {"user": user, **(context or {})}
        super().send_notification_mail(template_prefix, user, context, email)

    def get_client_ip(self, request: HttpRequest) -> str:
        """Behind a Unix socket there is none. Such visitors share allauth's limits."""
        try:
            return super().get_client_ip(request)
        except PermissionDenied:
            # A request without the proxy's header has gone round the proxy.
            if request.META.get("REMOTE_ADDR") or allauth_settings.TRUSTED_CLIENT_IP_HEADER:
                raise
            return "0.0.0.0"

    def counterfoil_request(
        self, template_prefix: str, email: str, context: dict[str, Any]
    ) -> AuthEmailRequest | None:
        """The request for one of allauth's emails, or None to leave it to Django's mail backend.

        Override this to add a `brand` or `variables`, or to send other emails too.
        """
        fields = credential(template_prefix, email, context) or notice(template_prefix, context)
        if not fields:
            return None
        flow, user = fields["flow"], self._recipient(email, context)
        fields["email"] = email
        fields["external_user_id"] = str(user.pk) if user else None
        # Where accounts can share an address, it may be another's that has verified it.
        fields["verified"] = flow != "email_verification" and _is_verified(email, user)
        # A management command has no request.
        if self.request:
            found_ip = None
            with suppress(PermissionDenied):
                found_ip = self.get_client_ip(self.request)
            if flow in OPEN_TO_STRANGERS:
                fields["client_ip"] = found_ip
            if fields.get("external_code"):
                fields["scope"] = scope_of(self.request, found_ip)
        return fields

    def _recipient(self, email: str, context: dict[str, Any]) -> Any:
        if context.get("reauthentication") and self.request:
            return self.request.user
        if user := context.get("user"):
            return user
        # allauth does not say whom a code is for, so this repeats its search.
        active = True if "code" in context else None
        users = filter_users_by_email(email, is_active=active, prefer_verified=True)
        return users[0] if users else None


def _is_verified(email: str, user: object) -> bool:
    # allauth stores addresses in lower case, and `iexact` would pass the index by.
    stored = EmailAddress.objects.filter(email=email.lower(), verified=True)
    return getattr(user, "_counterfoil_left", None) == email or stored.exists()


@receiver(email_changed)
def _note_address_left(user: Any, from_email_address: EmailAddress | None, **_: object) -> None:
    """Its row is gone by the time that it is told of the change."""
    if from_email_address and from_email_address.verified:
        user._counterfoil_left = from_email_address.email


def _log_failure(error: Exception) -> None:
    logger.error("The unknown_account email failed: %s", describe(error))
