"""Running the `counterfoil` command: `migrate`, `serve`, `dev` and `relay`.

`chosen` holds settings without their prefix, and `env` any other variables. `program` is another
build of the command, such as the released one.
"""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.harness.api import Api
from tests.harness.binaries import binary
from tests.harness.ports import free_port
from tests.harness.process import Process
from tests.harness.settings import environment
from tests.harness.waiting import PATIENCE


@dataclass(frozen=True)
class Server:
    process: Process
    url: str
    key: str
    api: Api


@dataclass(frozen=True)
class DevServer(Server):
    folder: Path
    database_url: str
    admin_key: str


def run(
    *arguments: str,
    chosen: Mapping[str, str],
    profile: str | None = None,
    program: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run a command to its end, away from any `.env` file."""
    with tempfile.TemporaryDirectory() as empty:
        return subprocess.run(
            [program or binary(profile=profile), *arguments],
            env=environment(chosen),
            cwd=empty,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )


def migrate(database_url: str, profile: str | None = None, program: Path | None = None) -> None:
    done = run("migrate", chosen={"DATABASE_URL": database_url}, profile=profile, program=program)
    if done.returncode != 0:
        raise RuntimeError(f"migrate failed:\n{done.stdout}{done.stderr}")


def start_serve(
    chosen: Mapping[str, str],
    log: Path,
    *,
    role: str = "all",
    env: Mapping[str, str] | None = None,
    profile: str | None = None,
    program: Path | None = None,
) -> Process:
    """Start `serve` without waiting for it. The caller stops it."""
    command: list[str | Path] = [program or binary(profile=profile), "serve", "--role", role]
    return Process(command, log, environment(chosen, env), cwd=log.parent)


@contextmanager
def serve(
    chosen: Mapping[str, str],
    log: Path,
    *,
    role: str = "all",
    env: Mapping[str, str] | None = None,
    profile: str | None = None,
    program: Path | None = None,
) -> Iterator[Server]:
    """`serve` on a migrated database, listening by the time the block starts."""
    url, key = f"http://{chosen['LISTEN']}", chosen["API_KEYS"].split(",")[0]
    with (
        start_serve(chosen, log, role=role, env=env, profile=profile, program=program) as process,
        Api(url, key) as api,
    ):
        if role != "worker":
            process.wait_for_port(int(url.rpartition(":")[2]))
        yield Server(process, url, key, api)


@contextmanager
def dev(
    log: Path,
    chosen: Mapping[str, str] | None = None,
    *,
    role: str = "all",
    profile: str | None = None,
    flags: Sequence[str] = (),
    program: Path | None = None,
) -> Iterator[DevServer]:
    """`dev` in a folder of its own, ready by the time the block starts."""
    env = environment({"LISTEN": f"127.0.0.1:{free_port()}", **(chosen or {})})
    with tempfile.TemporaryDirectory(prefix="counterfoil-dev-") as parent:
        # Under root, PostgreSQL runs as another account, which has to pass through.
        Path(parent).chmod(0o755)
        folder = Path(parent) / ".counterfoil"
        program = program or binary(profile=profile)
        command: list[str | Path] = [program, "dev", "--role", role, *flags]
        with Process([*command, "--dir", folder], log, env, cwd=Path(parent)) as process:
            process.wait_for("its banner", lambda: "\n  curl " in process.output())
            banner = dict(re.findall(r"^  (\w+(?: key)?) +(\S+)$", process.output(), re.MULTILINE))
            url, key = banner["API"].rstrip("/"), banner["API key"]
            with Api(url, key) as api:
                yield DevServer(
                    process, url, key, api, folder, banner["Database"], banner["Admin key"]
                )


def start_relay(chosen: Mapping[str, str], log: Path, profile: str | None = None) -> Process:
    """`relay`, listening on `RELAY_LISTEN` by the time this returns. The caller stops it."""
    command: list[str | Path] = [binary(profile=profile), "relay"]
    process = Process(command, log, environment(chosen), cwd=log.parent)
    process.wait_for_port(int(chosen["RELAY_LISTEN"].rpartition(":")[2]))
    return process
