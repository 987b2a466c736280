"""Which flow each of allauth's emails is, and what it carries."""

import time
from collections.abc import Iterable
from typing import Any

from allauth.account import app_settings
from allauth.account.models import EmailAddress
from allauth.core import context as current
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser
from django.template.loader import render_to_string

from counterfoil.types import AuthEmailRequest, Flow

_DAY = 24 * 3600
_OCCASIONS = {
    "mfa/email/totp_activated": "two_factor_enabled",
    "mfa/email/totp_deactivated": "two_factor_disabled",
    "mfa/email/recovery_codes_generated": "backup_codes",
    "mfa/email/webauthn_added": "passkey_added",
    "mfa/email/webauthn_removed": "passkey_removed",
    "socialaccount/email/account_connected": "account_linked",
    "socialaccount/email/account_disconnected": "account_unlinked",
}


def credential(template: str, email: str, context: dict[str, Any]) -> AuthEmailRequest | None:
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
    if code := context.get("code"):
        lifetime = max(1, int(lifetime - _age(code)))
    return {"flow": flow, "external_link": link, "external_code": code, "ttl_seconds": lifetime}


def _confirmation_flow(user: AbstractBaseUser, email: str) -> Flow:
    """allauth has one email for a first address, a new one and a further one."""
    if not EmailAddress.objects.filter(user=user, verified=True).exclude(email=email).exists():
        return "email_verification"
    return "email_change" if app_settings.CHANGE_EMAIL else "address_confirmation"


def _age(code: str) -> float:
    """A resent code ends when the first would have. Only a resent one is in the session yet."""
    session = getattr(current.request, "session", {})
    began = _start_of(code, (state for key, state in session.items() if key.startswith("account_")))
    return time.time() - began if began else 0


def _start_of(code: str, states: Iterable[object]) -> float | None:
    for state in states:
        if isinstance(state, dict):
            found = state.get("at") if state.get("code") == code else None
            if began := found or _start_of(code, state.values()):
                return began
    return None


def notice(template: str, context: dict[str, Any]) -> AuthEmailRequest | None:
    match template.split("/email/"):
        case ["account", "account_already_exists"]:
            return {"flow": "account_exists", "external": True}
        case ["account", "password_changed" | "password_reset" | "password_set"]:
            return {"flow": "password_changed", "external": True}
        case ["account", "email_changed"]:
            return _change(occasion="email_changed", new_email=context["to_email"])
        case ["account", "email_deleted"]:
            return _change(occasion="email_removed", removed_email=context["deleted_email"])
        case _ if template in _OCCASIONS:
            return _change(occasion=_OCCASIONS[template])
        case ["mfa" | "socialaccount", _]:
            return _change(change=render_to_string(f"{template}_subject.txt", context).strip())
    return None


def _change(**variables: Any) -> AuthEmailRequest:
    return {"flow": "sign_in_method_changed", "external": True, "variables": variables}
