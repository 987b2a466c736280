"""Writes src/counterfoil/types.py from docs/openapi.json. With --check, only compares them."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
DOCUMENT = HERE.parents[1] / "docs/openapi.json"
TYPES = HERE / "src/counterfoil/types.py"

HEADER = '"""The API\'s bodies. Do not edit: generate_types.py writes this from openapi.json."""'
OPTIONS = """
    --input-file-type=openapi --output-model-type=typing.TypedDict --target-python-version=3.11
    --enum-field-as-literal=all --no-use-closed-typed-dict --use-type-alias --strict-nullable
    --use-schema-description --use-field-description --no-formatters
"""


def run(module: str, *arguments: str, given: str) -> str:
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.check_output(command, input=given, encoding="utf-8", cwd=HERE)


def query_schemas(document: Any) -> Iterator[tuple[str, object]]:
    """An operation's query parameters as one object, such as `ListEventsQuery`."""
    for operations in document["paths"].values():
        for operation in operations.values():
            fields = {
                parameter["name"]: {"anyOf": [parameter["schema"], {"type": "null"}]}
                for parameter in operation.get("parameters", [])
                if parameter["in"] == "query"
            }
            if fields:
                name = operation["operationId"]
                yield f"{name[0].upper()}{name[1:]}Query", {"type": "object", "properties": fields}


def generate() -> str:
    document = json.loads(DOCUMENT.read_bytes())
    document["components"]["schemas"].update(query_schemas(document))
    # Requests may have an integer here, but answers never do, and `str | int` would burden each
    # reader of one.
    document["components"]["schemas"]["UserId"]["type"] = "string"
    arguments = [*OPTIONS.split(), f"--custom-file-header={HEADER}"]
    source = run("datamodel_code_generator", *arguments, given=json.dumps(document))
    # Unlike a `dict`, a `Mapping` of variables takes a caller's `dict[str, str]`.
    source = source.replace("dict[str, Variable]", "Mapping[str, Variable]")
    source = source.replace("from typing", "from collections.abc import Mapping\nfrom typing", 1)
    name = f"--stdin-filename={TYPES}"
    source = run("ruff", "check", "--quiet", "--fix-only", name, given=source)
    return run("ruff", "format", name, given=source)


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        TYPES.write_text(generate(), encoding="utf-8")
    elif TYPES.read_text(encoding="utf-8") != generate():
        sys.exit(f"{TYPES} is out of date. Run {Path(__file__).name} again.")
