"""Deleting the account, which takes a code from its mailbox as well as a login."""

from flask import Blueprint, flash, g, render_template, request, session
from flask.typing import ResponseReturnValue

from counterfoil import InvalidTokenError

from . import addresses, browser, logins, service, store

pages = Blueprint("deletion", __name__)
pages.before_request(logins.require)

# A code that was sent to approve anything else is of no use here.
SCOPE = "delete-account"


@pages.before_request
def keep_for_undo() -> ResponseReturnValue | None:
    """A thief who has changed the address gets the code, and erasing would end the undo link."""
    if until := addresses.undo_until(g.user):
        flash(f"The address has just changed, so the account must stay until {until}.", "alert")
        return browser.go("account.show")
    return None


@pages.post("/delete/ask")
def ask() -> ResponseReturnValue:
    receipt = service.ask(
        flow="step_up",
        user_id=g.login.user_id,
        scope=SCOPE,
        variables={"action": "Delete your account for good"},
    )
    # After `suppressed_cooldown`, the code that left moments ago still works.
    if not receipt or receipt["decision"] not in ("queued", "suppressed_cooldown"):
        return browser.refuse("We cannot send you a code now. Try later, or write to support.")
    return browser.go(".confirm")


@pages.route("/delete", methods=["GET", "POST"])
def confirm() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("delete.html")
    user_id = g.login.user_id
    try:
        service.redeem(flow="step_up", user_id=user_id, scope=SCOPE, code=request.form["code"])
    except InvalidTokenError as refusal:
        # The person is signed in, so the reason gives nothing away.
        if refusal.reason == "wrong_code":
            return browser.refuse("That code is wrong. Check the newest email.")
        return browser.refuse("That code no longer works. Ask for a new one.")
    # First, so that a failure leaves an account in which the person can try again.
    service.client().erase_user(user_id)
    store.forget(user_id)
    session.pop("login")
    return browser.go("sign_in.password", "Your account has been deleted.")
