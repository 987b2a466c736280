"""Inviting a teammate. Each user has one team, named by their id, and may join others."""

from contextlib import suppress
from uuid import UUID, uuid5

from flask import Blueprint, abort, g, render_template, request, session
from flask.typing import ResponseReturnValue

from counterfoil import EmailTakenError, InvalidTokenError
from counterfoil.types import Granted, User

from . import addresses, browser, links, logins, passwords, service, store

pages = Blueprint("team", __name__)
pages.register_error_handler(InvalidTokenError, links.dead_link)


@pages.route("/team", methods=["GET", "POST"])
def show() -> ResponseReturnValue:
    if turned_away := logins.require():
        return turned_away
    team_id = g.login.user_id
    if request.method != "POST":
        members, owners = users(store.members_of(team_id)), users(store.teams_of(team_id))
        return render_template("team.html", members=members, owners=owners)
    email = request.form["email"].strip()
    receipt = service.ask(
        flow="invitation",
        email=email,
        # A second invitation from this team replaces the first, and leaves other teams' alone.
        scope=f"team:{team_id}",
        data={"team_id": team_id},
        variables={"inviter": g.user["email"]},
        link_url=service.page_url(".invitation"),
    )
    # An invitation is decided by the address alone, so this says nothing about accounts.
    if receipt and receipt["decision"] not in ("queued", "suppressed_cooldown"):
        return browser.refuse(f"We cannot write to {email} now. Check it, or try again later.")
    return browser.go(".show", f"An invitation has been sent to {email}.")


def users(user_ids: list[str]) -> list[User]:
    return [user for user in map(service.user, user_ids) if user]


@pages.route("/join", methods=["GET", "POST"])
def invitation() -> ResponseReturnValue:
    if request.method != "POST":
        offer = links.inspect("invitation")
        is_new = is_newcomer(offer) and session.get("reserved") != offer["receipt_id"]
        return render_template("join.html", offer=offer, owner=owner(offer), is_new=is_new)
    new_hash = None
    if "password" in request.form:
        new_hash = passwords.hash_new(request.form["password"])
        if new_hash is None:
            return browser.refuse(passwords.TOO_SHORT)
    login = store.find_login(session.get("login", ""))
    # The link is used last, so that after a failure it can be opened again. The second half of a
    # double click is refused here, and then granted below.
    with suppress(InvalidTokenError):
        offer = links.inspect("invitation")
        team_id = owner(offer)["user_id"]
        store.join(team_id, offer.get("user_id") or find_member(offer, login))
    grant = service.redeem(flow="invitation", token=links.token())
    joined = "You have joined the team."
    if grant.get("user_id") and is_newcomer(grant):
        return logins.enter_by_grant(grant, new_hash, joined)
    # An invitation lasts a week, too long to serve as a way into an existing account.
    is_member = login and grant.get("user_id") in (None, login.user_id)
    return browser.go(".show" if is_member else "sign_in.password", joined)


def owner(grant: Granted) -> User:
    """From `data`, which only our server can have put there."""
    user = service.user((grant.get("data") or {})["team_id"])
    return user or abort(410, "The team that invited you no longer exists.")


def newcomer_id(offer: Granted) -> str:
    """Made from the receipt, so that every try creates the same user."""
    return str(uuid5(UUID(offer["receipt_id"]), "user"))


def is_newcomer(offer: Granted) -> bool:
    """Also if an earlier try made the account, unless its owner has since got in another way."""
    user_id = newcomer_id(offer)
    is_unused = not store.has_signed_in(user_id) or store.has_granted(offer["receipt_id"])
    return offer.get("user_id") in (None, user_id) and is_unused


def find_member(offer: Granted, login: store.Login | None) -> str:
    """For an address that nobody has verified. The link proves it, so no other email is needed."""
    user_id, email = newcomer_id(offer), offer["email"]
    addresses.release(service.lookup(email))
    try:
        return service.client().put_user(user_id, email=email, verified=True)["user_id"]
    except EmailTakenError as refusal:
        holder: str = refusal.problem["holder_user_id"]
    # Someone who reads this mailbox, and is signed in to the account that left it, is its owner.
    if login and login.user_id == holder:
        return holder
    if service.lookup(email):
        abort(409, "That address has an account. Sign in by email, and open this link again.")
    session["reserved"] = offer["receipt_id"]
    until = addresses.undo_until(service.user(holder))
    kept = (
        f"An account has just left this address, which is kept for it until {until}."
        " If you moved it, sign in with your new address and open this link again."
        " If you did not, first use the undo link in our email about the change."
    )
    return abort(browser.refuse(kept))
