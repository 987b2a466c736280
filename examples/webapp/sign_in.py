"""The forms that anyone may use. None of them tells whether an address has an account."""

from uuid import uuid4

from flask import Blueprint, render_template, request, session
from flask.typing import ResponseReturnValue

from counterfoil import InvalidTokenError

from . import addresses, browser, logins, passwords, service, store
from .service import page_url

pages = Blueprint("sign_in", __name__)


@pages.route("/sign-up", methods=["GET", "POST"])
def sign_up() -> ResponseReturnValue:
    """Takes no password: one chosen now could be a stranger's, waiting for the owner's click."""
    if request.method != "POST":
        return render_template("sign_up.html")
    email = request.form["email"]
    holder, state = service.register(str(uuid4()), email)
    # By address alone, so that the response floor hides which of the two it was.
    if state == "unverified":
        link_url = page_url("links.email_verification")
        receipt = service.ask(flow="email_verification", email=email, link_url=link_url)
    else:
        # Someone who has an account already is told so by email, behind the same page.
        receipt = service.ask(flow="account_exists", email=email, link_url=page_url(".forgot"))
    if not receipt:
        # The holder has just left the address. Only someone who reads its mail may learn that.
        link_url = page_url("links.address_confirmation")
        data = {"holder": holder}
        service.ask(flow="address_confirmation", email=email, link_url=link_url, data=data)
    return asked(".check_email")


@pages.route("/forgot", methods=["GET", "POST"])
def forgot() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("forgot.html")
    link_url = page_url("links.password_reset")
    service.ask(flow="password_reset", email=request.form["email"], link_url=link_url)
    return asked(".check_email")


@pages.route("/magic", methods=["GET", "POST"])
def magic() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("magic.html")
    service.ask(
        flow="magic_link",
        email=request.form["email"],
        # The code is for someone who reads their mail on another device.
        method="both",
        link_url=page_url("links.magic_link"),
        binding=browser.binding(),
    )
    return asked(".code")


def asked(next_page: str) -> ResponseReturnValue:
    """The address travels in the cookie, since a URL would put it in logs and histories."""
    session[next_page] = {"email": request.form["email"].strip(), "form": request.endpoint}
    return browser.go(next_page)


@pages.get("/check-email")
def check_email() -> ResponseReturnValue:
    if not (last := session.get(".check_email")):
        return browser.go(".password")
    suggestion = addresses.did_you_mean(last["email"])
    return render_template("check_email.html", did_you_mean=suggestion, **last)


@pages.route("/magic/code", methods=["GET", "POST"])
def code() -> ResponseReturnValue:
    if request.method != "POST":
        last = session.get(".code")
        return render_template("code.html", **last) if last else browser.go(".magic")
    email, typed = request.form["email"], request.form["code"]
    # The grant would ask for this, but its answer may be lost, and a code cannot be inspected.
    # Until the address is proven, the password and the logins open nothing anyway.
    if (user := service.lookup(email)) and user["state"] == "unverified":
        store.lock_out(user["user_id"])
    try:
        grant = service.redeem(
            flow="magic_link", email=email, code=typed, binding=browser.binding()
        )
    except InvalidTokenError:
        # One message for every reason: `unknown` and `wrong_code` would give the account away.
        return browser.refuse("That code does not work. Check the newest email, or ask again.")
    return logins.enter_by_grant(grant)


@pages.route("/sign-in", methods=["GET", "POST"])
def password() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("password.html")
    user, stored = service.lookup(request.form["email"]), None
    if user and user["state"] == "verified":
        logins.settle(user["user_id"])
        stored = store.password_hash(user["user_id"])
    if passwords.matches(stored, request.form["password"]) and user and stored:
        return logins.enter(store.log_in_by_password(user["user_id"], stored))
    return browser.refuse("The address or the password is wrong.")


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    store.log_out(session.get("login", ""))
    # The next person at this browser must not find the addresses that were typed.
    for name in ("login", "typed", ".check_email", ".code"):
        session.pop(name, None)
    return browser.go(".password")
