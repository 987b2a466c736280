"""django-allauth, with its pages or headless. It keeps its own users, links and codes."""

from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.sites.shortcuts import get_current_site
from django.template.loader import render_to_string

from counterfoil.types import AuthEmailRequest, Flow

from ._backlog import after_commit
from ._sending import erase_address, send_email

_DAY = 24 * 3600


class AccountAdapter(DefaultAccountAdapter):
    """For `ACCOUNT_ADAPTER`. An adapter of your own can inherit from it."""

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        if fields := self.counterfoil_request(template_prefix, email, context):
            send_email(**fields)
        elif template_prefix == "account/email/unknown_account":
            # Waiting for this one would make an unknown address the slower of the two.
            site = get_current_site(self.request)
            context = {"request": self.request, "email": email, "current_site": site, **context}
            after_commit(email, self.render_mail(template_prefix, email, context).send)
        else:
            super().send_mail(template_prefix, email, context)

    def counterfoil_request(
        self, template_prefix: str, email: str, context: dict[str, Any]
    ) -> AuthEmailRequest | None:
        """The request for one of allauth's emails, or None to leave it to Django's mail backend.

        Override this to add a `brand` or `variables`, or to send other emails too.
        """
        fields = _credential(template_prefix, email, context) or _notice(template_prefix, context)
        if fields:
            fields["email"] = email
            # allauth stores addresses in lower case, and `iexact` would pass the index by.
            verified = EmailAddress.objects.filter(email=email.lower(), verified=True)
            # Where accounts can share an address, it may be another's that has verified it.
            fields["verified"] = fields["flow"] != "email_verification" and verified.exists()
            # A management command has no request.
            fields["client_ip"] = self.get_client_ip(self.request) if self.request else None
        return fields


def _credential(template: str, email: str, context: dict[str, Any]) -> AuthEmailRequest | None:
    flow: Flow
    link = context.get("activate_url") or context.get("password_reset_url")
    match template.removeprefix("account/email/"):
        case "email_confirmation" | "email_confirmation_signup":
            flow = _confirmation_flow(context["user"], email)
            lifetime = app_settings.EMAIL_VERIFICATION_BY_CODE_TIMEOUT
            if link:
                lifetime = app_settings.EMAIL_CONFIRMATION_EXPIRE_DAYS * _DAY
        case "password_reset_key":
            flow, lifetime = "password_reset", settings.PASSWORD_RESET_TIMEOUT
        case "password_reset_code":
            flow, lifetime = "password_reset", app_settings.PASSWORD_RESET_BY_CODE_TIMEOUT
        case "login_code":
            flow = "step_up" if context.get("reauthentication") else "magic_link"
            lifetime = app_settings.LOGIN_BY_CODE_TIMEOUT
        case _:
            return None
    code = context.get("code")
    return {"flow": flow, "external_link": link, "external_code": code, "ttl_seconds": lifetime}


def _confirmation_flow(user: AbstractBaseUser, email: str) -> Flow:
    """allauth has one email for a first address, a new one and a further one."""
    if not EmailAddress.objects.filter(user=user, verified=True).exclude(email=email).exists():
        return "email_verification"
    return "email_change" if app_settings.CHANGE_EMAIL else "address_confirmation"


def _notice(template: str, context: dict[str, Any]) -> AuthEmailRequest | None:
    match template.split("/email/"):
        case ["account", "account_already_exists"]:
            return {"flow": "account_exists", "external": True}
        case ["account", "password_changed" | "password_reset" | "password_set"]:
            return {"flow": "password_changed", "external": True}
        case ["mfa" | "socialaccount", _]:
            # Such as "Authenticator App Activated", in the person's language.
            change = " ".join(render_to_string(f"{template}_subject.txt", context).split())
            variables = {"change": change[:200]}
            return {"flow": "sign_in_method_changed", "external": True, "variables": variables}
    return None


def erase_addresses(instance: AbstractBaseUser, **_: object) -> None:
    """Only verified ones: anyone can add another's address, and so could erase its receipts."""
    for address in EmailAddress.objects.filter(user=instance, verified=True):
        erase_address(address.email)
