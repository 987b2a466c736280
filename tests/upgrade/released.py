"""The released commit: its files from git, and its programs from `scripts/build-released`."""

import subprocess
from pathlib import Path

from tests.harness.binaries import ROOT

COMMIT = Path(__file__).with_name("released-commit").read_text().strip()


def released_program(name: str = "counterfoil", *, optimised: bool = False) -> Path:
    folder = ROOT / (".tools/released-optimised" if optimised else ".tools/released")
    stamp = folder / "commit"
    if not stamp.exists() or stamp.read_text().strip() != COMMIT:
        raise FileNotFoundError(f"{folder} holds no build of {COMMIT}: run scripts/build-released")
    return folder / name


def released_text(path: str) -> str:
    return _git("show", f"{COMMIT}:{path}")


def released_files(folder: str) -> dict[str, str]:
    """The text of each file in a folder, by its name."""
    paths = _git("ls-tree", "-r", "--name-only", COMMIT, "--", folder).splitlines()
    return {path.removeprefix(f"{folder}/"): released_text(path) for path in paths}


def current_files(folder: str) -> dict[str, str]:
    files = (path for path in (ROOT / folder).rglob("*") if path.is_file())
    return {str(path.relative_to(ROOT / folder)): path.read_text() for path in files}


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True)
