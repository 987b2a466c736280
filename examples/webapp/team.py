"""Inviting a teammate. Each user has one team, named by their id, and may join others."""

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
        variables={"inviter": g.user["email"][:200]},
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
        return render_template("join.html", offer=offer, owner=owner(offer))
    new_hash = None
    if "password" in request.form:
        new_hash = passwords.hash_new(request.form["password"])
        if new_hash is None:
            return browser.refuse(passwords.TOO_SHORT)
    grant = service.redeem(flow="invitation", token=links.token())
    team = owner(grant)
    joined = f"{grant['email']} has joined the team of {team['email']}."

    # Made from the receipt, so that both halves of a double click create the same user.
    newcomer = str(uuid5(UUID(grant["receipt_id"]), "user"))
    if (member := grant.get("user_id")) and member != newcomer:
        # An invitation lasts a week, too long to serve as a way into an existing account.
        store.join(team["user_id"], member)
        login = store.find_login(session.get("login", ""))
        return browser.go(
            ".show" if login and login.user_id == member else "sign_in.password", joined
        )
    user_id = create_user(newcomer, grant["email"])
    store.join(team["user_id"], user_id)
    grant["user_id"] = user_id
    return logins.enter_by_grant(grant, new_hash, joined)


def owner(grant: Granted) -> User:
    """From `data`, which only our server can have put there."""
    user = service.user((grant.get("data") or {})["team_id"])
    return user or abort(410, "The team that invited you no longer exists.")


def create_user(user_id: str, email: str) -> str:
    """Using the invitation proved the address, so no verification email is needed."""
    addresses.release(service.lookup(email))
    try:
        return service.client().put_user(user_id, email=email, verified=True)["user_id"]
    except EmailTakenError:
        abort(409, "That address has an account. Sign in by email, and ask to be invited again.")
