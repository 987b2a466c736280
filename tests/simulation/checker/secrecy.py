"""Promise 5: no credential in the database, the queue or the logs, and no address outside users'
own rows."""

import json
import re
from collections.abc import Iterator

from tests.simulation.caller import Route
from tests.simulation.checker.evidence import Evidence
from tests.simulation.plan import DOMAIN, PRIVATE_WORD

_FREE_OF_ADDRESSES = (
    "events",
    "idempotency_records",
    "delivery_tries",
    "outbox",
    "suppressions",
    "audit_entries",
)
_WORD = re.compile(r"[A-Za-z0-9]{20,}")
# Six digits by themselves, and not part of a time, a hash, an id or a JSON number.
_CODE = re.compile(r"""(?:"|'|[a-z] |=)(\d{6})(?![\w.-])""")


def no_credential_is_kept(evidence: Evidence) -> Iterator[str]:
    offered = [handover.email for handover in evidence.handovers]
    tokens = {email.token for email in offered if email.token}
    asked = (ask.request.fields for ask in evidence.exchanges(Route.ASK))
    tokens |= {it["external_link"].partition("=")[2] for it in asked if "external_link" in it}
    tokens |= {"x" + token.encode().hex() for token in tokens}
    codes = {email.code for email in offered}
    for place, text in _places(evidence, *evidence.tables).items():
        if tokens.intersection(_WORD.findall(text)):
            yield f"{place} holds a token"
        if codes.intersection(_CODE.findall(text)):
            yield f"{place} holds a code"


def no_nonce_outlives_its_delivery(evidence: Evidence) -> Iterator[str]:
    for receipt_id, row in evidence.outbox.items():
        if row["nonce"] and row["state"] not in ("pending", "sending"):
            yield f"{receipt_id} is {row['state']}, and its token can still be derived"


def no_content_outlives_its_delivery(evidence: Evidence) -> Iterator[str]:
    for receipt_id, row in evidence.outbox.items():
        if row["content"] and row["state"] not in ("pending", "sending"):
            yield f"{receipt_id} is {row['state']}, and its content is still stored"
    for place, text in _places(evidence, *evidence.tables).items():
        if PRIVATE_WORD in text or PRIVATE_WORD.encode().hex() in text:
            yield f"{place} holds the words of an email"


def no_address_leaks(evidence: Evidence) -> Iterator[str]:
    for place, text in _places(evidence, *_FREE_OF_ADDRESSES).items():
        if found := re.search(rf"\w(@|%40){re.escape(DOMAIN)}", text):
            yield f"{place} holds an address: {text[max(found.start() - 100, 0) : found.end()]}"


def _places(evidence: Evidence, *tables: str) -> dict[str, str]:
    rows = {f"the table {name}": json.dumps(evidence.tables[name]) for name in tables}
    return rows | evidence.logs | {"the queue": "\n".join(evidence.queue_messages)}


CHECKS = (
    no_credential_is_kept,
    no_nonce_outlives_its_delivery,
    no_content_outlives_its_delivery,
    no_address_leaks,
)
