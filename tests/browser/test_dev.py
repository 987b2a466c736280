"""The pages of `counterfoil dev`: the inbox and the previews, while templates are being edited."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from tests.browser.accessibility import check_accessibility
from tests.browser.chromium import PHONE, check_layout
from tests.harness.api import Json
from tests.harness.command import DevServer, dev
from tests.harness.mail_server import MailServer
from tests.harness.ports import free_port

APPLICATION = "https://app.example.com"


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("templates")


@pytest.fixture
def templates(folder: Path) -> Iterator[Path]:
    yield folder
    for file in folder.iterdir():
        file.unlink()


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory, folder: Path) -> Iterator[DevServer]:
    chosen = {
        "TEMPLATES_DIR": str(folder),
        "ALLOWED_REDIRECTS": APPLICATION,
        "EMAIL_VERIFICATION_TTL": "3h",
        "CODE_TTL": "4m",
    }
    with dev(tmp_path_factory.mktemp("dev") / "dev.log", chosen) as running:
        yield running


def sign_up(server: DevServer, name: str, **fields: object) -> Json:
    receipt = server.api.ask(
        "email_verification", user_id=name, email=f"{name}@example.com", **fields
    )
    return server.api.inbox_message(receipt["receipt_id"])


def test_the_root_leads_to_an_accessible_inbox(server: DevServer, page: Page) -> None:
    page.goto(server.url)
    expect(page).to_have_url(f"{server.url}/inbox")
    check_accessibility(page, "the empty inbox")
    server.api.ask(user_id="first", email="first@bücher.example")
    expect(page.get_by_role("main")).to_contain_text("to first@bücher.example")
    page.wait_for_load_state()
    check_accessibility(page, "the inbox")
    found = server.api.get("/inbox/messages", params={"to": "first@bücher.example"}).json()
    assert len(found["messages"]) == 1


def test_a_chosen_email_stays_open_and_in_its_direction_while_others_arrive(
    server: DevServer, page: Page
) -> None:
    older = sign_up(server, "older", locale="ar")
    page.goto(f"{server.url}/inbox?id={older['id']}")
    page.get_by_text("Text part").click()
    for name in ("newer", "newest"):
        sign_up(server, name)
        expect(page.get_by_role("navigation").get_by_role("link").first).to_contain_text(name)
    expect(page.get_by_role("main")).to_contain_text("older@example.com")
    expect(page.locator("pre")).to_be_visible()
    expect(page.locator("pre")).to_have_css("direction", "rtl")
    check_layout(page, "inbox-arabic")


def test_previews_keep_their_place_in_the_list_and_the_dark_switch(
    server: DevServer, page: Page
) -> None:
    page.goto(f"{server.url}/previews")
    body = page.frame_locator("iframe").locator("body")
    page.get_by_label("Dark").check()
    expect(body).to_have_css("background-color", "rgb(17, 19, 23)")
    check_layout(page, "previews-dark")

    link = page.get_by_role("link", name="magic_link: confirm")
    link.scroll_into_view_if_needed()
    place = link.bounding_box()
    with page.expect_event("load"):
        link.click()
    assert link.bounding_box() == place
    expect(body).to_have_css("background-color", "rgb(17, 19, 23)")
    page.get_by_label("Dark").uncheck()
    expect(body).to_have_css("background-color", "rgb(244, 245, 247)")


def test_previews_follow_the_settings(server: DevServer, page: Page) -> None:
    page.goto(f"{server.url}/previews?show=email_verification: both")
    email = page.frame_locator("iframe").locator("body")
    expect(email).to_contain_text("The link works once, within 3 hours")
    expect(email).to_contain_text("The code works once, within 4 minutes")
    check_accessibility(page, "previews")


def test_previews_take_variables_show_all_of_an_email_and_name_a_failure(
    server: DevServer, page: Page, templates: Path
) -> None:
    (templates / "email_verification.html").write_text(
        "<h1>Hello {{ variables.name }}</h1>{{ link }}\n"
        "{% if variables.name == 'Eve' %}{{ variables.name.first.letter }}{% endif %}"
        '<div style="height:2000px"></div><p>The end</p>'
    )
    page.goto(f"{server.url}/previews")
    page.get_by_label("Variables").fill("name=Ada")
    page.get_by_role("button", name="Show").click()
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("Hello Ada")
    page.wait_for_load_state()
    page.set_viewport_size(PHONE)
    page.wait_for_function(
        """() => {
            const frame = document.querySelector("iframe");
            return frame.contentDocument.documentElement.scrollHeight <= frame.clientHeight;
        }"""
    )

    page.get_by_label("Variables").fill("name=Eve")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("alert")).to_contain_text("email_verification.html, line 2")
    check_layout(page, "previews-fault")
    check_accessibility(page, "previews with a fault")


def test_templates_reload_and_a_broken_one_is_reported(
    server: DevServer, page: Page, templates: Path
) -> None:
    subject = templates / "email_verification.subject.txt"
    for name in ("one", "two"):
        subject.write_text(f"Draft {name}")
        assert sign_up(server, name)["subject"] == f"Draft {name}"

    subject.write_text("Draft {% if %}")
    assert sign_up(server, "three")["subject"] == "Draft two"
    for path in ("inbox", "previews"):
        page.goto(f"{server.url}/{path}")
        expect(page.get_by_role("alert")).to_contain_text("email_verification.subject.txt, line 1")

    subject.unlink()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Verify your email address")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_inbox_gives_the_link_and_code_whatever_surrounds_them(
    server: DevServer, templates: Path
) -> None:
    for index, text in enumerate(["{{ link }}.", "<{{ link }}>", "[Go]({{ link }})"]):
        (templates / "email_verification.txt").write_text(f"123456\n{text} Code:{{{{ code }}}}")
        message = sign_up(server, f"surrounded{index}", method="both")
        assert message["link"].startswith(f"{server.url}/confirm?token=")
        assert message["link"].partition("token=")[2].isalnum()
        assert message["text"].rstrip().endswith(f"Code:{message['code']}")


@pytest.mark.parametrize("code", ["AB-1", "<b>&'\"" + "x" * 58])
def test_another_systems_code_is_printed_as_given(server: DevServer, page: Page, code: str) -> None:
    theirs = f"{APPLICATION}/verify?token=theirs"
    fields = {"email": f"{len(code)}@example.com", "external_link": theirs, "external_code": code}
    message = server.api.inbox_message(server.api.ask(**fields)["receipt_id"])
    assert message["code"] == code
    assert message["link"].startswith(f"{server.url}/confirm?token=")
    page.set_content(message["html"])
    expect(page.get_by_text(code, exact=True)).to_be_visible()
    check_layout(page, f"external-code-{len(code)}")


def test_the_inbox_outlives_a_restart_and_no_real_service_is_used(
    tmp_path: Path, page: Page, mail: MailServer
) -> None:
    listen = {"LISTEN": f"127.0.0.1:{free_port()}"}
    with dev(tmp_path / "dev.log", listen) as server:
        sign_up(server, "before")
        page.goto(f"{server.url}/inbox")
        expect(page.get_by_role("main")).to_contain_text("before@example.com")

    (tmp_path / "url").write_text(mail.url)
    (tmp_path / "key").write_text(own_key := "k" * 40)
    real = {"TRANSPORTS": mail.url, "FEEDBACK_QUEUE_URL": "not even a URL"}
    for name in ("TRANSPORTS", "SMTP_URL", "DATABASE_URL", "FEEDBACK_QUEUE_URL"):
        real[f"{name}_FILE"] = str(tmp_path / "url")
    for name in ("API_KEYS", "TOKEN_KEYS"):
        real[f"{name}_FILE"] = str(tmp_path / "key")
    with dev(tmp_path / "dev.log", listen | real) as server:
        sign_up(server, "after")
        expect(page.get_by_role("main")).to_contain_text("after@example.com")
        own = {"Authorization": f"Bearer {own_key}"}
        assert server.api.get("/v1/users/after", headers=own).status_code == 200
    assert mail.emails == []
