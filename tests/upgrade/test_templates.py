"""Templates that were written for the released commit still work, with the same values."""

import json
import re
from pathlib import Path

import pytest

from tests.upgrade.conftest import Upgraded
from tests.upgrade.history import FLOWS, ask
from tests.upgrade.released import released_files, released_program, released_text

pytestmark = pytest.mark.slow

BRAND = {"LOGO_URL": "https://example.com/logo.png", "BRAND_COLOR": "#ffcc00"}
PHRASES = json.loads(released_text("shared/templates/languages/en.json"))


def documented_variables(*places: str) -> list[str]:
    """From the table in the released manual."""
    table = released_text("docs/templates.md").partition("| name | in | |")[2].partition("\n\n")[0]
    rows = [line.split("|")[1:3] for line in table.splitlines()[2:]]
    return [
        name
        for names, where in rows
        if any(place in where for place in ("all", *places))
        for name in re.findall(r"`(\w+)`", names)
    ]


def listing(variables: list[str], flow: str) -> str:
    """A template that prints each variable, and whether each phrase has a text."""
    lines = [f"{name}={{{{ {name} }}}}" for name in variables if name != "t"]
    phrases = PHRASES["common"] | PHRASES["flows"][flow]
    return "\n".join(lines + [f"t.{name}={{{{ t.{name} | length > 0 }}}}" for name in phrases])


def write(folder: Path, files: dict[str, str]) -> str:
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return str(folder)


def test_every_variable_has_the_value_that_it_had(upgraded: Upgraded, tmp_path: Path) -> None:
    in_emails, on_pages = documented_variables("emails"), documented_variables("pages", "confirm")
    assert {"expires_in", "text_on_color"} <= set(in_emails)
    assert {"token", "correlation_id"} <= set(on_pages)
    files = {f"pt/{flow}.txt": listing(in_emails, flow) for flow in FLOWS}
    files |= {f"{flow}.confirm.html": listing(on_pages, flow) for flow in FLOWS}
    folder = write(tmp_path, files)

    def printed(release: str) -> list[str]:
        texts, program = [], released_program() if release == "old" else None
        with upgraded.installation.serve(program, "all", TEMPLATES_DIR=folder, **BRAND) as server:
            for flow in FLOWS:
                fields = {"method": "both", "locale": "pt-BR", "variables": {"name": "Ada"}}
                receipt_id = ask(server.api, flow, f"{flow}.{release}", **fields)
                token, code = (
                    upgraded.installation.mail.token(receipt_id),
                    upgraded.installation.mail.code(receipt_id),
                )
                page = server.api.get("/confirm", params={"token": token})
                text = upgraded.installation.mail.email(receipt_id).body() + page.text
                for particular in (token, code, f".{release}", page.headers["X-Request-Id"]):
                    text = text.replace(particular, "")
                texts += re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "", text).splitlines()
        return texts

    old, new = map(printed, ("old", "new"))
    assert "color=#ffcc00" in old
    assert new == old


def test_copies_of_the_released_templates_still_work(upgraded: Upgraded, tmp_path: Path) -> None:
    built_in = {
        name: text for name, text in released_files("shared/templates").items() if "/" not in name
    }
    files = {
        name: text
        for name, text in built_in.items()
        if not name.startswith(("email", "page", "forms"))
    }
    for flow in PHRASES["flows"]:
        for part in ("subject.txt", "txt", "html"):
            files[f"{flow}.{part}"] = f"Copied {built_in[f'email.{part}']}"
    files["magic_link.html"] = 'Copied {% include "counterfoil/email.html" %}'

    with upgraded.installation.serve(
        None, "all", TEMPLATES_DIR=write(tmp_path, files), **BRAND
    ) as server:
        for flow in FLOWS:
            receipt_id = ask(server.api, flow, f"copied.{flow}")
            email, token = (
                upgraded.installation.mail.email(receipt_id),
                upgraded.installation.mail.token(receipt_id),
            )
            for part in (email.message["Subject"], email.body(), email.body("html")):
                assert part.startswith("Copied")
            assert token in email.body("html")
            assert token in server.api.get("/confirm", params={"token": token}).text


def test_a_variable_that_had_gone_would_be_noticed(upgraded: Upgraded, tmp_path: Path) -> None:
    folder = write(tmp_path, {"magic_link.txt": listing(["link", "gone"], "magic_link")})
    with (
        pytest.raises(RuntimeError, match=r"magic_link\.txt, line 2"),
        upgraded.installation.serve(None, "all", TEMPLATES_DIR=folder),
    ):
        pass
