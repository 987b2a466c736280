"""The compatibility checks can fail: each is given the release with one thing broken."""

import copy
import json
from typing import Any

import pytest

from tests.harness.api import Json
from tests.upgrade.api_changes import breaking_changes
from tests.upgrade.installation import differences
from tests.upgrade.released import released_files, released_text
from tests.upgrade.surface_changes import gone, migration_changes, read_template, stack_changes

pytestmark = pytest.mark.slow

REMOVED = object()
DOCUMENT = json.loads(released_text("docs/openapi.json"))
TEMPLATE = read_template(released_text("template.yaml"))
SCHEMAS = DOCUMENT["components"]["schemas"]
ASK = "paths /v1/auth-emails post"
SCHEMA = "components schemas"


def edited(document: Json, path: str, value: object) -> Json:
    """A copy with another value at a path of keys and indexes."""
    result = copy.deepcopy(document)
    *parents, last = [int(key) if key.isdigit() and len(key) == 1 else key for key in path.split()]
    part: Any = result
    for key in parents:
        part = part[key]
    if value is REMOVED:
        del part[last]
    else:
        part[last] = value
    return result


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("paths /v1/search", REMOVED, "POST /v1/search: is gone"),
        (f"{ASK} operationId", "ask", "has another operationId"),
        (f"{ASK} responses 201", REMOVED, "201: is gone"),
        (f"{ASK} responses 202", {}, "202: is a new status"),
        (f"{ASK} parameters 0", REMOVED, "header Idempotency-Key: is gone"),
        (f"{ASK} parameters 0 required", True, "Idempotency-Key: is now required"),
        (f"{ASK} parameters 0 schema pattern", "^[a-z]+$", "has another pattern"),
        (f"{ASK} requestBody content", {}, "is no longer application/json"),
        ("paths /healthz get security", [{"key": []}], "needs another key"),
        ("paths /v1/events get parameters 0 schema maximum", 500, "has another maximum"),
        ("paths /v1/events get parameters 0 schema default", 10, "has another default"),
        (f"{SCHEMA} AuthEmailRequest properties locale", REMOVED, "body.locale: is gone"),
        (f"{SCHEMA} AuthEmailRequest required", ["flow", "email"], "email: is now required"),
        (f"{SCHEMA} AuthEmailRequest properties binding minLength", 32, "another minLength"),
        (f"{SCHEMA} AuthEmailRequest properties locale enum", ["en"], "only listed values"),
        (f"{SCHEMA} UserId type", "string", "user_id: may no longer be integer"),
        (f"{SCHEMA} Method enum 0", REMOVED, "has lost the value link"),
        (f"{SCHEMA} Flow", {"type": "string", "pattern": "^[a-z]+$"}, "has another pattern"),
        (f"{SCHEMA} Receipt properties did_you_mean", REMOVED, "201.did_you_mean: is gone"),
        (f"{SCHEMA} Receipt required 0", REMOVED, "receipt_id: may now be absent"),
        (f"{SCHEMA} TryStatus properties at type", "integer", "tries[].at: may now be integer"),
        (f"{SCHEMA} User properties user_id", {"type": ["string", "null"]}, "may now be null"),
        (f"{SCHEMA} TokenState enum 0", "opened", "state: has the new value opened"),
        (f"{SCHEMA} Decision enum 0", "held", "decision: has the new value held"),
        (f"{SCHEMA} Code enum", REMOVED, "code: may now have any value"),
    ],
)
def test_a_breaking_change_to_the_api_is_found(path: str, value: object, complaint: str) -> None:
    found = breaking_changes(DOCUMENT, edited(DOCUMENT, path, value))
    assert any(change.endswith(complaint) for change in found), found


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("paths /v1/new", {}),
        (f"{SCHEMA} AuthEmailRequest properties colour", {"type": "string"}),
        (f"{SCHEMA} Receipt properties colour", {"type": "string"}),
        (f"{SCHEMA} EventType enum", [*SCHEMAS["EventType"]["enum"], "request_refused"]),
    ],
)
def test_an_addition_to_the_api_is_allowed(path: str, value: object) -> None:
    assert breaking_changes(DOCUMENT, edited(DOCUMENT, path, value)) == []


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("Parameters CodeTtl", REMOVED, "parameter CodeTtl is gone"),
        ("Outputs Url", REMOVED, "output Url is gone"),
        ("Resources Database", REMOVED, "resource Database is gone"),
        ("Parameters NatGateway Default", "true", "parameter NatGateway has another Default"),
        ("Parameters New", {"Default": "on"}, "the new parameter New does not default to empty"),
    ],
)
def test_a_breaking_change_to_the_stack_is_found(path: str, value: object, complaint: str) -> None:
    assert list(stack_changes(TEMPLATE, edited(TEMPLATE, path, value))) == [complaint]


def test_a_lost_name_is_found_and_an_empty_list_is_not_believed() -> None:
    assert gone("setting", ["LISTEN", "RETENTION"], ["LISTEN", "NEW"]) == [
        "setting RETENTION is gone"
    ]
    with pytest.raises(ValueError, match="nothing to compare"):
        gone("setting", [], ["LISTEN"])


def test_a_careless_change_to_the_migrations_is_found() -> None:
    old = released_files("migrations") | {"functions/sweep.sql": "SELECT 1"}

    def found(changes: dict[str, str]) -> list[str]:
        return list(migration_changes(old, old | changes))

    assert found({"sql/0001_tables.sql": ""}) == ["the released sql/0001_tables.sql has changed"]
    assert "an upgrade would skip it" in found({"sql/0002_more.sql": ""})[0]
    for function in ("functions/sweep.sql", "functions/new.sql"):
        assert found({function: ""}) == [f"{function} has changed without a new migration"]
        assert found({function: "", "sql/9000_more.sql": ""}) == []


def test_an_answer_may_gain_fields_and_nothing_else() -> None:
    old: Json = {"tries": [{"outcome": "accepted"}], "reason": None}
    assert list(differences(old, old | {"tries": [{"outcome": "accepted", "new": 1}]})) == []
    changes: list[Json] = [{"tries": []}, {"tries": [{"outcome": "refused"}]}, {"reason": "late"}]
    for changed in changes:
        assert len(list(differences(old, old | changed))) == 1
    assert list(differences(old, {"tries": old["tries"]})) == [".reason is gone"]
