"""Everything that a round leaves behind. Times are seconds on this machine's one clock."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from tests.harness.api import Json
from tests.simulation.caller import Exchange, Route
from tests.simulation.world.provider import Email, Handover

K = TypeVar("K")
V = TypeVar("V")

UNDO = "email_change_undo"
WITHOUT_A_TOKEN = ("new_sign_in", "other_email")


def grouped(items: Iterable[V], key: Callable[[V], K]) -> defaultdict[K, list[V]]:
    groups = defaultdict[K, list[V]](list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def subject(receipt: Json) -> str:
    """A receipt's user, or else its address."""
    return str(receipt["user_id"] or receipt["normalized_email"])


@dataclass(frozen=True)
class Evidence:
    history: list[Exchange]
    handovers: list[Handover]
    unknown_recipients: set[str]
    queue_messages: list[str]
    logs: dict[str, str]
    tables: dict[str, list[Json]]
    """Every row of the schema, by table."""
    upgraded_at: float = 0
    """When the last process of the released binary had gone."""
    staff_history: list[Exchange] = field(default_factory=list)
    relayed_to: list[str] = field(default_factory=list)
    """The address of each message that the relay accepted."""

    def exchanges(self, route: Route, status: int | None = None) -> list[Exchange]:
        return [e for e in self.history if e.request.route is route and status in (None, e.status)]

    def events_of_type(self, name: str) -> list[Json]:
        return [event for event in self.events if event["type"] == name]

    def tally(self) -> Counter[str]:
        """What happened, so that a round in which little did is not mistaken for a proof."""
        arrivals = sum(handover.arrived for handover in self.handovers)
        tally = Counter(
            {
                "requests": len(self.history),
                "requests left in doubt": sum(exchange.in_doubt for exchange in self.history),
                "requests replayed": sum(exchange.replayed for exchange in self.history),
                "emails arrived": len(self.emails),
                "emails arrived again": arrivals - len(self.emails),
            }
        )
        tally.update(f"decided {receipt['decision']}" for receipt in self.receipts.values())
        tally.update(f"delivery {row['state']}" for row in self.outbox.values())
        tally.update(f"used {use['flow']}" for use in self.events_of_type("verification_consumed"))
        tally.update(f"refused {e['reason']}" for e in self.events_of_type("verification_rejected"))
        tally.update(
            f"sent {self.receipts[each]['flow']}" for each in self.emails.keys() & self.receipts
        )
        tally.update(
            f"tried {one['transport']}" for one in self.tables["delivery_tries"] if one["transport"]
        )
        finished = (self.receipts.get(each, {}).get("finished") for each in self.tokens)
        tally["finished emails"] = sum(map(bool, finished))
        revisions = (email.revision or 0 for email in self.emails.values())
        tally["emails of a changed brand"] = sum(revision > 1 for revision in revisions)
        tally.update(f"traced {row['code']}" for row in self.tables["refusals"])
        tally.update("external links opened" for _ in self.events_of_type("link_opened"))
        tally.update(f"audited {entry['action']}" for entry in self.tables["audit_entries"])
        return tally

    @cached_property
    def events(self) -> list[Json]:
        """In the order of writing, which for one user is the order of their lock."""
        return sorted(self.tables["events"], key=lambda event: event["seq"])

    @cached_property
    def users(self) -> dict[str, Json]:
        return {row["user_id"]: row for row in self.tables["users"]}

    @cached_property
    def subjects(self) -> dict[str, Json]:
        return self.users | {row["normalized_email"]: row for row in self.tables["addressees"]}

    @cached_property
    def reported(self) -> defaultdict[str, set[str]]:
        """What the provider has said of each receipt, whether or not it was heard."""
        fates = defaultdict[str, set[str]](set)
        for report in self.exchanges(Route.REPORT):
            fates[report.request.subject].add(report.request.fields["type"])
        return fates

    @cached_property
    def receipts(self) -> dict[str, Json]:
        return {row["receipt_id"]: row for row in self.tables["auth_email_attempts"]}

    @cached_property
    def tokens(self) -> dict[str, Json]:
        return {row["receipt_id"]: row for row in self.tables["email_verification_tokens"]}

    @cached_property
    def outbox(self) -> dict[str, Json]:
        return {row["receipt_id"]: row for row in self.tables["outbox"]}

    @cached_property
    def tries(self) -> defaultdict[str, list[Json]]:
        in_order = sorted(self.tables["delivery_tries"], key=lambda row: row["number"])
        return grouped(in_order, lambda row: row["receipt_id"])

    @cached_property
    def emails(self) -> dict[str, Email]:
        return {h.email.receipt_id: h.email for h in self.handovers if h.arrived}

    @cached_property
    def grants(self) -> defaultdict[str, list[Exchange]]:
        """The redeems that were answered 200, by receipt."""
        return grouped(self.exchanges(Route.REDEEM, 200), lambda grant: grant.body["receipt_id"])
