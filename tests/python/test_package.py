"""The package, installed outside the checkout as the manual says, verifies a user."""

import shutil
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

import pytest

from tests.harness.binaries import ROOT
from tests.harness.command import DevServer

VERIFY = """
import importlib.resources, sys
import counterfoil

url, key, user_id = sys.argv[1:]
assert counterfoil.__file__.startswith(sys.prefix)
assert importlib.resources.files(counterfoil).joinpath("py.typed").is_file()
with counterfoil.Counterfoil(url, key) as client:
    email = f"{user_id}@example.com"
    client.ask_for_email(flow="email_verification", user_id=user_id, email=email, method="code")
    code = client.wait_for_email(to=email, wait=60)["code"]
    client.redeem_token(flow="email_verification", user_id=user_id, code=code)
"""


def built_wheel(repository: Path) -> str:
    """By way of the source distribution, so that this is known to be complete too."""
    package = repository / "clients/python"
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", package], check=True)
    (wheel,) = package.glob("dist/*.whl")
    return str(wheel)


def git_url(repository: Path) -> str:
    git = ["git", "-C", str(repository), "-c", "user.name=Test", "-c", "user.email=t@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add the client"]):
        subprocess.run([*git, *step], check=True)
    return f"counterfoil @ git+file://localhost{repository}#subdirectory=clients/python"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_it_installs_and_verifies_a_user(
    source: Callable[[Path], str], tmp_path: Path, server: DevServer
) -> None:
    repository, python = tmp_path / "repository", tmp_path / "venv/bin/python"
    leftovers = shutil.ignore_patterns("dist", "__pycache__", ".*")
    shutil.copytree(ROOT / "clients/python", repository / "clients/python", ignore=leftovers)
    venv.create(tmp_path / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", str(python), "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-compile", source(repository)], check=True)
    shutil.rmtree(repository)

    user_id = str(uuid4())
    command = [str(python), "-I", "-c", VERIFY, server.url, server.key, user_id]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert server.api.user(user_id)["state"] == "verified"
