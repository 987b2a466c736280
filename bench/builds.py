"""The release builds that are measured."""

import os
import subprocess

from tests.harness.binaries import ROOT

TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")


def build(profile: str) -> None:
    """The command and the functions together, so that their dependencies are compiled once."""
    flags = ["--release"] if profile == "release" else []
    subprocess.run(["cargo", "build", "--locked", "--workspace", "--bins", *flags], check=True)
