"""Promise 3: every decision is an immutable receipt, committed with the work that it causes."""

from collections import Counter
from collections.abc import Iterator

from tests.simulation.caller import Exchange, Route
from tests.simulation.checker.evidence import WITHOUT_A_TOKEN, Evidence, grouped, seconds, subject

_TRACES_FOR_A_PERSON = 20
_COMPARED = (
    "user_id",
    "flow",
    "email",
    "attempt_number",
    "decision",
    "supersedes_receipt_id",
    "policy_snapshot",
    "scope",
    "brand",
)


def receipts_stay_as_seen(evidence: Evidence) -> Iterator[str]:
    for sighting in evidence.exchanges(Route.ASK, 201) + evidence.exchanges(Route.RECEIPT, 200):
        seen, row = sighting.body, evidence.receipts.get(sighting.body["receipt_id"])
        if row is None:
            yield f"the receipt is gone: {sighting}"
        elif any(seen.get(name) != row[name] for name in _COMPARED) or (
            seconds(seen["created_at"]) != seconds(row["created_at"])
        ):
            yield f"the receipt is now {row}, after {sighting}"


def work_matches_receipts(evidence: Evidence) -> Iterator[str]:
    decisions = {key: receipt["decision"] for key, receipt in evidence.receipts.items()}
    queued = {key for key, decision in decisions.items() if decision == "queued"}
    with_tokens = {key for key in queued if evidence.receipts[key]["flow"] not in WITHOUT_A_TOKEN}
    for work, due, rows in (
        ("token", with_tokens, evidence.tokens),
        ("outbox row", queued, evidence.outbox),
    ):
        for receipt_id in due.symmetric_difference(rows):
            yield f"{receipt_id} has only one of a queued receipt and a {work}"
    for receipt_id in evidence.emails.keys() - queued:
        yield f"an email arrived for {receipt_id}, which was not queued"
    announced = Counter(e["receipt_id"] for e in evidence.events_of_type("verification_requested"))
    for receipt_id in announced.keys() | decisions.keys():
        expected = int(receipt_id in decisions)
        if decisions.get(receipt_id) != "invalidated" and announced[receipt_id] != expected:
            yield f"{receipt_id} has {announced[receipt_id]} verification_requested events"


def no_row_is_an_orphan(evidence: Evidence) -> Iterator[str]:
    for table, column, parents in (
        ("addresses", "user_id", evidence.users),
        ("former_addresses", "user_id", evidence.users),
        ("auth_email_attempts", "user_id", evidence.users),
        ("email_verification_tokens", "receipt_id", evidence.receipts),
        ("external_fingerprints", "receipt_id", evidence.receipts),
        ("outbox", "receipt_id", evidence.receipts),
        ("delivery_tries", "receipt_id", evidence.outbox),
        ("addressees", "normalized_email", set(map(subject, evidence.receipts.values()))),
    ):
        for row in evidence.tables[table]:
            if row[column] is not None and row[column] not in parents:
                yield f"a row of {table} belongs to {row[column]}, which does not exist"


def resends_leave_receipts(evidence: Evidence) -> Iterator[str]:
    """Judged for users who have only ever had one address."""
    moved = {event["user_id"] for event in evidence.events_of_type("email_changed")}
    since = {
        evidence.users[user]["email"]: min(sighting.ended for sighting in sightings)
        for user, sightings in grouped(
            evidence.exchanges(Route.ASK, 201), lambda ask: ask.body["user_id"]
        ).items()
        if user in evidence.users and user not in moved
    }
    causes = {receipt["correlation_id"] for receipt in evidence.receipts.values()}
    for resend in evidence.exchanges(Route.RESEND, 202):
        known = since.get(resend.request.fields["email"], resend.ended) < resend.started
        if known and not resend.replayed and resend.request_id not in causes:
            yield f"no receipt for {resend}"


def attempts_count_up(evidence: Evidence) -> Iterator[str]:
    by_flow = grouped(evidence.receipts.values(), lambda row: (subject(row), row["flow"]))
    for (user, flow), receipts in by_flow.items():
        numbers = sorted(receipt["attempt_number"] for receipt in receipts)
        counter = evidence.subjects[user]["attempts"].get(flow, 0)
        if numbers != list(range(1, counter + 1)):
            yield f"{user} has {flow} attempts {numbers}, and a counter of {counter}"


def answered_requests_are_on_record(evidence: Evidence) -> Iterator[str]:
    """Each has a receipt or a trace, unless its person has had an hour's share of traces."""
    traced = {row["correlation_id"]: row for row in evidence.tables["refusals"]}
    announced = {event["correlation_id"] for event in evidence.events_of_type("request_refused")}
    # The released binary leaves none.
    since = evidence.upgraded_at
    asks = [e for e in evidence.exchanges(Route.ASK) if not e.in_doubt and e.started >= since]
    for ask in asks:
        if ask.status == 201 and ask.body["receipt_id"] not in evidence.receipts:
            yield f"no receipt for {ask}"
    by_person = grouped(evidence.exchanges(Route.ASK), _person)
    for ask in (each for each in asks if each.status != 201):
        trace = traced.get(ask.request_id)
        if trace is None:
            # A request that was left in doubt may have written one.
            others = by_person[_person(ask)]
            if sum(e.request_id in traced or e.in_doubt for e in others) < _TRACES_FOR_A_PERSON:
                yield f"no trace of {ask}"
        elif trace["code"] != ask.body["code"] or ask.request_id not in announced:
            yield f"the trace {trace} or its event does not tell of {ask}"


def _person(ask: Exchange) -> str:
    return str(ask.request.fields.get("user_id") or ask.request.fields["email"])


def refusals_write_nothing(evidence: Evidence) -> Iterator[str]:
    causes = {receipt["correlation_id"] for receipt in evidence.receipts.values()}
    for exchange in evidence.history:
        if exchange.status in (400, 404, 409) and exchange.request_id in causes:
            yield f"a receipt was written by {exchange}"


CHECKS = (
    receipts_stay_as_seen,
    work_matches_receipts,
    no_row_is_an_orphan,
    resends_leave_receipts,
    attempts_count_up,
    answered_requests_are_on_record,
    refusals_write_nothing,
)
