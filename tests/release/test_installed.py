"""With nothing but the three packages, each of the three ways in sends an email."""

import json
import subprocess
import sys
import tarfile
import venv
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.harness.api import Json, expect
from tests.harness.binaries import ROOT, binary
from tests.harness.command import DevServer, dev
from tests.harness.ports import free_port
from tests.harness.waiting import wait_for
from tests.relay.installation import logged_in, submit

OWN_AUTH = """
import sys
from counterfoil import Counterfoil

client = Counterfoil(*sys.argv[1:])
client.ask_for_email(flow="email_verification", user_id=1, email="own@example.com")
"""

AUTH_LIBRARY = """
import { counterfoil } from "@counterfoil/client/better-auth";
import { betterAuth } from "better-auth";

const mail = counterfoil({ url: process.argv[1], apiKey: process.argv[2] });
const auth = betterAuth({
  baseURL: "http://localhost:3000",
  emailAndPassword: { enabled: true, requireEmailVerification: true },
  plugins: [mail],
});
const body = { name: "Ada", email: "library@example.com", password: "long enough" };
await auth.api.signUpEmail({ body });
await mail.idle();
"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([ROOT / "scripts/package", folder, binary()], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def relay_port() -> int:
    return free_port()


@pytest.fixture(scope="module")
def server(packages: Path, relay_port: int) -> Iterator[DevServer]:
    (program,) = packages.glob("*/counterfoil")
    chosen = {"RELAY_LISTEN": f"127.0.0.1:{relay_port}"}
    with dev(packages / "dev.log", chosen, program=program) as running:
        yield running


def email_to(server: DevServer, address: str) -> Json:
    def inbox() -> list[Json]:
        found = server.api.get("/inbox/messages", params={"to": address, "wait": "5s"})
        return list(expect(200, found)["messages"])

    return wait_for(f"the email to {address}", inbox)[0]


def test_all_have_the_version_of_the_changelog_and_the_command_has_completions(
    packages: Path,
) -> None:
    version = (ROOT / "CHANGELOG.md").read_text().partition("## ")[2].split()[0]
    for pattern in ("*.tar.gz", "*.tgz", "*.whl"):
        (package,) = packages.glob(pattern)
        assert f"-{version}" in package.name
    (completions,) = packages.glob("*/completions/counterfoil.bash")
    assert "after-restore" in completions.read_text()


def test_your_own_auth(packages: Path, server: DevServer, tmp_path: Path) -> None:
    venv.create(tmp_path, symlinks=True)
    python, (wheel,) = str(tmp_path / "bin/python"), packages.glob("*.whl")
    pip = [sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-compile", str(wheel)], check=True)
    subprocess.run([python, "-I", "-c", OWN_AUTH, server.url, server.key], cwd=tmp_path, check=True)
    assert email_to(server, "own@example.com")["link"].startswith(f"{server.url}/confirm")


def test_an_auth_library(packages: Path, server: DevServer, tmp_path: Path) -> None:
    tested = json.loads((ROOT / "clients/typescript/package.json").read_text())["devDependencies"]
    wanted = [*map(str, packages.glob("*.tgz")), f"better-auth@{tested['better-auth']}"]
    (tmp_path / "package.json").write_text("{}")
    install = ["npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run([*install, *wanted], cwd=tmp_path, check=True)
    node = ["node", "--input-type=module", "--eval", AUTH_LIBRARY, "--", server.url, server.key]
    subprocess.run(node, cwd=tmp_path, check=True)
    assert email_to(server, "library@example.com")["link"].startswith(f"{server.url}/confirm")


def test_software_with_an_smtp_setting(server: DevServer, relay_port: int) -> None:
    with logged_in(relay_port, key=server.key) as client:
        submit(client, b"Subject: Welcome\r\n\r\nHello\r\n", "smtp@example.com")
    assert email_to(server, "smtp@example.com")["subject"] == "Welcome"
