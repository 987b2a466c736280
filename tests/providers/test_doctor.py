"""What `doctor` finds in DNS and in the providers' settings."""

import re
from collections.abc import Iterator
from typing import Any

import pytest
from dnslib import QTYPE, RCODE, RR
from dnslib.server import DNSLogger, DNSServer

from tests.harness.api import Api, Json, expect
from tests.harness.mail_server import MailServer
from tests.harness.ports import free_port
from tests.harness.stubs import Answer
from tests.providers.conftest import Start, only
from tests.providers.stand_in import KEY, ProviderApi

SOUND = {
    "mx": "acme.test MX 10 mail.acme.test.",
    "spf": 'acme.test TXT "v=spf1 include:one.test " "-all"\nacme.test TXT "site=1"',
    "included": 'one.test TXT "v=spf1 a mx ip4:192.0.2.1 ~all"',
    "dmarc": '_dmarc.acme.test TXT "v=DMARC1; p=reject; rua=mailto:a@acme.test"',
    "dkim": 'resend._domainkey.acme.test TXT "p=MIGfMA0"',
}


class Zone:
    def __init__(self) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.records = dict(SOUND)

    def resolve(self, request: Any, _: object) -> Any:
        reply = request.reply()
        records = RR.fromZone("\n".join(self.records.values()), ttl=60)
        named = [record for record in records if record.rname == request.q.qname]
        reply.add_answer(*(it for it in named if it.rtype in (request.q.qtype, QTYPE.CNAME)))
        reply.header.rcode = RCODE.NOERROR if named else RCODE.NXDOMAIN
        return reply


@pytest.fixture
def zone() -> Iterator[Zone]:
    zone, quiet = Zone(), DNSLogger(logf=lambda _: None)
    server = DNSServer(zone, "127.0.0.1", int(zone.address.partition(":")[2]), logger=quiet)
    server.start_thread()
    yield zone
    server.stop()
    server.server.server_close()


def faults(api: Api, subject: str) -> list[Json]:
    checks = [
        it for it in expect(200, api.get("/v1/doctor"))["checks"] if it["name"].startswith(subject)
    ]
    assert checks and "HUNTER2" not in str(checks)
    return [check for check in checks if check["status"] != "ok"]


def test_each_fault_in_dns_is_named_with_a_record_that_mends_it(
    zone: Zone, mail: MailServer, start: Start
) -> None:
    chosen = {"MAIL_FROM": "accounts@acme.test", "DNS_RESOLVER": zone.address}
    api = start(f"{mail.url}?provider=resend", **chosen).api
    assert faults(api, "dns") == []
    dmarc, spf = "_dmarc.acme.test TXT", "acme.test TXT"
    for part, record, said in [
        ("mx", "", "cannot take replies"),
        ("mx", "acme.test MX 0 .\nacme.test A 192.0.2.1", "cannot take replies"),
        ("dmarc", "", "no DMARC record"),
        ("dmarc", f'{dmarc} "v=DMARC1; p=rejct"', "no policy"),
        ("dmarc", f'{dmarc} "p=none; v=DMARC1"', "does not begin"),
        ("dmarc", f'{dmarc} "v=DMARC1; p=none"\n{dmarc} "v=DMARC1; p=reject"', "more than once"),
        ("spf", f'{spf} "v=spf1 mx ~all"\n{spf} "v=spf1 include:one.test -all"', "2 SPF records"),
        (
            "spf",
            f'{spf} "v=spf1 {" ".join(f"a:{n}.test" for n in range(8))} include:one.test"',
            "ten",
        ),
        ("spf", f'{spf} "v=spf1 mx include:acme.test -all"', "ten"),
        ("dkim", "", "no DKIM key"),
        ("dkim", 'resend._domainkey.acme.test TXT "v=DKIM1; p="', "no DKIM key"),
    ]:
        zone.records = SOUND | {part: record}
        (fault,) = faults(api, "dns")
        assert (fault["name"], fault["status"]) == (f"dns_{part}", "warning")
        assert said in fault["detail"]
        if part == "dkim":
            assert "resend._domainkey.acme.test" in fault["remedy"]
        else:
            (zone.records[part],) = re.findall(
                r': (\S+ (?:TXT "[^"]+"|MX \d+ \S+))', fault["remedy"]
            )
            assert faults(api, "dns") == [], fault


def test_a_subdomain_inherits_and_a_mailbox_provider_may_forbid(
    zone: Zone, mail: MailServer, start: Start
) -> None:
    zone.records |= {
        "sub": "mail.acme.test A 192.0.2.1",
        "yahoo": '_dmarc.yahoo.com TXT "v=DMARC1; p=reject"',
        "gmail": '_dmarc.gmail.com TXT "v=DMARC1; p=none; sp=quarantine"',
    }
    chosen = {"MAIL_FROM": "accounts@mail.acme.test", "DNS_RESOLVER": zone.address}
    api = start(f"{mail.url}?provider=resend", **chosen).api
    for brand in ("yahoo", "gmail"):
        expect(201, api.put(f"/v1/brands/{brand}", json={"mail_from": f"shop@{brand}.com"}))
    (fault,) = faults(api, "dns")
    assert fault["name"] == "dns_sender" and "yahoo.com" in fault["detail"]


def test_it_says_when_it_could_not_look(mail: MailServer, start: Start) -> None:
    (fault,) = faults(start(mail.url, DNS_RESOLVER=f"127.0.0.1:{free_port()}").api, "dns")
    assert "could not look" in fault["detail"]


DOMAIN = {"id": "d1", "name": "example.com", "status": "verified"}
TRACKING = "/v3/domains/example.com/tracking"
# For each provider: a sound account, and then changes to it, each with its status and words.
SETTINGS: dict[str, list[tuple[str, Answer, str]]] = {
    "postmark": [
        ("/server", Answer(content={"ApiTokens": [KEY], "EnableSmtpApiErrorHooks": False}), ""),
        ("/server", Answer(content={"TrackOpens": True}), "failed .*opens"),
        ("/server", Answer(content={"DeliveryType": "Sandbox"}), "failed .*sandbox"),
        ("/server", Answer(401, {"ErrorCode": 10}), "failed .*the key"),
    ],
    "resend": [
        ("/domains", Answer(content={"data": [DOMAIN | {"click_tracking": False}]}), ""),
        ("/domains", Answer(content={"data": [DOMAIN]}), "failed .*tracks clicks"),
        ("/domains", Answer(content={"data": []}), "failed .*not verified"),
        ("/domains", Answer(401, {"name": "restricted_api_key"}), "warning .*only send"),
        ("/domains", Answer(400, {"message": "API key is invalid"}), "failed .*the key"),
    ],
    "sendgrid": [
        ("/v3/scopes", Answer(content={"scopes": ["mail.send"]}), ""),
        ("/v3/scopes", Answer(content={"scopes": []}), "failed .*may not send"),
    ],
    "mailgun": [
        (TRACKING, Answer(content={"tracking": {"unsubscribe": {"active": False}}}), ""),
        (
            TRACKING,
            Answer(content={"tracking": {"unsubscribe": {"active": True}}}),
            "failed .*unsub",
        ),
        (TRACKING, Answer(404), "failed .*no domain"),
        (TRACKING, Answer(401, b"Forbidden"), "warning .*only send"),
    ],
}


def test_a_setting_at_the_provider_that_leaks_or_loses_is_named(
    provider: ProviderApi, start: Start
) -> None:
    api = start(provider.transport).api
    provider.settings["/domains/d1"] = Answer(content={"click_tracking": True})
    for path, answer, said in SETTINGS[provider.provider]:
        provider.settings[path] = answer
        found = [f"{fault['status']} {fault['detail']}" for fault in faults(api, "mail")]
        assert len(found) == bool(said) and re.match(said, "".join(found)), found


@only("postmark")
def test_postmark_over_smtp_needs_its_error_hooks(
    provider: ProviderApi, mail: MailServer, start: Start
) -> None:
    provider.settings["/server"] = Answer(content={"EnableSmtpApiErrorHooks": False})
    api = start(f"{mail.url}?provider=postmark&api={provider.url.replace('//', f'//{KEY}@')}").api
    (fault,) = faults(api, "mail")
    assert fault["status"] == "failed" and "EnableSmtpApiErrorHooks" in fault["remedy"]
