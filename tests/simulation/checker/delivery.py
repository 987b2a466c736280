"""Promise 4: a queued email is sent, or its receipt says why not. Copies are accounted for."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from tests.simulation.caller import Route
from tests.simulation.checker.evidence import Evidence, grouped, seconds
from tests.simulation.plan import LEASE, SEND_TIMEOUT
from tests.simulation.world.provider import Conduct

_MOST_UNKNOWN_TRIES = 3
# A paced try is dated by its slot, which lies a little after its claim.
_LEEWAY = 0.25


def sent_or_explained(evidence: Evidence) -> Iterator[str]:
    for receipt_id, row in evidence.outbox.items():
        unknown = sum(one["outcome"] == "unknown" for one in evidence.tries[receipt_id])
        match row["state"]:
            case "sent" | "delivered" | "complained":
                is_true = receipt_id in evidence.emails
            case "bounced" | "failed" if row["state"] in evidence.reported[receipt_id]:
                is_true = True
            case "skipped":
                is_true = row["reason"] and evidence.tokens[receipt_id]["ending"]
            case "failed":
                is_true = row["reason"] and unknown >= _MOST_UNKNOWN_TRIES
            case "bounced":
                is_true = evidence.receipts[receipt_id]["email"] in evidence.unknown_recipients
            case _:
                is_true = False
        if not is_true:
            yield f"{receipt_id} is {row['state']} ({row['reason']}): {evidence.tries[receipt_id]}"


def copies_show_on_the_receipt(evidence: Evidence) -> Iterator[str]:
    copies = Counter(h.email.receipt_id for h in evidence.handovers if h.arrived)
    for receipt_id in evidence.outbox:
        tries = Counter(one["outcome"] for one in evidence.tries[receipt_id])
        least, most = tries["accepted"], tries["accepted"] + tries["unknown"]
        if not least <= copies[receipt_id] <= most or tries["unknown"] > _MOST_UNKNOWN_TRIES:
            yield f"{receipt_id} arrived {copies[receipt_id]} times, after {dict(tries)}"


def copies_are_alike(evidence: Evidence) -> Iterator[str]:
    for receipt_id, handovers in grouped(evidence.handovers, lambda h: h.email.receipt_id).items():
        email = handovers[0].email
        if any(handover.email != email for handover in handovers):
            yield f"the copies of {receipt_id} differ"
        if receipt_id not in evidence.receipts:
            continue
        digest = email.token and "\\x" + hashlib.sha256(email.token.encode()).hexdigest()
        if digest != evidence.tokens.get(receipt_id, {}).get("token_hash"):
            yield f"{receipt_id} carries a link that is not its token"
        if email.to != evidence.receipts[receipt_id]["email"]:
            yield f"{receipt_id} went to {email.to}"


def emails_carry_their_own_brand(evidence: Evidence) -> Iterator[str]:
    for handover in evidence.handovers:
        email = handover.email
        brand = evidence.receipts.get(email.receipt_id, {}).get("brand")
        if email.brands != ({brand} - {None}):
            yield f"{email.receipt_id} is of the brand {brand}, and shows {set(email.brands)}"


def reports_reach_their_own_receipt(evidence: Evidence) -> Iterator[str]:
    for receipt_id, row in evidence.outbox.items():
        has_heard = any(one["feedback"] for one in evidence.tries[receipt_id])
        is_by_report = row["state"] in ("delivered", "complained")
        reported = evidence.reported[receipt_id]
        if (has_heard and not reported) or (is_by_report and row["state"] not in reported):
            yield f"{receipt_id} is {row['state']}, and the provider reported {reported}"
    for report in evidence.exchanges(Route.REPORT, 200):
        fields, row = report.request.fields, evidence.outbox.get(report.request.subject, {})
        # A message id is unknown until the sender has recorded its result.
        was_placed = report.body["applied"] or "receipt_id" in fields
        if was_placed and fields["type"] != "delayed" and row.get("state") != fields["type"]:
            yield f"{report.request.subject} is {row.get('state')}, after {report}"


def no_try_overtakes_another(evidence: Evidence) -> Iterator[str]:
    """A try is followed by another once it has failed, or else only when its lease is over."""
    hung_up = {
        h.email.receipt_id for h in evidence.handovers if h.conduct is Conduct.ACCEPT_AND_HANG_UP
    }
    for receipt_id, tries in evidence.tries.items():
        for earlier, later in pairwise(tries):
            if earlier["outcome"] == "refused":
                continue
            if earlier["outcome"] == "unknown" and receipt_id in hung_up:
                continue
            timed_out = earlier["outcome"] == "unknown" and earlier["reason"] == "timeout"
            gap = seconds(later["at"]) - seconds(earlier["at"])
            if gap + _LEEWAY < (SEND_TIMEOUT if timed_out else LEASE):
                yield f"{receipt_id} was tried again only {gap:.2f} s after {earlier}"


CHECKS = (
    sent_or_explained,
    copies_show_on_the_receipt,
    copies_are_alike,
    emails_carry_their_own_brand,
    reports_reach_their_own_receipt,
    no_try_overtakes_another,
)
