"""Holds what the clients and the mailbox saw against the database, promise by promise."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tests.simulation.checker import (
    accounts,
    anonymity,
    delivery,
    feed,
    receipts,
    retries,
    scanners,
    secrecy,
    single_use,
    staff,
)
from tests.simulation.checker.evidence import Evidence

Check = Callable[[Evidence], Iterator[str]]

CHECKS: dict[str, tuple[Check, ...]] = {
    "promise 1": single_use.CHECKS,
    "promise 2": retries.CHECKS,
    "promise 3": receipts.CHECKS,
    "promise 4": delivery.CHECKS,
    "promise 5": secrecy.CHECKS,
    "promise 6": anonymity.CHECKS,
    "promise 7": scanners.CHECKS,
    "accounts": accounts.CHECKS,
    "staff": staff.CHECKS,
    "events feed": feed.CHECKS,
}


class Violation(NamedTuple):
    promise: str
    check: str
    detail: str

    def __str__(self) -> str:
        return f"{self.promise}, {self.check}: {self.detail}"


def check(evidence: Evidence) -> list[Violation]:
    return [
        Violation(promise, one.__name__, detail)
        for promise, checks in CHECKS.items()
        for one in checks
        for detail in one(evidence)
    ]
