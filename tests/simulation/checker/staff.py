"""A brand's key sees no other brand, and nothing audited happens without its entry."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from tests.simulation.caller import Route
from tests.simulation.checker.evidence import Evidence
from tests.simulation.plan import BRANDS

_SECONDS_FOR_A_CHANGE = 10
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _made(evidence: Evidence, route: Route) -> list[dict[str, str]]:
    return [e.body for e in evidence.staff_history if e.request.route is route and e.status == 201]


def brands_see_only_their_own(evidence: Evidence) -> Iterator[str]:
    brands = {key["secret"]: key["brand"] for key in _made(evidence, Route.CREATE_KEY)}
    for exchange in evidence.staff_history:
        if own := brands.get(exchange.request.bearer):
            seen = json.dumps(exchange.body)
            # A search repeats a reference that it has not found.
            ids = set(_ID.findall(seen)) - set(
                _ID.findall(exchange.request.fields.get("query", ""))
            )
            shown = {evidence.receipts[each]["brand"] for each in ids & evidence.receipts.keys()}
            if (shown | {brand for brand in BRANDS if brand in seen}) - {own}:
                yield f"{own} was shown another brand: {exchange}"


def brand_changes_reach_the_emails(evidence: Evidence) -> Iterator[str]:
    changes = (e for e in evidence.staff_history if e.request.route is Route.PUT_BRAND)
    stored_at = {e.request.fields["footer"]: e.ended for e in changes if not e.in_doubt}
    for handover in evidence.handovers:
        if revision := handover.email.revision:
            replaced_at = stored_at.get(f"Revision {revision + 1}", handover.at)
            if handover.at - replaced_at > _SECONDS_FOR_A_CHANGE:
                yield f"{handover.email.receipt_id} still shows revision {revision}"


def changes_and_entries_match(evidence: Evidence) -> Iterator[str]:
    """By what the tables hold, so that a change whose answer was lost counts too."""
    entries = evidence.tables["audit_entries"]

    def audited(action: str, column: str) -> Counter[str]:
        return Counter(entry[column] for entry in entries if entry["action"] == action)

    blocks = [row for row in evidence.tables["suppressions"] if row["reason"] == "manual"]
    for rows, route, column, making, ending in (
        (
            evidence.tables["api_keys"],
            Route.CREATE_KEY,
            "target_key_id",
            "create_key",
            "revoke_key",
        ),
        (blocks, Route.SUPPRESS, "suppression_id", "suppress", "lift_suppression"),
    ):
        present, made = {row["id"] for row in rows}, audited(making, column)
        for each in present | {answer["id"] for answer in _made(evidence, route)} | made.keys():
            if (made[each], audited(ending, column)[each]) != (1, int(each not in present)):
                yield f"the entries for {making} and {ending} do not lead to the state of {each}"
    resent = Counter(
        receipt_id
        for receipt_id, receipt in evidence.receipts.items()
        if receipt["asked_by"] == "ADMIN_KEYS[1]"
    )
    if resent != audited("resend", "new_receipt_id"):
        yield "the resent receipts are not those that have an entry"


def what_staff_read_has_an_entry(evidence: Evidence) -> Iterator[str]:
    staff = {key["secret"] for key in _made(evidence, Route.CREATE_KEY) if key["role"] == "support"}
    audited = {entry["correlation_id"] for entry in evidence.tables["audit_entries"]}
    for read in evidence.staff_history:
        is_about_a_person = read.request.route is not Route.STATS and read.status == 200
        if is_about_a_person and read.request.bearer in staff and read.request_id not in audited:
            yield f"no entry for {read}"


CHECKS = (
    brands_see_only_their_own,
    brand_changes_reach_the_emails,
    changes_and_entries_match,
    what_staff_read_has_an_entry,
)
