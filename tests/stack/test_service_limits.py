"""What AWS itself would refuse or do, and no emulator does."""

import json
from fnmatch import fnmatchcase

import pytest

from tests.functions.emulator import FUNCTIONS, resource_name
from tests.harness.api import Api, Json
from tests.stack.evaluation import Evaluation
from tests.stack.stack import Stack


@pytest.fixture(scope="module")
def template(stack: Stack) -> Json:
    return stack.template()


def test_the_database_can_be_sized_for_the_free_plan(template: Json) -> None:
    def database(**parameters: str) -> list[str]:
        evaluation = Evaluation(template, parameters)
        names = ("DBInstanceClass", "BackupRetentionPeriod")
        return [str(evaluation.property("Database", name)) for name in names]

    assert database() == ["db.t4g.small", "7"]
    assert database(DatabaseClass="db.t4g.micro", DatabaseBackupDays="1") == ["db.t4g.micro", "1"]
    with pytest.raises(AssertionError, match="DatabaseBackupDays"):
        database(DatabaseBackupDays="0")


def test_the_stacks_own_database_can_be_given_newer_roots(template: Json) -> None:
    def query(**parameters: str) -> str:
        url = Evaluation(template, parameters).variable("MigrateFunction", "DATABASE_URL")
        return url.partition("?")[2]

    roots = "/opt/counterfoil/_rds.pem"
    assert query() == "sslmode=verify-full"
    assert query(DatabaseRootsFile=roots) == f"sslmode=verify-full&sslrootcert={roots}"


@pytest.mark.parametrize("function", FUNCTIONS)
def test_no_function_stays_idle_long_enough_to_be_deactivated(stack: Stack, function: str) -> None:
    stack.run_schedule(resource_name(function))


def test_an_alarm_tells_when_the_sender_is_starved_of_instances(template: Json) -> None:
    alarm = template["Resources"]["SenderThrottlesAlarm"]["Properties"]
    assert (alarm["Namespace"], alarm["MetricName"]) == ("AWS/Lambda", "Throttles")
    assert alarm["Dimensions"] == [{"Name": "FunctionName", "Value": {"Ref": "SenderFunction"}}]


def test_the_sender_may_wake_itself(template: Json) -> None:
    assert Evaluation(template).property("SenderFunction", "RecursiveLoop") == "Allow"


@pytest.mark.parametrize("function", FUNCTIONS)
def test_templates_keep_to_a_folder_that_no_other_layer_uses(
    stack: Stack, template: Json, function: str
) -> None:
    # A stack from an earlier release keeps /opt as the parameter's value.
    evaluation = Evaluation(template, {"TemplatesDir": "/opt"})
    assert evaluation.variable(resource_name(function), "TEMPLATES_DIR") == "/opt/counterfoil"
    paths = stack.layer(resource_name(function))
    assert {"/".join(path.split("/")[:3]) for path in paths} == {"/opt/counterfoil"}


def test_thousands_of_blocked_domains_leave_half_of_the_environment_free(
    stack: Stack, api: Api, template: Json
) -> None:
    receipt = api.ask(user_id="throwaway", email="someone@throwaway-4999.example.net")
    assert receipt["decision"] == "suppressed_address_policy"
    for function in FUNCTIONS:
        assert len(json.dumps(stack.environment(resource_name(function)))) < 4096 / 2
    assert len(template["Parameters"]) <= 200


@pytest.mark.parametrize(
    ("sender", "allowed"),
    [
        ("accounts@example.com", True),
        ("Accounts@Example.com", True),
        ("Acme <accounts@example.com>", True),
        ('"Acme, Inc." <accounts@example.com>', True),
        ("accounts@globex.example.com", True),
        ("=?utf-8?b?R2zDtmJleA==?= <accounts@globex.example.com>", True),
        ("Initech <hello@initech.example.com>", True),
        ("ceo@example.com", False),
        ("Acme <ceo@example.com>", False),
        ("not-accounts@example.com", False),
        ('"<accounts@example.com>" <ceo@example.com>', False),
    ],
)
def test_the_sender_may_use_only_its_own_addresses_with_or_without_a_name(
    stack: Stack, sender: str, allowed: bool
) -> None:
    iam, role = stack.aws.client("iam"), stack.physical_id("SenderFunctionRole")
    statements = [
        statement
        for name in iam.list_role_policies(RoleName=role)["PolicyNames"]
        if name.startswith("SenderFunctionRolePolicy")
        for statement in iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"][
            "Statement"
        ]
        if "ses:SendEmail" in statement["Action"]
    ]
    operators = {
        "StringEqualsIgnoreCase": lambda value: value.lower() == sender.lower(),
        "StringLike": lambda pattern: fnmatchcase(sender, pattern),
    }
    matches = [
        all(
            any(map(operators[operator], keys["ses:FromAddress"]))
            for operator, keys in statement["Condition"].items()
        )
        for statement in statements
    ]
    assert any(matches) == allowed


def test_the_default_throttles_fit_the_default_database(template: Json) -> None:
    """The sum in docs/deployment.md, against the 181 connections of which RDS keeps three."""
    routes = template["Resources"]["ApiApiGatewayDefaultStage"]["Properties"]
    public, own = routes["DefaultRouteSettings"], routes["RouteSettings"]

    def instances(throttle: Json, seconds: float) -> float:
        burst, rate = (
            template["Parameters"][throttle[f"Throttling{it}Limit"]["Ref"]]["Default"]
            for it in ("Burst", "Rate")
        )
        return float(burst + rate * seconds)

    peak = 4 * instances(public, 0.05) + 2 * instances(public, 0.25) + instances(public, 0)
    peak += instances(own["ANY /v1/{proxy+}"], 0.25)
    peak += instances(own["ANY /v1/feedback/{proxy+}"], 0.05)
    assert peak + template["Parameters"]["SenderInstances"]["Default"] + 2 + 4 <= 178
