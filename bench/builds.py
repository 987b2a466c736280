"""The release builds that are measured."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tests.harness.binaries import ROOT

TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
# By the scenario that runs them.
_FUNCTIONS = {
    "cold-start": ("functions/consume", "bench/empty-function"),
    "lambda": ("functions/consume", "functions/server-api", "functions/sender"),
    "urgent": ("functions/sender",),
    "janitor": ("functions/janitor",),
}


def build_command(profile: str) -> None:
    flags = ["--release"] if profile == "release" else []
    subprocess.run(["cargo", "build", "--locked", "--bin=counterfoil", *flags], check=True)


def build_functions(scenarios: Iterable[str]) -> None:
    """With cargo-lambda, as `sam build` does."""
    env = os.environ | {"PATH": f"{ROOT / '.tools/sam/bin'}{os.pathsep}{os.environ['PATH']}"}
    for folder in {folder for name in scenarios for folder in _FUNCTIONS.get(name, ())}:
        command = ["cargo", "lambda", "build", "--release", "--locked"]
        subprocess.run(command, cwd=ROOT / folder, env=env, check=True)


def function(name: str) -> Path:
    return TARGET / "lambda" / name / "bootstrap"
