"""Promise 1: a credential changes state at most once."""

from collections import Counter
from collections.abc import Iterator

from tests.simulation.caller import Exchange, Route
from tests.simulation.checker.evidence import Evidence, grouped

_MOST_WRONG_TRIES = 5


def consumed_once(evidence: Evidence) -> Iterator[str]:
    uses = Counter(use["receipt_id"] for use in evidence.events_of_type("verification_consumed"))
    for receipt_id, count in uses.items():
        if count > 1:
            yield f"{receipt_id} was consumed {count} times"


def ended_once(evidence: Evidence) -> Iterator[str]:
    """By a use, by a newer receipt or by a revocation: one of them, and the token says which."""
    endings = [(e["receipt_id"], "used") for e in evidence.events_of_type("verification_consumed")]
    endings += [
        (ended, "revoked" if receipt["decision"] == "invalidated" else "superseded")
        for receipt in evidence.receipts.values()
        if (ended := receipt["supersedes_receipt_id"])
    ]
    by_token = grouped(endings, lambda ending: ending[0])
    for receipt_id, token in evidence.tokens.items():
        recorded = [how for _, how in by_token[receipt_id]]
        if recorded != ([token["ending"]] if token["ending"] else []):
            yield f"{receipt_id} is {token['ending'] or 'live'}, but the record has {recorded}"


def granted_to_one_caller(evidence: Evidence) -> Iterator[str]:
    for receipt_id, grants in evidence.grants.items():
        if sum(not grant.replayed for grant in grants) > 1:
            yield f"{receipt_id} was granted afresh more than once: {list(map(str, grants))}"
        callers = {g.request.fields.get("binding") or g.request.key or g.request for g in grants}
        if len(callers) > 1:
            yield f"{receipt_id} was granted to callers who share neither key nor binding"


def grants_are_committed(evidence: Evidence) -> Iterator[str]:
    for receipt_id, grants in evidence.grants.items():
        token, email = evidence.tokens.get(receipt_id), evidence.emails.get(receipt_id)
        for grant in grants:
            if not token or token["ending"] != "used":
                yield f"the token is not used, after {grant}"
            elif not email or _credential(grant) not in (email.token, email.code):
                yield f"another email's credential was accepted: {grant}"
            elif (grant.body["user_id"], grant.body["flow"]) != (
                token["user_id"] or token["granted_to"],
                token["flow"],
            ):
                yield f"the wrong user or flow was named: {grant}"


def grants_stay_in_their_scope(evidence: Evidence) -> Iterator[str]:
    for receipt_id, grants in evidence.grants.items():
        scope = evidence.receipts[receipt_id]["scope"]
        for grant in grants:
            if {grant.request.fields.get("scope", scope), grant.body.get("scope")} != {scope}:
                yield f"an email about {scope} was granted as {grant}"


def external_links_are_only_passed_on(evidence: Evidence) -> Iterator[str]:
    links = {
        ask.body["receipt_id"]: ask.request.fields["external_link"]
        for ask in evidence.exchanges(Route.ASK, 201)
        if "external_link" in ask.request.fields
    }
    behind = {email.token: links[key] for key, email in evidence.emails.items() if key in links}
    for route in (Route.CONSUME, Route.REDEEM, Route.INSPECT):
        for accepted in evidence.exchanges(route, 200):
            if _credential(accepted) in behind:
                yield f"another system's link was accepted: {accepted}"
    for press in evidence.exchanges(Route.PRESS, 303):
        if behind.get(_credential(press)) not in (None, press.headers["location"]):
            yield f"the button led to {press.headers['location']}: {press}"
    opened = Counter(event["receipt_id"] for event in evidence.events_of_type("link_opened"))
    yield from (f"{key} was opened {count} times" for key, count in opened.items() if count > 1)


def used_only_when_presented(evidence: Evidence) -> Iterator[str]:
    """A refusal, an inspection or a guess uses nothing."""
    presented = {
        _credential(exchange)
        for route in (Route.CONSUME, Route.REDEEM, Route.PRESS)
        for exchange in evidence.exchanges(route)
        if exchange.in_doubt or exchange.status in (200, 303)
    }
    for receipt_id, token in evidence.tokens.items():
        email = evidence.emails.get(receipt_id)
        if token["ending"] == "used" and not (email and presented & {email.token, email.code}):
            yield f"{receipt_id} is used, though every caller who presented it was refused"


def guesses_are_counted(evidence: Evidence) -> Iterator[str]:
    wrong = Counter(
        event["receipt_id"]
        for event in evidence.events_of_type("verification_rejected")
        if event["reason"] == "wrong_code" and event["receipt_id"]
    )
    for receipt_id, count in wrong.items():
        counted = evidence.tokens[receipt_id]["wrong_tries"]
        if not count == counted <= _MOST_WRONG_TRIES:
            yield f"{receipt_id} met {count} wrong codes, and counted {counted}"


def _credential(exchange: Exchange) -> str:
    return str(exchange.request.fields.get("token") or exchange.request.fields["code"])


CHECKS = (
    consumed_once,
    ended_once,
    granted_to_one_caller,
    grants_are_committed,
    grants_stay_in_their_scope,
    external_links_are_only_passed_on,
    used_only_when_presented,
    guesses_are_counted,
)
