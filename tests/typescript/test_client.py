"""The client's own tests, which are in TypeScript, and its package."""

import json
import shutil
from pathlib import Path

import pytest

from tests.harness.command import DevServer
from tests.typescript.node import CLIENT, access_to, run

PARTS = sorted(path.name.removesuffix(".test.ts") for path in CLIENT.glob("test/*.test.ts"))


@pytest.fixture(scope="module")
def compiled() -> Path:
    run("npm", "run", "build:tests", cwd=CLIENT)
    return CLIENT / ".build"


@pytest.mark.parametrize("part", PARTS)
def test_part(part: str, compiled: Path, server: DevServer) -> None:
    run("node", "--test", compiled / f"{part}.test.js", cwd=CLIENT, env=access_to(server))


def test_the_types_match_the_api_document() -> None:
    run("node", "scripts/generate.js", "--check", cwd=CLIENT)


def test_the_packed_client_verifies_a_user_outside_the_checkout(
    package: Path, server: DevServer, tmp_path: Path
) -> None:
    shutil.copy(CLIENT / "test/consumer.mts", tmp_path)
    (tmp_path / "package.json").write_text(json.dumps({"private": True}))
    run("npm", "install", "--offline", "--no-audit", "--no-fund", package, cwd=tmp_path)
    installed = [path.name for path in tmp_path.glob("node_modules/[!.]*")]
    assert installed == ["@counterfoil"], "the client needs nothing else to run"

    # Compiled there, so the types that were packed are checked too.
    node_types = ("--typeRoots", CLIENT / "node_modules/@types", "--types", "node")
    strictly = ("--strict", "--module", "nodenext", "--target", "es2022")
    run(CLIENT / "node_modules/.bin/tsc", *strictly, *node_types, "consumer.mts", cwd=tmp_path)
    run("node", "consumer.mjs", cwd=tmp_path, env=access_to(server))
    assert server.api.user("installed")["state"] == "verified"
