"""The calls that this site makes to Counterfoil. The client retries them when an answer is lost."""

import hmac
import json
from contextlib import suppress
from ipaddress import ip_address
from typing import Unpack

from flask import Flask, current_app, g, request, url_for

from counterfoil import Counterfoil, EmailTakenError, NotFoundError
from counterfoil.types import AuthEmailRequest, Granted, Receipt, RedeemRequest, User

from . import browser


def install(app: Flask) -> None:
    url, key = app.config["COUNTERFOIL_URL"], app.config["COUNTERFOIL_KEY"]
    app.extensions["counterfoil"] = Counterfoil(url, key, deadline=10, retries=2)


def client() -> Counterfoil:
    installed: Counterfoil = current_app.extensions["counterfoil"]
    return installed


def page_url(endpoint: str) -> str:
    """From the settings: a link built on the Host header would go wherever its sender liked."""
    return f"{current_app.config['URL']}{url_for(endpoint)}"


def register(user_id: str, email: str) -> tuple[str, str]:
    """Create the user unless the address is taken. Returns the id and state of whoever has it."""
    try:
        return user_id, client().put_user(user_id, email=email)["state"]
    except EmailTakenError as refusal:
        return refusal.problem["holder_user_id"], refusal.problem["holder_state"]


def user(user_id: str) -> User | None:
    with suppress(NotFoundError):
        return client().get_user(user_id)
    return None


def lookup(email: str) -> User | None:
    with suppress(NotFoundError):
        return client().look_up_user(email=email)
    return None


def ask(**fields: Unpack[AuthEmailRequest]) -> Receipt | None:
    """Ask for an email. Returns its receipt, or None if there is no such user."""
    key = _idempotency_key(fields)
    # The limit is for strangers. Someone who is signed in may well invite a whole company.
    fields["client_ip"] = None if "login" in g else _public_ip()
    with suppress(NotFoundError):
        return client().ask_for_email(idempotency_key=key, **fields)
    return None


def redeem(**fields: Unpack[RedeemRequest]) -> Granted:
    """Use a link or a code. A form's key allows a repeat, and on a GET the `binding` does."""
    key = _idempotency_key(fields)
    fields["client_ip"] = _public_ip()
    return client().redeem_token(idempotency_key=key, **fields)


def _public_ip() -> str | None:
    """Any other is likely a proxy's, for which all visitors would share one limit."""
    with suppress(ValueError):
        if ip_address(request.remote_addr or "").is_global:
            return request.remote_addr
    return None


def _idempotency_key(fields: object) -> str | None:
    """A form sent twice is one request, but sent with a corrected address or code it is two."""
    if request.method != "POST":
        return None
    asked = json.dumps([browser.form_key(), fields]).encode()
    return hmac.new(current_app.config["SECRET_KEY"].encode(), asked, "sha256").hexdigest()
