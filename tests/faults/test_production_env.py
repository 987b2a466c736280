"""`dev`, started by mistake beside production's settings, leaves production alone."""

import json
from pathlib import Path

from tests.harness.command import DevServer, dev


def link_of_an_email(server: DevServer) -> str:
    receipt = server.api.ask(user_id="1", email="ada@example.org")
    return str(server.api.inbox_message(receipt["receipt_id"])["link"])


def test_dev_ignores_productions_urls_and_says_so(tmp_path: Path) -> None:
    production = {"PUBLIC_URL": "https://id.example.com", "ARCHIVE_URL": tmp_path.as_uri()}
    with dev(tmp_path / "dev.log", production) as server:
        assert link_of_an_email(server).startswith(f"{server.url}/confirm?")
        for name in production:
            assert f"Ignoring COUNTERFOIL_{name}" in server.process.output()
        in_use = json.loads((server.folder / "sam-env.json").read_text())["Parameters"]
        assert in_use["COUNTERFOIL_ARCHIVE_URL"] == ""


def test_the_flag_takes_any_public_url(tmp_path: Path) -> None:
    with dev(tmp_path / "dev.log", flags=["--public-url", "https://tunnel.example.com"]) as server:
        assert link_of_an_email(server).startswith("https://tunnel.example.com/confirm?")
