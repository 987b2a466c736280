"""The providers' own lists."""

from collections.abc import Callable

import psycopg

from tests.harness.api import Api, Json, expect
from tests.harness.mail_server import MailServer
from tests.harness.stubs import Answer
from tests.providers.conftest import APPLICATION, Start, only
from tests.providers.stand_in import KEY, ProviderApi, receipt_of

ANN = "ann+1@example.org"
# What each webhook says when an email bounces, with the receipt id as the API was given it.
BOUNCES: dict[str, Callable[[Json], object]] = {
    "postmark": lambda it: {"RecordType": "Bounce", "Type": "HardBounce", "Metadata": it},
    "resend": lambda it: {
        "type": "email.bounced",
        "data": {"tags": it, "bounce": {"type": "Permanent"}},
    },
    "sendgrid": lambda it: [{"event": "bounce", **it}],
    "mailgun": lambda it: {
        "event-data": {
            "event": "failed",
            "severity": "permanent",
            "reason": "bounce",
            "user-variables": it,
        }
    },
}


def reset(api: Api) -> Json:
    return api.ask("password_reset", user_id="ann", link_url=APPLICATION)


def bounce(api: Api, provider: ProviderApi) -> None:
    expect(201, api.put("/v1/users/ann", json={"email": ANN, "verified": True}))
    receipt_id = reset(api)["receipt_id"]
    api.wait_for_delivery(receipt_id, "sent")
    provider.suppressed.add(ANN)
    report = BOUNCES[provider.provider]({"receipt_id": receipt_id})
    assert expect(200, api.post(f"/v1/feedback/{provider.provider}", json=report))["applied"] == 1
    assert reset(api)["decision"] == "suppressed_undeliverable"


def arrives(api: Api, provider: ProviderApi, receipt: Json) -> bool:
    api.wait_for_delivery(receipt["receipt_id"], "sent", "failed")
    return receipt["receipt_id"] in map(receipt_of, provider.delivered)


def lift(api: Api) -> Json:
    return expect(200, api.post("/v1/suppressions/lift", json={"email": ANN, "reason": "Mended"}))


def test_one_lift_lets_the_next_email_arrive(provider: ProviderApi, start: Start) -> None:
    api = start(provider.transport).api
    bounce(api, provider)
    lifted = lift(api)
    assert [entry["reason"] for entry in lifted["suppressions"]] == ["bounce"]
    assert lifted["providers"] == [{"transport": "api", "outcome": "cleared"}]
    assert arrives(api, provider, api.ask("password_changed", user_id="ann"))


def test_a_day_later_a_reset_gets_past_the_provider_and_nothing_else_does(
    provider: ProviderApi, start: Start, database_url: str
) -> None:
    api = start(provider.transport).api
    bounce(api, provider)
    assert not any(b"bypass" in each.body or each.method == "DELETE" for each in provider.requests)
    with psycopg.connect(database_url) as database:
        database.execute(
            "UPDATE counterfoil.suppressions SET created_at = now() - interval '1 day'"
        )
    assert arrives(api, provider, reset(api))


@only("postmark")
def test_an_entry_that_only_the_provider_has_pauses_nothing_and_can_be_lifted(
    provider: ProviderApi, mail: MailServer, start: Start
) -> None:
    server = start(provider.transport)
    provider.suppressed = {ANN, *(f"a@{n}.example.org" for n in range(6))}
    for address in sorted(provider.suppressed):
        receipt = server.api.ask("invitation", email=address, link_url=APPLICATION)
        delivery = server.api.wait_for_delivery(receipt["receipt_id"], "failed")
        assert (delivery["reason"], len(delivery["tries"])) == ("provider_suppressed", 1)
    assert "is paused" not in server.process.output()
    assert lift(server.api)["suppressions"] == []
    assert arrives(server.api, provider, server.api.ask(user_id="ann", email=ANN))

    server.process.stop()
    api = start(provider.transport, mail.url).api
    mail.email(api.ask(user_id="bob", email="a@0.example.org")["receipt_id"])


@only("resend")
def test_an_smtp_transport_clears_with_its_password_and_a_failure_is_told(
    provider: ProviderApi, mail: MailServer, start: Start
) -> None:
    provider.suppressed.add(ANN)
    smtp = f"{mail.url.replace('//', f'//resend:{KEY}@')}?provider=resend&api="
    with ProviderApi("resend") as restricted:
        restricted.answer = lambda request: Answer(401)  # type: ignore[method-assign]
        api = start(
            f"{smtp}{provider.url}&name=a",
            f"{smtp}{restricted.url}&name=b",
            f"{smtp}http://127.0.0.1:9&name=c",
            mail.url,
        ).api
        outcomes = [each["outcome"] for each in lift(api)["providers"]]
    assert outcomes == ["cleared", "not_allowed", "failed", "unsupported"]
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEY}"
