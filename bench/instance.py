"""One instance of a function under the Runtime Interface Emulator."""

import http.client
import json
import time
from collections.abc import Mapping
from typing import Any

from bench.calls import CONSUME
from bench.figures import check
from bench.lab import Lab
from bench.load import Call
from bench.usage import children, peak_mib
from tests.functions.emulator import emulator_command
from tests.harness.binaries import binary
from tests.harness.ports import free_port
from tests.harness.process import Process


class Instance(Process):
    """The emulator starts the function at the first invocation, so that one's time has it all."""

    def __init__(self, lab: Lab, name: str, env: Mapping[str, str]) -> None:
        port, bootstrap = free_port(), binary(name, lab.profile)
        command = emulator_command(bootstrap, port)
        super().__init__(command, lab.file(f"{name}.log"), env, bootstrap.parent)
        self.wait_for_port(port)
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def invoke(self, event: object) -> Any:
        path = "/2015-03-31/functions/function/invocations"
        self._connection.request("POST", path, json.dumps(event).encode())
        return json.loads(self._connection.getresponse().read())

    def time_request(self, value: str, call: Call = CONSUME) -> float:
        """In milliseconds, for the call as API Gateway would hand it over."""
        headers = {"content-type": "application/json", "idempotency-key": value[-16:]}
        http = {"method": call.method, "path": call.path, "sourceIp": "192.0.2.1"}
        event = {
            "version": "2.0",
            "rawPath": call.path,
            "headers": headers | dict(call.headers),
            "requestContext": {"http": http, "stage": "$default", "timeEpoch": 0},
            "body": call.body.replace("{}", value),
            "isBase64Encoded": False,
        }
        started = time.monotonic()
        answer = self.invoke(event)
        milliseconds = (time.monotonic() - started) * 1000
        check(f"the status in {answer!r}", answer.get("statusCode"), call.status)
        return milliseconds

    def peak_mib(self) -> float:
        return peak_mib(children(self.pid)[0])

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._connection.close()
