"""The signed-in pages: changing the address and the password."""

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from . import addresses, browser, logins, notices, passwords, service, store
from .service import page_url

pages = Blueprint("account", __name__)
pages.before_request(logins.require)

WRONG_PASSWORD = "Your current password is wrong."


@pages.get("/")
def show() -> ResponseReturnValue:
    return render_template("account.html")


@pages.post("/address")
def change_address() -> ResponseReturnValue:
    new_email = request.form["new_email"].strip()
    if not knows_password(g.password_hash):
        return browser.refuse(WRONG_PASSWORD)
    holder = service.lookup(new_email)
    if holder and holder["user_id"] == g.login.user_id:
        return browser.refuse("That is your address already.")
    addresses.release(holder)
    service.ask(
        flow="email_change",
        user_id=g.login.user_id,
        new_email=new_email,
        link_url=page_url("links.email_change"),
        undo_link_url=page_url("links.email_change_undo"),
    )
    # The same words for every decision, or this form would tell which addresses are taken.
    sent = f"If {new_email} can be used, a link to confirm it is on its way there."
    return browser.go(".show", sent)


@pages.post("/password")
def change_password() -> ResponseReturnValue:
    # The second half of a double click finds the new password in place already.
    old_hash = store.password_hash_before(g.login, browser.form_key())
    if not knows_password(old_hash):
        return browser.refuse(WRONG_PASSWORD)
    new_hash = passwords.hash_new(request.form["password"])
    if new_hash is None:
        return browser.refuse(passwords.TOO_SHORT)
    # First, so that a failure cannot leave an old link working beside the new password.
    service.client().revoke_tokens(g.login.user_id)
    if not store.change_password(g.login, new_hash, browser.form_key(), old_hash):
        return browser.go("sign_in.password", "You were signed out, so nothing was changed.")
    if old_hash:
        notices.send("password_changed", g.login.user_id)
    else:
        notices.send("sign_in_method_changed", g.login.user_id, change="A password was added")
    return browser.go(".show", "Your password has been changed.")


def knows_password(stored_hash: str | None) -> bool:
    """Someone who has only ever used magic links has none to give."""
    given = request.form.get("current_password", "")
    return stored_hash is None or passwords.matches(stored_hash, given)
