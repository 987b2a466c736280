"""The pages that emails link to. Opening one never uses a link up for its owner."""

from flask import Blueprint, render_template, request, session
from flask.typing import ResponseReturnValue

from counterfoil import InvalidTokenError
from counterfoil.types import Flow, Granted

from . import addresses, browser, logins, passwords, service, store

pages = Blueprint("links", __name__)


@pages.route("/welcome", methods=["GET", "POST"])
def email_verification() -> ResponseReturnValue:
    return choose_password("email_verification", "Your account is ready.")


@pages.route("/reset", methods=["GET", "POST"])
def password_reset() -> ResponseReturnValue:
    # No `revoke` here: redeeming a reset ends the other links, and a revoke would end its replay.
    return choose_password("password_reset", "Your password has been changed.")


@pages.route("/undo", methods=["GET", "POST"])
def email_change_undo() -> ResponseReturnValue:
    # Whoever changed the address may know the password, so undoing always replaces it.
    return choose_password(
        "email_change_undo", "Your address is back. Everyone else is signed out."
    )


@pages.get("/magic/open")
def magic_link() -> ResponseReturnValue:
    """Redeeming on a GET is safe only because of the binding, which a mail scanner lacks."""
    return logins.enter_by_grant(logins.redeem_link("magic_link", token(), browser.binding()))


@pages.route("/address/confirm", methods=["GET", "POST"])
def email_change() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("confirm_address.html", email=address_on_offer())
    email = service.redeem(flow="email_change", token=token())["email"]
    signed_in = store.find_login(session.get("login", ""))
    return browser.go(
        "account.show" if signed_in else "sign_in.password", f"The address is now {email}."
    )


@pages.get("/address/reserved")
def address_confirmation() -> ResponseReturnValue:
    """Where a sign-up leads if an account has just left its address."""
    offer = inspect("address_confirmation")
    until = addresses.undo_until(service.user((offer.get("data") or {})["holder"]))
    if not until:
        return browser.go("sign_in.sign_up", "That address is no longer reserved. Sign up again.")
    return render_template("reserved.html", email=offer["email"], until=until)


def address_on_offer() -> str:
    try:
        return inspect("email_change")["email"]
    except InvalidTokenError as refusal:
        if refusal.reason != "email_taken":
            raise
        # Someone has started a sign-up with the address since the email was sent.
        receipt = service.client().get_receipt(refusal.problem["receipt_id"])
        if not addresses.release(service.lookup(receipt["email"])):
            raise
        return receipt["email"]


def choose_password(flow: Flow, success: str) -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("choose_password.html", flow=flow, email=inspect(flow)["email"])
    # Checked first, so that a password we refuse does not cost the link.
    new_hash = passwords.hash_new(request.form["password"])
    if new_hash is None:
        return browser.refuse(passwords.TOO_SHORT)
    grant = logins.redeem_link(flow, token())
    if flow == "email_verification" and not grant["newly_verified"]:
        # A leftover welcome email lasts a day, too long to serve as a reset.
        confirmed = "Your address was confirmed already. Sign in, or reset your password."
        return browser.go("sign_in.password", confirmed)
    return logins.enter_by_grant(grant, new_hash, success)


def token() -> str:
    """A link that a mail program has cut short or run on is refused like any unknown one."""
    return request.args.get("token", "")[:128] or "missing"


def inspect(flow: Flow) -> Granted:
    """Whose link this is, without using it."""
    return service.client().inspect_token(flow=flow, token=token())


@pages.errorhandler(InvalidTokenError)
def dead_link(refusal: InvalidTokenError) -> ResponseReturnValue:
    if user_id := refusal.problem.get("user_id"):
        logins.settle(user_id)
    if request.method == "POST":
        return browser.back_to_form()
    # Each view is named after its flow.
    flow = str(request.endpoint).rpartition(".")[2]
    return render_template("dead_link.html", flow=flow, refusal=refusal), 400
