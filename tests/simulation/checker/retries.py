"""Promise 2: a retry with the same Idempotency-Key gets the first answer."""

from collections import Counter
from collections.abc import Iterator

from tests.simulation.caller import Exchange, Route
from tests.simulation.checker.evidence import UNDO, Evidence, grouped, seconds, subject

_GRANT_LIFE = 60
_UNRELEASED_FIELDS = {"asked_by"}


def same_answer(evidence: Evidence) -> Iterator[str]:
    keyed = (e for e in evidence.history if e.request.key and not e.in_doubt)
    for answers in grouped(keyed, lambda exchange: exchange.request.key).values():
        recorded = sorted(filter(_is_recorded, answers), key=lambda exchange: exchange.ended)
        if not recorded:
            continue
        # A slow first answer can be overtaken by a retry that finds the grant already over.
        first = next((answer for answer in recorded if answer.status == 200), recorded[0])
        for other in answers:
            if other is first or (other.started < first.ended and not _is_recorded(other)):
                continue
            if other.request is not first.request:
                # A request that is wrong in itself is refused before its key is looked up.
                if other.body.get("code") not in ("idempotency_conflict", "redirect_not_allowed"):
                    yield f"one key served two requests: {first} and {other}"
            elif _agree(evidence, first, other):
                if not (first.replayed or other.replayed):
                    yield f"neither is marked as a replay: {first} and {other}"
            elif not _grant_was_over(evidence, first, other):
                yield f"{first}, but then {other}"


def one_receipt_per_request(evidence: Evidence) -> Iterator[str]:
    """However often it was retried, and whether or not any answer arrived."""
    written = Counter(
        (subject(receipt), receipt["options"]["variables"]["serial"])
        for receipt in evidence.receipts.values()
        # An undo notice copies the variables of its change.
        if receipt["flow"] != UNDO and receipt["options"].get("variables")
    )
    repeats = Counter(user for (user, _), count in written.items() for _ in range(count - 1))
    # A resend copies the variables of an earlier request, so each explains one repeat.
    resends = Counter(
        r.fields["email"] for r in {e.request for e in evidence.exchanges(Route.RESEND)}
    )
    addresses = grouped(evidence.receipts.values(), subject)
    for user, count in repeats.items():
        explained = sum(resends[address] for address in {r["email"] for r in addresses[user]})
        if count > explained:
            yield f"{user} has {count - explained} more receipts than requests"


def one_receipt_per_relayed_message(evidence: Evidence) -> Iterator[str]:
    written = Counter(map(subject, evidence.receipts.values()))
    for address in evidence.relayed_to:
        if written[address] != 1:
            yield f"the message to {address} has {written[address]} receipts"


def grants_end_at_a_revoke(evidence: Evidence) -> Iterator[str]:
    revokes = grouped(evidence.exchanges(Route.REVOKE, 200), lambda revoke: revoke.request.subject)
    for grants in evidence.grants.values():
        granted, last = min(g.ended for g in grants), max(grants, key=lambda g: g.started)
        for revoke in revokes[last.body["user_id"]]:
            in_between = granted < revoke.started and revoke.ended < last.started
            if in_between and not revoke.replayed and not revoke.request.fields:
                yield f"after {revoke} there was still {last}"


def _agree(evidence: Evidence, first: Exchange, other: Exchange) -> bool:
    # During an upgrade, either may come from the released binary.
    ignored = (
        _UNRELEASED_FIELDS if min(first.started, other.started) < evidence.upgraded_at else set()
    )
    names = (first.body.keys() | other.body.keys()) - ignored
    return first.status == other.status and all(
        first.body.get(name, ...) == other.body.get(name, ...) for name in names
    )


def _is_recorded(exchange: Exchange) -> bool:
    return exchange.status in (200, 201, 202) or exchange.body.get("code") == "invalid_token"


def _grant_was_over(evidence: Evidence, grant: Exchange, retry: Exchange) -> bool:
    """A grant is repeated for a minute, and not after a revoke, suspension or change of address."""
    if grant.request.route is not Route.REDEEM or (grant.status, retry.status) != (200, 400):
        return False
    used_at = seconds(evidence.tokens[grant.body["receipt_id"]]["ended_at"])
    if grant.body["user_id"] is None:
        # Someone may have signed up with the address since, and been suspended.
        return retry.ended >= used_at + _GRANT_LIFE or retry.body["reason"] == "user_suspended"
    cut_off = evidence.users[grant.body["user_id"]]["grants_valid_from"]
    return retry.ended >= used_at + _GRANT_LIFE or bool(cut_off and seconds(cut_off) >= used_at)


CHECKS = (
    same_answer,
    one_receipt_per_request,
    one_receipt_per_relayed_message,
    grants_end_at_a_revoke,
)
