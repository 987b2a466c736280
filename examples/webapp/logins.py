"""Who is signed in, and how a grant from Counterfoil changes that."""

from contextlib import suppress

from flask import g, request, session
from werkzeug import Response

from counterfoil import InvalidTokenError, NotFoundError
from counterfoil.types import Flow, Granted

from . import browser, notices, service, store

_REPLACE_THE_PASSWORD = ("password_reset", "email_change_undo")


def require() -> Response | None:
    """Sets `g.login`, `g.user` and `g.password_hash`, or turns the request away."""
    if login := store.find_login(session.get("login", "")):
        settle(login.user_id)
    g.login = store.find_login(session.get("login", ""))
    # Asked each time, so that a suspension or an erasure takes effect at once.
    g.user = g.login and service.user(g.login.user_id)
    if not g.user or g.user["state"] != "verified":
        return browser.go("sign_in.password")
    # Tabs share the cookie, so a form left open in one may be older than the login.
    if request.method == "POST" and request.form.get("user_id") != g.login.user_id:
        return browser.refuse("That form was for another account, so nothing was changed.")
    g.password_hash = store.password_hash(g.login.user_id)
    return None


def enter(login: store.Login, message: str | None = None, *, quietly: bool = False) -> Response:
    if not store.find_login(login.id):
        return browser.go("sign_in.password", "You have been signed out since. Sign in again.")
    # Once the cookie is replaced, nobody could sign out of the earlier login.
    if session.get("login", login.id) != login.id:
        store.log_out(session["login"])
    # The other secrets stay: the second half of a double click still needs them.
    session["login"] = login.id
    notices.signed_in(login.user_id, quietly=quietly)
    return browser.go("account.show", message)


def redeem_link(flow: Flow, token: str, binding: str | None = None) -> Granted:
    """Use a link, having first noted whether that must end the user's password and logins.

    Counterfoil may carry out a redeem whose answer never arrives, and repeats a grant for only a
    minute. Without the note, an undo could restore the address and leave the thief signed in.
    """
    # The second half of a double click is refused here, and then granted below.
    with suppress(InvalidTokenError):
        offer = service.client().inspect_token(flow=flow, token=token, binding=binding)
        if flow in _REPLACE_THE_PASSWORD or offer["newly_verified"]:
            store.expect_grant(offer)
    return service.redeem(flow=flow, token=token, binding=binding)


def enter_by_grant(
    grant: Granted, new_hash: str | None = None, message: str | None = None
) -> Response:
    settle(str(grant["user_id"]), but=grant["receipt_id"])
    login = store.log_in_by_grant(grant, new_hash)
    if grant["flow"] in _REPLACE_THE_PASSWORD:
        notices.send("password_changed", login.user_id)
    # A first sign-in is no news, and nor is one that comes with a notice of its own.
    return enter(login, message, quietly=grant["flow"] != "magic_link" or grant["newly_verified"])


def settle(user_id: str, but: str | None = None) -> None:
    """Catch up on redeems whose answers were lost. Call it before trusting a password or login."""
    for receipt_id in store.expected_grants(user_id):
        if receipt_id == but:
            continue
        # A receipt that has passed its retention may have been used.
        state = "used"
        with suppress(NotFoundError):
            token = service.client().get_receipt(receipt_id).get("token")
            state = token["state"] if token else state
        if state != "live":
            store.stop_expecting(receipt_id, user_id, was_granted=state == "used")
