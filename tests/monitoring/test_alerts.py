"""The rules against promtool, the stack's CloudWatch alarms and a running service."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.harness.api import Json
from tests.harness.binaries import ROOT
from tests.harness.command import serve
from tests.harness.mail_server import MailServer
from tests.harness.settings import settings
from tests.harness.waiting import PATIENCE

RULES = ROOT / "monitoring/alerts.yml"
# These watch a queue, or Lambda itself, and `serve` has neither.
ONLY_ON_AWS = re.compile("DeadLetters|Throttles")
ONLY_UNDER_SERVE = {"DatabaseDown", "DroppedLogLines"}


def promtool(*arguments: str | Path, given: str | None = None) -> None:
    program = shutil.which("promtool") or ROOT / ".tools/prometheus/usr/bin/promtool"
    done = subprocess.run(
        [program, *arguments],
        input=given,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def load(path: Path) -> Json:
    """Every scalar stays a string, and CloudFormation's tags are passed over."""
    document: Json = yaml.load(path.read_text(), yaml.BaseLoader)
    return document


def rules() -> dict[str, Json]:
    found = [rule for group in load(RULES)["groups"] for rule in group["rules"]]
    return {rule["alert"].removeprefix("Counterfoil"): rule for rule in found}


def alarms() -> dict[str, Json]:
    return {
        name.removesuffix("Alarm"): resource["Properties"]
        for name, resource in load(ROOT / "template.yaml")["Resources"].items()
        if resource["Type"] == "AWS::CloudWatch::Alarm" and not ONLY_ON_AWS.search(name)
    }


def seconds(text: str) -> set[int]:
    spans = re.findall(r"\b(\d+)([mh])\b", text)
    return {int(count) * {"m": 60, "h": 3600}[unit] for count, unit in spans}


def test_the_rules_fire_when_they_should() -> None:
    promtool("check", "rules", RULES)
    promtool("test", "rules", ROOT / "monitoring/alerts.test.yml")


def test_each_alarm_has_a_rule_and_each_rule_is_in_the_manual() -> None:
    assert set(rules()) == set(alarms()) | ONLY_UNDER_SERVE
    manual = (ROOT / "docs/alarms.md").read_text()
    assert [name for name in rules() if f"| `{name}` |" not in manual] == []


@pytest.mark.parametrize("name", alarms())
def test_a_rule_has_the_threshold_period_and_metrics_of_its_alarm(name: str) -> None:
    alarm, rule = alarms()[name], rules()[name]
    sign = {"GreaterThanThreshold": ">", "LessThanThreshold": "<"}[alarm["ComparisonOperator"]]
    assert rule["expr"].split()[-2:] == [sign, alarm["Threshold"]]

    stats = [each["MetricStat"] for each in alarm.get("Metrics", []) if "MetricStat" in each]
    periods = {int(each["Period"]) * int(alarm["EvaluationPeriods"]) for each in stats or [alarm]}
    assert (seconds(rule["expr"]) or seconds(rule["for"])) == periods

    metrics = [each["Metric"] for each in stats] or [alarm]
    if metrics[0]["Namespace"] == "AWS::StackName":
        watched = set(re.findall(r"counterfoil_(\w+?)(?:_total)?\b", rule["expr"]))
        assert watched == {each["MetricName"] for each in metrics}
    if "AlarmMinimumVolume" in json.dumps(alarm):
        least = load(ROOT / "template.yaml")["Parameters"]["AlarmMinimumVolume"]["Default"]
        assert f">= {least})" in rule["expr"]


def test_a_service_gives_every_series_that_a_rule_reads_and_promtool_finds_no_fault(
    database_url: str, mail: MailServer, tmp_path: Path
) -> None:
    with serve(settings(database_url, SMTP_URL=mail.url), tmp_path / "serve.log") as server:
        receipt = server.api.ask(user_id="ann", email="ann@example.com")
        server.api.wait_for_delivery(receipt["receipt_id"], "sent")
        page = server.api.get("/metrics").text

    promtool("check", "metrics", given=page)
    given = {line.rpartition(" ")[0] for line in page.splitlines()}
    assert set(re.findall(r"counterfoil_\w+(?:\{.*?\})?", RULES.read_text())) <= given
