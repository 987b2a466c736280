"""Nothing that the released commit offers has gone or changed its meaning."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.harness.api import Json, expect
from tests.harness.binaries import ROOT, binary
from tests.harness.command import run
from tests.upgrade.api_changes import breaking_changes
from tests.upgrade.conftest import Upgraded
from tests.upgrade.released import current_files, released_files, released_program, released_text
from tests.upgrade.surface_changes import gone, migration_changes, read_template, stack_changes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def surfaces() -> list[Json]:
    programs = released_program("surface"), binary("examples/surface")
    return [json.loads(subprocess.check_output([program])) for program in programs]


def test_the_api_document_breaks_nothing(upgraded: Upgraded) -> None:
    old, new = (expect(200, api.get("/openapi.json")) for api in (upgraded.old, upgraded.new))
    assert breaking_changes(old, new) == []


@pytest.mark.parametrize("kind", ["settings", "metrics"])
def test_no_name_has_gone(surfaces: list[Json], kind: str) -> None:
    old, new = surfaces
    assert gone(kind, old[kind], new[kind]) == []


def test_no_route_has_gone(surfaces: list[Json]) -> None:
    old, new = (
        {f"{route['method']} {route['path']}" for each in routes.values() for route in each}
        for routes in (surface["routes"] for surface in surfaces)
    )
    assert gone("route", old, new) == []


def test_no_prometheus_metric_has_gone(upgraded: Upgraded) -> None:
    upgraded.new.ask(user_id="counted", email="counted@example.org")
    old, new = (
        re.findall(r"^(\w+)[ {]", api.get("/metrics").text, re.MULTILINE)
        for api in (upgraded.old, upgraded.new)
    )
    assert gone("metric", old, new) == []


def test_no_command_or_flag_has_gone() -> None:
    def offered(program: Path) -> set[str]:
        def help_of(*command: str) -> str:
            return run(*command, "--help", chosen={}, program=program).stdout

        commands = set(re.findall(r"^  ([a-z][a-z-]+)  ", help_of(), re.MULTILINE)) - {"help"}
        return commands | {
            f"{command} {flag}"
            for command in commands
            for flag in re.findall(r"(?<=\s)--?[a-z][a-z-]*", help_of(command))
        }

    old = offered(released_program())
    assert "serve --role" in old
    assert gone("command", old, offered(binary())) == []


def test_the_stack_keeps_its_parameters_outputs_and_resources() -> None:
    old = read_template(released_text("template.yaml"))
    new = read_template((ROOT / "template.yaml").read_text())
    # The first only allows more, and the changelog has a step for the others.
    assert list(stack_changes(old, new)) == [
        "parameter BrandSenders has another AllowedPattern",
        "parameter PublicRouteBurst has another Default",
        "the new parameter ReportRate does not default to empty",
        "the new parameter ReportBurst does not default to empty",
    ]


def test_released_migrations_are_unedited_and_functions_change_only_with_a_new_one() -> None:
    assert list(migration_changes(released_files("migrations"), current_files("migrations"))) == []
