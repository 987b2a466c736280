"""The client agrees with docs/openapi.json."""

import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from json import loads
from pathlib import Path
from typing import Any, get_args

import pytest

from counterfoil import Counterfoil, types
from tests.harness.api import Json
from tests.harness.binaries import ROOT

DOCUMENT = loads((ROOT / "docs/openapi.json").read_bytes())


def operations() -> Iterator[Any]:
    for path, methods in DOCUMENT["paths"].items():
        for method, operation in methods.items():
            name = re.sub("[A-Z]", r"_\g<0>", operation["operationId"]).lower()
            # Its body is a whole email, and not JSON.
            if name != "email_feedback":
                yield pytest.param(name, method.upper(), path, operation, id=name)


def type_of(message: Json) -> object:
    """The generated type of a request's or an answer's JSON, if the document names one."""
    schema = message.get("content", {}).get("application/json", {}).get("schema", {})
    return getattr(types, schema["$ref"].rpartition("/")[2]) if "$ref" in schema else None


@pytest.mark.parametrize(("name", "method", "path", "operation"), list(operations()))
def test_each_operation_has_a_method(name: str, method: str, path: str, operation: Json) -> None:
    describe = getattr(Counterfoil, name)
    signature = inspect.signature(describe)
    required = [p for p in signature.parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    call = describe(*(parameter.name for parameter in required))
    assert (call.method, call.path) == (method, re.sub("[{}]", "", path))

    parameters = operation.get("parameters", [])
    keyed = any(parameter["name"] == "Idempotency-Key" for parameter in parameters)
    assert ("Idempotency-Key" in call.headers) == keyed
    assert call.headers.get("X-User-Id") == ("user_id" if "{user_id}" in path else None)
    if any(parameter["in"] == "query" for parameter in parameters):
        (query,) = get_args(signature.parameters["query"].annotation)
        assert query.__name__.lower() == f"{operation['operationId']}Query".lower()
    if "fields" in signature.parameters:
        assert get_args(signature.parameters["fields"].annotation) == (
            type_of(operation["requestBody"]),
        )
    assert (call.body is not None) == ("requestBody" in operation)
    success = operation["responses"][min(operation["responses"])]
    assert get_args(signature.return_annotation) == (type_of(success) or type(None),)


def test_the_methods_that_the_manual_names_exist() -> None:
    manual = (ROOT / "docs/clients/python.md").read_text()
    named = set(re.findall(r"client\.(\w+)\(|`((?:get|put|iter|look_up|wait_for)_\w+)`", manual))
    assert named
    assert {called or quoted for called, quoted in named} <= set(dir(Counterfoil))


def test_the_types_are_those_of_the_document() -> None:
    subprocess.run(
        [sys.executable, ROOT / "clients/python/generate_types.py", "--check"], check=True
    )


MISUSE = """
from counterfoil import AsyncCounterfoil, Counterfoil

async def use(client: Counterfoil, other: AsyncCounterfoil) -> list[str]:
    client.ask_for_email(flow="magic_link", emial="a")  # type: ignore[call-arg]
    client.redeem_token(token="a")  # type: ignore[call-arg]
    client.get_user("1")["email"] + 1  # type: ignore[operator]
    other.get_user("1")["email"]  # type: ignore[index]
    return [
        client.get_user("1")["email"],
        (await other.get_user("1"))["email"],
        *[event["id"] for event in client.iter_events()],
        *[event["id"] async for event in other.iter_events()],
    ]
"""


def test_a_type_checker_finds_misuse(tmp_path: Path) -> None:
    """In strict mode, an `ignore` that hides nothing is an error too."""
    (tmp_path / "misuse.py").write_text(MISUSE)
    subprocess.run([sys.executable, "-m", "mypy", tmp_path / "misuse.py"], cwd=ROOT, check=True)
