"""The template against the code and the manual, with the parts that MiniStack cannot create."""

import json
import re
from collections.abc import Iterator
from graphlib import TopologicalSorter

import pytest

from tests.harness.api import Json
from tests.harness.binaries import ROOT
from tests.stack.evaluation import Evaluation
from tests.stack.stack import Stack

OWN_NAMESPACE = {"Ref": "AWS::StackName"}
FLOWS_WITH_PARAMETERS = {
    *("email_verification", "password_reset", "magic_link", "email_change", "email_change_undo")
}


@pytest.fixture
def resources(stack: Stack) -> Json:
    return dict(stack.template()["Resources"])


def of_type(resources: Json, kind: str) -> dict[str, Json]:
    found = {name: each["Properties"] for name, each in resources.items() if each["Type"] == kind}
    assert found
    return found


def mentions(value: object) -> Iterator[str]:
    """The names of the parameters and resources that a part of the template refers to."""
    text = json.dumps(value)
    yield from re.findall(r'(?:"Ref": "|"Fn::GetAtt": \[?"|\$\{)(\w+)', text)


def test_each_metric_of_an_alarm_is_one_that_the_code_emits(resources: Json, surface: Json) -> None:
    watched = set()
    for alarm in of_type(resources, "AWS::CloudWatch::Alarm").values():
        assert alarm["AlarmActions"] == [{"Ref": "AlarmTopic"}]
        queries = [each for each in alarm.get("Metrics", []) if "MetricStat" in each]
        for metric in [query["MetricStat"]["Metric"] for query in queries] or [alarm]:
            if metric["Namespace"] == OWN_NAMESPACE:
                assert "Dimensions" not in metric
                watched.add(metric["MetricName"])
            else:
                assert metric["Namespace"].startswith("AWS/")
    assert watched <= set(surface["metrics"])
    assert watched >= {"expired", "replayed", "rate_limited", "conflicts", "oldest_due_seconds"}
    assert watched >= {"delivery_bounced", "delivery_complained", "poller_runs"}
    for function in of_type(resources, "AWS::Lambda::Function").values():
        assert (
            function["Environment"]["Variables"]["COUNTERFOIL_METRICS_NAMESPACE"] == OWN_NAMESPACE
        )


def test_each_ratio_is_one_series_made_of_the_metrics_that_it_fetches(resources: Json) -> None:
    alarms = of_type(resources, "AWS::CloudWatch::Alarm").values()
    ratios = [alarm["Metrics"] for alarm in alarms if "Metrics" in alarm]
    assert ratios
    for queries in ratios:
        assert [each["Id"] for each in queries if each.get("ReturnData", True)] == ["share"]
        expressions = json.dumps([each["Expression"] for each in queries if "Expression" in each])
        used = set(re.findall(r"\b[a-z_]+\b", expressions))
        assert used == {each["Id"] for each in queries} - {"share"}
        assert len({each["MetricStat"]["Period"] for each in queries if "MetricStat" in each}) == 1


def test_the_dashboard_shows_every_alarm_and_only_real_metrics(
    resources: Json, surface: Json
) -> None:
    body, variables = resources["Dashboard"]["Properties"]["DashboardBody"]["Fn::Sub"]
    _, with_ratios, without = variables["Ratios"]["Fn::If"]
    json.loads(body.replace("${Ratios}", without))
    alarms, *charts = json.loads(body.replace("${Ratios}", with_ratios["Fn::Sub"]))["widgets"]

    assert set(mentions(alarms)) == of_type(resources, "AWS::CloudWatch::Alarm").keys()
    lines = [line for chart in charts for line in chart["properties"]["metrics"]]
    shown = {name for namespace, name, *_ in lines if namespace == "${AWS::StackName}"}
    assert shown
    assert shown <= set(surface["metrics"])


def test_the_manual_has_a_row_for_each_alarm(resources: Json) -> None:
    manual = (ROOT / "docs/alarms.md").read_text()
    names = [name.removesuffix("Alarm") for name in of_type(resources, "AWS::CloudWatch::Alarm")]
    assert [name for name in names if f"| `{name}` |" not in manual] == []


def test_every_setting_can_be_set(resources: Json, surface: Json) -> None:
    functions = of_type(resources, "AWS::Lambda::Function").values()
    names = {name for function in functions for name in function["Environment"]["Variables"]}
    given = {name.removeprefix("COUNTERFOIL_") for name in names if name.startswith("COUNTERFOIL_")}
    given = {name.removesuffix("_FILE") for name in given}
    only_for_the_command = {
        *("LISTEN", "API_KEY", "DATABASE_POOL_SIZE", "METRICS_KEYS", "FEEDBACK_QUEUE_URL"),
        *("RELAY_LISTEN", "RELAY_CERTIFICATE", "RELAY_PRIVATE_KEY", "RELAY_TLS"),
    }
    in_the_templates_folder = {
        f"{flow.upper()}_{rule}"
        for flow in set(surface["flows"]) - FLOWS_WITH_PARAMETERS
        for rule in ("TTL", "COOLDOWN", "LIMIT", "ON_RESEND", "CONFIRM")
    }
    assert given == set(surface["settings"]) - only_for_the_command - in_the_templates_folder


def test_the_migration_runs_again_for_a_new_schema_or_setting(stack: Stack, surface: Json) -> None:
    template = stack.template()
    migration = template["Resources"]["Migration"]["Properties"]
    assert int(migration["SchemaVersion"]) == surface["schema_version"]
    checked = template["Resources"]["MigrateFunction"]["Properties"]["Environment"]
    assert set(mentions(checked)) & template["Parameters"].keys() <= set(mentions(migration))


def test_nothing_depends_on_itself_and_functions_wait_for_the_migration(resources: Json) -> None:
    # The linter misses a cycle that passes through the API which SAM generates.
    needs = {}
    for name, resource in resources.items():
        stated = resource.get("DependsOn", [])
        stated = [stated] if isinstance(stated, str) else stated
        needs[name] = {*stated, *mentions(resource.get("Properties"))} & resources.keys()
    TopologicalSorter(needs).prepare()

    functions = of_type(resources, "AWS::Lambda::Function")
    assert [name for name in functions if "Migration" not in needs[name]] == ["MigrateFunction"]


def test_the_stacks_own_database_is_private_and_outlives_it(stack: Stack, resources: Json) -> None:
    database = resources["Database"]
    assert (database["DeletionPolicy"], database["UpdateReplacePolicy"]) == ("Snapshot", "Snapshot")
    assert database["Properties"]["StorageEncrypted"] is True
    assert database["Properties"]["PubliclyAccessible"] is False
    assert Evaluation(stack.template()).property("Database", "BackupRetentionPeriod") > 0


def test_no_link_is_tracked_and_no_query_string_is_logged(resources: Json) -> None:
    destination = resources["FeedbackDestination"]["Properties"]["EventDestination"]
    assert not {"click", "open"} & set(destination["MatchingEventTypes"])
    logging = resources["ApiApiGatewayDefaultStage"]["Properties"]["AccessLogSettings"]
    assert not re.search(r"path|query", logging["Format"], re.IGNORECASE)
