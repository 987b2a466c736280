"""schemathesis, fed with real ids, finds no 5xx and no answer that breaks `/openapi.json`."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.harness.api import expect
from tests.harness.binaries import ROOT
from tests.harness.command import Server
from tests.harness.mail_server import MailServer
from tests.harness.settings import ADMIN_KEY, environment
from tests.openapi.history import APPLICATION, USERS, address, ask_for_reset, make_history


def write_dictionaries(server: Server, mail: MailServer, folder: Path) -> None:
    api = server.api
    receipts = make_history(api, mail)
    resets = [ask_for_reset(api, f"forgetful{number}") for number in range(10)]
    expect(201, api.put("/v1/users/spare", json={"email": address("spare")}))
    suppressions = expect(200, api.get("/v1/suppressions"))["suppressions"]
    admin = {"Authorization": f"Bearer {ADMIN_KEY}"}
    key = expect(
        201, api.post("/v1/keys", json={"name": "spare", "role": "metrics"}, headers=admin)
    )
    dictionaries = {
        "keys": [key["id"]],
        "users": USERS,
        "addresses": [address(name) for name in (*USERS, "nobody")],
        "receipts": [receipt["receipt_id"] for receipt in receipts],
        "suppressions": [suppression["id"] for suppression in suppressions],
        "tokens": [mail.token(receipt["receipt_id"]) for receipt in (receipts[1], *resets)],
        "urls": [APPLICATION, f"{APPLICATION}/{{token}}?a=b#c"],
    }
    for name, values in dictionaries.items():
        (folder / f"{name}.dict").write_text("".join(f'"{value}"\n' for value in values))


@pytest.mark.slow
def test_schemathesis_finds_nothing(server: Server, mail: MailServer, tmp_path: Path) -> None:
    write_dictionaries(server, mail, tmp_path)
    shutil.copy(Path(__file__).with_name("schemathesis.toml"), tmp_path)
    before = len(server.process.output())
    program = Path(sys.executable).with_name("schemathesis")
    run = subprocess.run(
        [program, "run", f"{server.url}/openapi.json", "-H", f"Authorization: Bearer {ADMIN_KEY}"],
        cwd=tmp_path,
        env=environment({}, {"PYTHONPATH": str(ROOT)}),
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0

    logged = [json.loads(line) for line in server.process.output()[before:].splitlines()]
    requests = [line for line in logged if line["message"] == "request"]
    # A real token that is refused, as when the fuzzer has revoked it, has been looked up too.
    reached = [r for r in requests if r["status"] < 300 or r.get("receipt_id")]
    operations = Counter((r["method"].lower(), r["route"]) for r in reached)
    print(operations)
    paths = expect(200, server.api.get("/openapi.json"))["paths"]
    missed = {(method, path) for path in paths for method in paths[path]} - set(operations)
    # That route takes an email, which the document cannot describe. tests/fuzz covers its parser.
    assert missed == {("post", "/v1/feedback/email")}
