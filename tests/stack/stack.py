"""Deploying the stack, and reaching what it made."""

import io
import json
import re
import shlex
import shutil
import subprocess
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.functions.emulator import BUILD, CARGO_BUILD, FUNCTIONS, function_program
from tests.functions.events import sample
from tests.functions.ministack import MiniStack
from tests.harness.api import Api, Json
from tests.harness.binaries import ROOT
from tests.harness.environment import clean_environment
from tests.harness.waiting import wait_for


@dataclass(frozen=True)
class Stack:
    aws: MiniStack
    name: str

    def describe(self) -> Json:
        (found,) = self.aws.client("cloudformation").describe_stacks(StackName=self.name)["Stacks"]
        return dict(found)

    def settle(self) -> str:
        """Return the status in which the present operation ends."""
        wait_for("the stack", lambda: not self.describe()["StackStatus"].endswith("IN_PROGRESS"))
        return str(self.describe()["StackStatus"])

    def history(self) -> list[Json]:
        """Oldest first."""
        pages = self.aws.client("cloudformation").get_paginator("describe_stack_events")
        return list(pages.paginate(StackName=self.name).search("StackEvents"))[::-1]

    def outputs(self) -> dict[str, str]:
        return {each["OutputKey"]: each["OutputValue"] for each in self.describe()["Outputs"]}

    def template(self) -> Json:
        """After the SAM transform, with every resource whatever its condition."""
        cloudformation = self.aws.client("cloudformation")
        answer = cloudformation.get_template(StackName=self.name, TemplateStage="Processed")
        return dict(answer["TemplateBody"])

    def physical_id(self, resource: str) -> str:
        cloudformation = self.aws.client("cloudformation")
        answer = cloudformation.describe_stack_resource(
            StackName=self.name, LogicalResourceId=resource
        )
        return str(answer["StackResourceDetail"]["PhysicalResourceId"])

    def function(self, resource: str) -> Json:
        name = self.physical_id(resource)
        return dict(self.aws.client("lambda").get_function_configuration(FunctionName=name))

    def environment(self, resource: str) -> dict[str, str]:
        return dict(self.function(resource)["Environment"]["Variables"])

    def layer(self, resource: str) -> dict[str, bytes]:
        """The files that Lambda would unpack for a function, by their paths."""
        (layer,) = self.function(resource)["Layers"]
        version = self.aws.client("lambda").get_layer_version_by_arn(Arn=layer["Arn"])
        archive = httpx.get(version["Content"]["Location"], trust_env=False).content
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            return {f"/opt/{name}": files.read(name) for name in files.namelist()}

    def secret(self, output: str) -> str:
        """What the command in that output would print."""
        (arn,) = re.findall(r"--secret-id ([^\s)]+)", self.outputs()[output])
        return str(self.aws.client("secretsmanager").get_secret_value(SecretId=arn)["SecretString"])

    def routes(self) -> dict[str, str]:
        """Each route key of the API, and the function behind it."""
        routes = {}
        for path, methods in self.template()["Resources"]["Api"]["Properties"]["Body"][
            "paths"
        ].items():
            for method, operation in methods.items():
                verb = "ANY" if method == "x-amazon-apigateway-any-method" else method.upper()
                integration = operation["x-amazon-apigateway-integration"]
                assert integration["payloadFormatVersion"] == "2.0"
                (function,) = re.findall(r"\$\{(\w+)\.Arn\}", integration["uri"]["Fn::Sub"])
                routes[path if path == "$default" else f"{verb} {path}"] = function
        return routes

    def complete(self) -> None:
        """Make up for what MiniStack leaves out of a first deploy."""
        self.add_routes()
        self.restate_rights()
        self.retype_sender_instances()
        self.allow_recursion()

    def add_routes(self) -> None:
        """MiniStack creates the API without the routes in its definition."""
        gateway, api_id = self.aws.client("apigatewayv2"), self.physical_id("Api")
        for key, function in self.routes().items():
            integration = gateway.create_integration(
                ApiId=api_id,
                IntegrationType="AWS_PROXY",
                IntegrationUri=self.function(function)["FunctionArn"],
                PayloadFormatVersion="2.0",
            )
            target = f"integrations/{integration['IntegrationId']}"
            gateway.create_route(ApiId=api_id, RouteKey=key, Target=target)

    def restate_rights(self) -> None:
        """Where MiniStack's IAM differs from AWS's.

        It gives SES calls no resource, so a right to one identity is void. And it does not know
        that the right to send a message covers a batch of them.
        """
        queue = self.aws.client("sqs").get_queue_attributes(
            QueueUrl=self.physical_id("DeliveryQueue"), AttributeNames=["QueueArn"]
        )["Attributes"]["QueueArn"]
        resources = self.template()["Resources"]
        for stated, action, resource in (
            ("ses:SendEmail", "ses:SendEmail", "*"),
            ("ses:GetEmailIdentity", "ses:GetEmailIdentity", "*"),
            ("sqs:SendMessage", "sqs:SendMessageBatch", queue),
        ):
            policy = {"Statement": [{"Effect": "Allow", "Action": action, "Resource": resource}]}
            for name, role in resources.items():
                if role["Type"] == "AWS::IAM::Role" and f'"{stated}"' in json.dumps(role):
                    self.aws.client("iam").put_role_policy(
                        RoleName=self.physical_id(name),
                        PolicyName=action.replace(":", "-"),
                        PolicyDocument=json.dumps(policy),
                    )

    def retype_sender_instances(self) -> None:
        """MiniStack leaves a number from a parameter as text, and then cannot poll the queue."""
        functions = self.aws.client("lambda")
        mapping = functions.get_event_source_mapping(UUID=self.physical_id("SenderMapping"))
        most = {"MaximumConcurrency": int(mapping["ScalingConfig"]["MaximumConcurrency"])}
        functions.update_event_source_mapping(UUID=mapping["UUID"], ScalingConfig=most)

    def allow_recursion(self) -> None:
        """MiniStack cuts a chain of invocations as Lambda does, whatever the template says."""
        for name, resource in self.template()["Resources"].items():
            if choice := resource.get("Properties", {}).get("RecursiveLoop"):
                self.aws.client("lambda").put_function_recursion_config(
                    FunctionName=self.physical_id(name), RecursiveLoop=choice
                )

    def run_schedule(self, function: str) -> None:
        """Fire now what the template's rule would fire later."""
        (rule,) = [
            name
            for name, resource in self.template()["Resources"].items()
            if resource["Type"] == "AWS::Events::Rule" and name.startswith(function)
        ]
        events, name = self.aws.client("events"), self.physical_id(rule).rpartition("/")[2]
        assert events.describe_rule(Name=name)["State"] == "ENABLED"
        (target,) = events.list_targets_by_rule(Rule=name)["Targets"]
        assert target["Arn"] == self.function(function)["FunctionArn"]
        event = target.get("Input") or json.dumps(sample("janitor"))
        answer = self.aws.client("lambda").invoke(FunctionName=target["Arn"], Payload=event)
        assert "FunctionError" not in answer, answer["Payload"].read()

    def api(self, key: str | None = None) -> Api:
        client = Api(self.aws.url, key)
        client.headers["Host"] = f"{self.physical_id('Api')}.execute-api.localhost"
        return client


def copy_project(folder: Path) -> None:
    """What `sam deploy` reads, with a `templates` folder that a test may add to."""
    if CARGO_BUILD:
        shutil.copy(ROOT / "template.yaml", folder)
        for function in FUNCTIONS:
            # A debug build is too large to zip for each deploy.
            script = folder / "functions" / function / "bootstrap"
            script.parent.mkdir(parents=True)
            script.write_text(f"#!/bin/sh\nexec {shlex.quote(str(function_program(function)))}\n")
    else:
        shutil.copytree(BUILD, folder / ".aws-sam/build")
    shutil.copytree(ROOT / "layer", folder / "layer", symlinks=True)
    shutil.copytree(ROOT / "templates", folder / "templates")
    shutil.copy(ROOT / "samconfig.toml", folder)


def sam_deploy(stack: Stack, project: Path, parameters: Mapping[str, str]) -> str:
    """Return what it printed."""
    stack.aws.client("s3").create_bucket(Bucket="artifacts")
    command: list[str | Path] = [
        *(ROOT / ".tools/sam/bin/sam", "deploy", "--stack-name", stack.name),
        *("--no-confirm-changeset", "--no-resolve-s3", "--s3-bucket", "artifacts"),
        *(["--parameter-overrides"] if parameters else []),
        *(f'{name}="{value}"' for name, value in parameters.items()),
    ]
    done = subprocess.run(
        command,
        cwd=project,
        env=clean_environment(stack.aws.url) | {"SAM_CLI_POLL_DELAY": "0.5", "HOME": str(project)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )
    if done.returncode != 0:
        # A rollback's events would push the cause out of sight.
        cause = done.stdout.partition("_FAILED")[2][:1500]
        raise RuntimeError(f"sam deploy failed:\n{cause}\n...\n{done.stdout[-1500:]}")
    return done.stdout
