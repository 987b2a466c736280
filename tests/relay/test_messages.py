"""Mail as programs write it arrives with its meaning, or is refused in the session."""

import re
import smtplib
import uuid
from collections.abc import Iterator
from email.message import EmailMessage
from pathlib import Path

import pytest

from tests.harness.api import expect
from tests.harness.command import dev, run
from tests.harness.postgres import Postgres
from tests.harness.settings import API_KEY, SUPPORT_KEY
from tests.relay.installation import Installation, installation, logged_in, submit

LINK = f"https://app.example.org/reset?key={'k' * 70}-&login=zo%C3%AB"
DECLARATIONS = """
[brands.globex]
mail_from = "Globex <accounts@globex.example>"

[[recognize]]
link = "https://app.example.org/reset"
flow = "password_reset"
ttl = "1h"
"""


@pytest.fixture(scope="module")
def site(postgres: Postgres, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Installation]:
    with installation(postgres, tmp_path_factory.mktemp("messages"), DECLARATIONS) as running:
        yield running


def new_address() -> str:
    return f"{uuid.uuid4().hex}@example.com"


@pytest.mark.parametrize("line_ending", ["\r\n", "\n"])
@pytest.mark.parametrize("subtype", ["plain", "html"])
@pytest.mark.parametrize(
    ("charset", "encoding"),
    [("utf-8", "8bit"), ("utf-8", "base64"), ("latin-1", "quoted-printable"), ("cp1252", "8bit")],
)
def test_a_body_keeps_its_meaning(
    site: Installation, charset: str, encoding: str, subtype: str, line_ending: str
) -> None:
    written = LINK.replace("&", "&amp;") if subtype == "html" else LINK
    body = '<a href="{0}">Zoë</a>\n.\n..\n{0}.\n' if subtype == "html" else "Zoë\n.\n..\n{0}.\n"
    message, address = EmailMessage(), new_address()
    message["From"], message["Subject"] = (
        "Zoë <zoe@example.org>",
        "Ré: 日本 " + "long " * 20 + "end",
    )
    message.set_content(body.format(written), subtype, charset, encoding)
    with logged_in(site.port) as client:
        sent = message.as_bytes(policy=message.policy.clone(linesep=line_ending))
        code, answer = submit(client, sent, address)

    email = site.email_to(address)
    assert (code, answer) == (250, f"2.0.0 Receipt {email.receipt_id}")
    ours = site.scanned_link(email, "app.example.org")
    assert email.body(subtype).rstrip() == body.format(ours).rstrip()
    assert (email.message["From"], email.message["Subject"]) == (
        "Zoë <accounts@example.com>",
        message["Subject"],
    )
    pressed = site.server.api.post("/confirm", data={"token": ours.rpartition("=")[2]})
    assert pressed.headers["location"] == LINK


def test_each_recipient_gets_a_copy_of_their_own(site: Installation) -> None:
    message, to = EmailMessage(), [new_address() for _ in range(3)]
    message["To"], message["Cc"], message["Reply-To"] = to[0], to[1], "Désk <desk@example.org>"
    message["List-Unsubscribe"] = "<https://example.org/off>"
    message["X-Auto-Response-Suppress"] = "All"
    message.set_content("Text")
    message.add_alternative('<img src="cid:logo">', "html")
    html = message.get_body(("html",))
    assert html is not None
    html.add_related(bytes(range(256)), "image", "png", cid="<logo>")
    message.add_attachment(b"a\nb\r\xff", "application", "pdf", filename="Rechnung für Zoë.pdf")
    expect(201, site.server.api.post("/v1/suppressions", json={"email": to[2]}))
    with logged_in(site.port, "Globex") as client:
        answers = [submit(client, message.as_bytes(), *to, to[0].upper()) for _ in range(2)]
    assert answers[0] == answers[1]
    receipts = map(site.server.api.receipt, re.findall(r"Receipt (\S+)", answers[0][1]))
    decisions = {receipt["email"]: receipt["decision"] for receipt in receipts}
    assert decisions == {to[0]: "queued", to[1]: "queued", to[2]: "suppressed_undeliverable"}

    for address in to[:2]:
        got = site.email_to(address).message
        assert (got["From"], got["To"], got["Cc"]) == (
            "Globex <accounts@globex.example>",
            address,
            None,
        )
        assert all(got[name] == message[name] for name in ("Reply-To", "List-Unsubscribe"))
        *_, image, file = got.walk()
        assert (image["Content-ID"], image.get_content()) == ("<logo>", bytes(range(256)))
        assert (file.get_filename(), file.get_content()) == ("Rechnung für Zoë.pdf", b"a\nb\r\xff")


@pytest.mark.parametrize("ending", ["\n.\n", "\n.\r\n", "\r\n.\n", "\r.\r"])
def test_no_line_ending_smuggles_a_second_message(site: Installation, ending: str) -> None:
    address, victim = new_address(), new_address()
    second = f"MAIL FROM:<a@example.org>\r\nRCPT TO:<{victim}>\r\nDATA\r\n\r\nSecond"
    with logged_in(site.port) as client:
        client.mail("")
        client.rcpt(address)
        client.docmd("DATA")
        client.send(f"\r\nFirst{ending}{second}\r\n.\r\n")
        assert (client.getreply()[0], client.noop()) == (250, (250, b"2.0.0 OK"))
    assert site.email_to(address).body().split() == f"First . {second}".split()
    assert (
        expect(200, site.server.api.post("/v1/search", json={"query": victim}))["addresses"] == []
    )


@pytest.mark.parametrize(
    ("message", "code", "cause"),
    [
        (b"Content-Type: multipart/signed; boundary=b\n\n--b\n\nHi\n--b--", 554, "signed"),
        (b"Content-Type: message/rfc822\n\nSubject: Hi\n\nHi", 554, "is a message"),
        (b"Reply-To: root@localhost\n\nHi", 554, "reply_to"),
        (b"Content-Type: text/html\n\n" + b"<b>" * 200_000, 554, "nested too deeply"),
        (b"\n" + b"x" * (4 << 20), 552, "4 MiB"),
        (b"\n" + b'"' * (3 << 20), 552, "4 MiB"),
    ],
    ids=["signed", "forwarded", "reply_to", "nested", "large", "large_as_json"],
)
def test_a_refusal_has_its_cause(site: Installation, message: bytes, code: int, cause: str) -> None:
    with logged_in(site.port) as client:
        refusal = submit(client, message, new_address())
        assert refusal[0] == code and cause in refusal[1]
        assert submit(client, b"\nHi", new_address())[0] == 250


def test_a_message_whose_receipt_was_erased_is_taken_again_and_not_sent(site: Installation) -> None:
    address, message = new_address(), b"Message-ID: <erased@example.org>\n\nHi"
    with logged_in(site.port) as client:
        assert submit(client, message, address)[0] == 250
        site.email_to(address)
        assert site.server.api.post("/v1/addresses/erase", json={"email": address}).is_success
        assert submit(client, message, address) == (250, "2.0.0 Taken before")
    timeline = site.server.api.post("/v1/addresses/timeline", json={"email": address})
    assert expect(200, timeline)["receipts"] == []


@pytest.mark.parametrize(
    ("brand", "key"), [("default", "wrong"), ("default", SUPPORT_KEY), ("initech", API_KEY)]
)
def test_a_wrong_login_gets_535(site: Installation, brand: str, key: str) -> None:
    with pytest.raises(smtplib.SMTPAuthenticationError) as refusal:
        logged_in(site.port, brand, key)
    assert refusal.value.smtp_code == 535


def test_it_does_not_listen_in_the_clear_beyond_loopback() -> None:
    chosen = {"PUBLIC_URL": "http://127.0.0.1:9", "RELAY_LISTEN": "192.0.2.1:2525"}
    done = run("relay", chosen=chosen)
    assert done.returncode == 1 and "COUNTERFOIL_RELAY_TLS=off" in done.stderr


def test_dev_has_a_relay(tmp_path: Path) -> None:
    with dev(tmp_path / "dev.log") as server:
        (port,) = re.findall(r"SMTP +127.0.0.1:(\d+)", server.process.output())
        with logged_in(int(port), key=server.key) as client:
            _, answer = submit(client, b"Subject: Hi\n\nHello", new_address())
        assert server.api.inbox_message(answer.split()[-1])["text"].strip() == "Hello"
