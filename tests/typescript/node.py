"""Running npm and Node."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tests.harness.binaries import ROOT
from tests.harness.command import DevServer

CLIENT = ROOT / "clients/typescript"
EXAMPLE = ROOT / "examples/better-auth"


def run(*command: str | Path, cwd: Path, env: Mapping[str, str] | None = None) -> str:
    """The standard output of a command that must succeed."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def access_to(server: DevServer) -> dict[str, str]:
    return {"TEST_URL": server.url, "TEST_API_KEY": server.key, "TEST_ADMIN_KEY": server.admin_key}
