"""One function under the Runtime Interface Emulator."""

import json
import os
import platform
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx

from tests.harness.api import Json
from tests.harness.binaries import ROOT
from tests.harness.ports import free_port
from tests.harness.process import Process
from tests.harness.waiting import PATIENCE

BUILD = ROOT / ".aws-sam/build"
# A folder such as target/debug. It spares a release build, but is not what a deploy would ship.
CARGO_BUILD = ROOT / folder if (folder := os.environ.get("TEST_FUNCTIONS")) else None
FUNCTIONS = sorted(main.parts[-3] for main in ROOT.glob("functions/*/src/main.rs"))


class FunctionError(Exception):
    """The function failed its invocation, or its start."""


def resource_name(function: str) -> str:
    return function.title().replace("-", "") + "Function"


def bootstrap(function: str) -> Path:
    path = BUILD / resource_name(function) / "bootstrap"
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run `sam build` first")
    return path


def function_program(function: str) -> Path:
    return (CARGO_BUILD / function).resolve(strict=True) if CARGO_BUILD else bootstrap(function)


def emulator_command(program: Path, port: int) -> list[str | Path]:
    name = f"aws-lambda-rie-{'arm64' if platform.machine() == 'aarch64' else 'x86_64'}"
    (path,) = ROOT.glob(f".tools/sam/lib/python*/site-packages/samcli/local/rapid/{name}")
    # Left to itself, the emulator would listen on every interface.
    return [
        path,
        f"--runtime-interface-emulator-address=127.0.0.1:{port}",
        f"--runtime-api-address=127.0.0.1:{free_port()}",
        program,
    ]


class Function(Process):
    """One instance, which stays warm between invocations."""

    def __init__(self, name: str, env: Mapping[str, str], log: Path) -> None:
        port = free_port()
        self._url = f"http://127.0.0.1:{port}/2015-03-31/functions/function/invocations"
        command = emulator_command(function_program(name), port)
        super().__init__(command, log, {"AWS_LAMBDA_FUNCTION_TIMEOUT": "55", **env})
        self._http = httpx.Client(timeout=PATIENCE, trust_env=False)
        self.wait_for_port(port)

    def invoke(self, event: object) -> Any:
        response = self._http.post(self._url, json=event)
        # The emulator answers 200 for a function's error too, and for a timeout, in plain text.
        try:
            answer = response.json()
        except json.JSONDecodeError:
            raise FunctionError(f"{response.text}\n{self.output()}") from None
        if response.is_error or (isinstance(answer, dict) and "errorType" in answer):
            raise FunctionError(f"{answer}\n{self.output()}")
        return answer

    def log_lines(self) -> list[Json]:
        """The function's own lines. The emulator's are not JSON."""
        return [json.loads(line) for line in self.output().splitlines() if line.startswith("{")]

    def metrics(self) -> Counter[str]:
        """The sums that CloudWatch would extract from the log."""
        sums: Counter[str] = Counter()
        for line in self.log_lines():
            for directive in line.get("_aws", {}).get("CloudWatchMetrics", []):
                sums.update({each["Name"]: line[each["Name"]] for each in directive["Metrics"]})
        return sums

    def __exit__(self, *_: object) -> None:
        self._http.close()
        self.kill()
