"""Each account's history must make sense as one change after another."""

from collections.abc import Iterator
from itertools import pairwise

from tests.harness.api import Json
from tests.simulation.caller import Route
from tests.simulation.checker.evidence import UNDO, Evidence, grouped, seconds, subject


def events_lead_to_the_present_state(evidence: Evidence) -> Iterator[str]:
    histories = grouped(evidence.events, lambda event: event["user_id"])
    verifying = {event["receipt_id"] for event in evidence.events_of_type("user_verified")}
    for user_id, user in evidence.users.items():
        verified = suspended = False
        proved = None
        for event in histories[user_id]:
            address = evidence.receipts.get(event["receipt_id"], {}).get("normalized_email")
            match event["type"]:
                case "user_verified":
                    possible, verified, proved = not verified, True, address
                case "email_change_undone" if event["receipt_id"] not in verifying:
                    # Only a user who has already changed back has nothing left to verify.
                    # When the application verified them, no receipt names the address.
                    possible = verified and proved in (address, None)
                case "email_changed" | "email_change_undone":
                    possible, verified = True, False
                case "user_suspended":
                    possible, suspended = not suspended, True
                case "user_unsuspended":
                    possible, suspended = suspended, False
                case "verification_consumed" if event["flow"] == "invitation":
                    possible = verified
                case "verification_consumed":
                    possible = not suspended or event["flow"] == UNDO
                case "verification_requested" if event["flow"] != UNDO:
                    possible = event["reason"] == "invalidated" or suspended == (
                        event["reason"] == "suppressed_suspended"
                    )
                case _:
                    possible = True
            if not possible:
                yield f"{user_id} cannot have had {event}"
        if (verified, suspended) != (bool(user["verified_at"]), bool(user["suspended_at"])):
            yield f"the events leave {user_id} {verified=} and {suspended=}, but the row is {user}"


def one_live_token_per_flow(evidence: Evidence) -> Iterator[str]:
    """And in each scope, and for an address each brand. Another system's links are apart too."""

    def rivals(token: Json) -> tuple[object, ...]:
        receipt = evidence.receipts[token["receipt_id"]]
        brand = None if receipt["user_id"] else receipt["brand"]
        is_external = "external" in receipt["options"]
        return subject(receipt), token["flow"], receipt["scope"], brand, is_external

    in_order = sorted(evidence.tokens.values(), key=lambda token: seconds(token["created_at"]))
    for (user, flow, *_), tokens in grouped(in_order, rivals).items():
        for older, newer in pairwise(tokens if flow != UNDO else []):
            if seconds(older["ended_at"] or older["expires_at"]) > seconds(newer["created_at"]):
                yield f"{user} had {older['receipt_id']} and {newer['receipt_id']} live at once"


def live_tokens_fit_their_user(evidence: Evidence) -> Iterator[str]:
    for receipt_id, token in evidence.tokens.items():
        if token["ending"] or token["flow"] == UNDO or not token["user_id"]:
            continue
        user, receipt = evidence.users[token["user_id"]], evidence.receipts[receipt_id]
        if user["suspended_at"]:
            yield f"{receipt_id} is live, though {user['user_id']} is suspended"
        elif token["flow"] != "email_change" and receipt["email"] != user["email"]:
            yield f"{receipt_id} is live, though {user['user_id']} has left its address"


def revokes_hold(evidence: Evidence) -> Iterator[str]:
    asks = grouped(evidence.exchanges(Route.ASK, 201), lambda ask: ask.body["user_id"])
    for revoke in evidence.exchanges(Route.REVOKE, 200):
        for ask in asks[revoke.request.subject]:
            token, flow = evidence.tokens.get(ask.body["receipt_id"]), ask.body["flow"]
            named = flow in revoke.request.fields.get("flows", [flow])
            if not token or not named or revoke.replayed or ask.ended > revoke.started:
                continue
            if seconds(token["ended_at"] or token["expires_at"]) > revoke.ended:
                yield f"{token['receipt_id']} outlived {revoke}"
    for revoke in evidence.exchanges(Route.REVOKE_EMAIL, 200):
        token = evidence.tokens[revoke.request.subject]
        if seconds(token["ended_at"] or token["expires_at"]) > revoke.ended:
            yield f"{token['receipt_id']} outlived {revoke}"


def addresses_have_one_owner(evidence: Evidence) -> Iterator[str]:
    owners = {row["normalized_email"]: row["user_id"] for row in evidence.tables["addresses"]}
    for user_id, user in evidence.users.items():
        if (owner := owners.get(user["normalized_email"])) != user_id:
            yield f"the address of {user_id} belongs to {owner}"


def answers_are_in_the_contract(evidence: Evidence) -> Iterator[str]:
    """A fault may cause a 503, and never a 500. Nor do the clients send anything malformed."""
    for exchange in evidence.history:
        expected = exchange.in_doubt or exchange.status in (200, 201, 202, 303, 400, 404, 409)
        malformed = exchange.body.get("code") in ("invalid_request", "invalid_email")
        # A client may not know yet that the user has moved to the address that it asks for.
        if not expected or (malformed and "already this user's" not in exchange.body["detail"]):
            yield str(exchange)


CHECKS = (
    events_lead_to_the_present_state,
    one_live_token_per_flow,
    live_tokens_fit_their_user,
    revokes_hold,
    addresses_have_one_owner,
    answers_are_in_the_contract,
)
