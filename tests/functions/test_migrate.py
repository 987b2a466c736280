"""`migrate`, as an owner that is no superuser, and the role that it makes for the others."""

import dataclasses
import json

import psycopg
import pytest

from tests.functions.deployment import Deployment
from tests.functions.emulator import FunctionError
from tests.functions.events import sample
from tests.functions.ministack import token_in
from tests.harness.api import Json, expect
from tests.harness.stubs import Receiver


def health(functions: Deployment) -> int:
    functions.restart("consume")
    return functions.api.get("/healthz").status_code


def as_cloudformation(functions: Deployment, receiver: Receiver, **fields: str) -> Json:
    """Return what the function tells CloudFormation."""
    receiver.requests.clear()
    event = sample("migrate.cloudformation", RESPONSE_URL=f"{receiver.url}/a%7Cb?Signature=c%2Bd")
    functions["migrate"].invoke(event | fields)

    (request,) = receiver.requests
    # The URL is signed, so it has to be used exactly as given.
    assert (request.method, request.path) == ("PUT", "/a%7Cb?Signature=c%2Bd")
    assert not request.headers.get("content-type")
    for name in ("StackId", "RequestId", "LogicalResourceId"):
        assert request.json()[name] == event[name]
    return request.json()


def test_it_runs_twice_as_a_mere_createrole_owner(unmigrated: Deployment) -> None:
    database = unmigrated.database
    rights = "SELECT rolsuper, rolcreaterole FROM pg_roles WHERE rolname = %s"
    assert database.query(rights, database.owner) == [(False, True)]
    assert health(unmigrated) == 503

    unmigrated["migrate"].invoke({})
    receipt_id = unmigrated.ask()
    applied = database.query("TABLE counterfoil.migrations")
    unmigrated.restart("migrate").invoke({})

    assert database.query("TABLE counterfoil.migrations") == applied
    assert database.query(rights, database.application_role) == [(False, False)]
    assert health(unmigrated) == 200
    assert unmigrated.api.receipt(receipt_id)["decision"] == "queued"


def test_the_applications_role_can_change_neither_schema_nor_receipts(
    functions: Deployment,
) -> None:
    receipt_id = functions.ask()
    receipt = functions.api.receipt(receipt_id)
    forbidden = [
        "CREATE TABLE counterfoil.extra ()",
        "ALTER TABLE counterfoil.users ADD COLUMN extra text",
        "DROP TABLE counterfoil.events",
        "DROP SCHEMA counterfoil CASCADE",
        "DROP FUNCTION counterfoil.refuse_receipt_change CASCADE",
        "DELETE FROM counterfoil.migrations",
        "ALTER TABLE counterfoil.auth_email_attempts DISABLE TRIGGER immutable",
        "UPDATE counterfoil.auth_email_attempts SET decision = 'invalidated'",
        "DELETE FROM counterfoil.auth_email_attempts",
        "DELETE FROM counterfoil.finished_receipts",
        "DELETE FROM counterfoil.users",
        "TRUNCATE counterfoil.auth_email_attempts CASCADE",
    ]
    with psycopg.connect(functions.database.application_url, autocommit=True) as connection:
        # Anyone can set this, so the role's rights have to hold without the trigger's help.
        connection.execute("SET counterfoil.purging = on")
        for statement in forbidden:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)
    assert functions.api.receipt(receipt_id) == receipt


def test_the_applications_role_can_still_erase_a_user(functions: Deployment) -> None:
    receipt_id = functions.ask()
    assert functions.api.delete("/v1/users/1").status_code == 204
    assert functions.api.get(f"/v1/receipts/{receipt_id}").status_code == 404


def test_the_secret_that_rds_rotates_is_read_at_each_run(unmigrated: Deployment) -> None:
    database, arn = unmigrated.database, unmigrated.settings["ADMIN_SECRET_ARN"]
    for password in ("p#ss?word:[1]%", "another|one<2>"):
        database.query(f"ALTER ROLE {database.owner} PASSWORD '{password}'")
        secret = json.dumps({"username": database.owner, "password": password})
        unmigrated.aws.client("secretsmanager").put_secret_value(SecretId=arn, SecretString=secret)
        unmigrated["migrate"].invoke({})
    assert health(unmigrated) == 200


def test_it_gives_the_role_a_changed_password(functions: Deployment) -> None:
    old_url = functions.database.application_url
    changed = dataclasses.replace(functions.database, application_password="changed")
    functions.settings["DATABASE_URL"] = changed.application_url
    assert health(functions) == 503

    functions.restart("migrate").invoke({})
    assert health(functions) == 200
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(old_url)


def test_a_rollback_finds_a_newer_schema_and_keeps_the_resource(
    unmigrated: Deployment, receiver: Receiver
) -> None:
    created = as_cloudformation(unmigrated, receiver)
    unmigrated.database.query(
        "INSERT INTO counterfoil.migrations SELECT max(version) + 1 FROM counterfoil.migrations"
    )
    resource = created["PhysicalResourceId"]
    updated = as_cloudformation(
        unmigrated, receiver, RequestType="Update", PhysicalResourceId=resource
    )

    assert (created["Status"], updated["Status"]) == ("SUCCESS", "SUCCESS")
    assert updated["PhysicalResourceId"] == resource
    assert health(unmigrated) == 200


def test_a_failure_is_reported_and_its_delete_needs_no_database(
    unmigrated: Deployment, receiver: Receiver
) -> None:
    unmigrated.database.query(f"ALTER ROLE {unmigrated.database.owner} NOLOGIN")
    failed = as_cloudformation(unmigrated, receiver)
    assert failed["Status"] == "FAILED"
    assert "not permitted to log in" in failed["Reason"]

    resource = failed["PhysicalResourceId"]
    deleted = as_cloudformation(
        unmigrated, receiver, RequestType="Delete", PhysicalResourceId=resource
    )
    assert (deleted["Status"], deleted["PhysicalResourceId"]) == ("SUCCESS", resource)


def test_a_bad_setting_fails_the_deploy_by_name(unmigrated: Deployment, receiver: Receiver) -> None:
    unmigrated.settings["CODE_TTL"] = "soon"
    failed = as_cloudformation(unmigrated, receiver)
    assert failed["Status"] == "FAILED"
    assert "COUNTERFOIL_CODE_TTL" in failed["Reason"]


def test_after_a_restore_it_revokes_every_link_but_only_when_asked(functions: Deployment) -> None:
    sent = functions.ask_and_send()
    token = token_in(functions.aws.emails_to(sent.to)[0]["BodyText"])
    for event in ({}, {"after_restore": False}):
        functions["migrate"].invoke(event)
    for mistaken in ({"after_restore": "true"}, {"after-restore": True}):
        with pytest.raises(FunctionError, match="after_restore"):
            functions["migrate"].invoke(mistaken)
    assert functions.api.receipt(sent.receipt_id)["token"]["state"] == "live"

    assert functions["migrate"].invoke({"after_restore": True})["restored"]["revoked"] == 1

    assert functions.api.receipt(sent.receipt_id)["token"]["state"] == "revoked"
    expect(400, functions.api.post("/v1/email-verifications/consume", json={"token": token}))


def test_it_names_an_encoding_that_cannot_hold_every_name(
    unmigrated: Deployment, receiver: Receiver
) -> None:
    database, name = unmigrated.database, f"{unmigrated.database.name}_latin"
    assert "warning" not in unmigrated["migrate"].invoke({})
    database.query(
        f"CREATE DATABASE {name} OWNER {database.owner} ENCODING LATIN1 TEMPLATE template0"
    )
    url = database.owner_url.replace(f"/{database.name}?", f"/{name}?")
    unmigrated.settings |= {"DATABASE_URL": url, "ADMIN_SECRET_ARN": ""}

    assert "LATIN1" in unmigrated.restart("migrate").invoke({})["warning"]
    answer = as_cloudformation(unmigrated, receiver)
    assert answer["Status"] == "SUCCESS"
    assert "LATIN1" in answer["Reason"]
