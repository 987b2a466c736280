//! Emails that the application has written, given as `content`.

use reqwest::Method;

use crate::harness::call::Call;
use crate::harness::database::dump_holds;
use crate::harness::*;
use crate::retention::unzip_all;

const LINK: &str = "0123456789abcdef01234567";
const CODE: &str = "76543210fedcba9876543210";
const RECOVER: &str = "https://git.acme.test/recover?code=theirs1234&a=b";
const RULES: &[(&str, &str)] = &[(
    "counterfoil.toml",
    "[[recognize]]\nlink = 'https://git.acme.test/recover'\nflow = 'password_reset'\nttl = '3h'",
)];

fn relay(app: &App, content: Value) -> Call {
    let byline = json!({"from_name": "Hidden name", "reply_to": "hidden-reply@acme.test"});
    app.post(AUTH_EMAILS, merged(json!({"email": "ann@acme.test", "content": content}), byline))
}

#[tokio::test]
async fn it_leaves_as_it_was_written_with_a_link_and_a_code_that_work() {
    let app = App::start().await;
    let content = json!({
        "subject": "Zoë =?utf-8?q?x?= {{ link }}", "link": LINK, "code": CODE,
        "text": format!("{LINK}\r.\r\n.\n{CODE}"),
        "html": format!("<a href=\"{LINK}\"><img src=\"cid:logo\"></a>{CODE}"),
        "headers": {"Message-ID": "<1@app.test>", "In-Reply-To": "<0@app.test>", "X-Team": "Zoë"},
        "attachments": [
            {"filename": "é \"1\".csv", "content_type": "text/csv", "base64": "YQpi".repeat(50)},
            {"filename": "logo.png", "content_type": "image/png", "base64": "AAEC", "content_id": "logo"},
        ],
    });
    let fields = json!({
        "email": "ann@acme.test", "method": "both", "content": content, "link_url": format!("{LANDING}?a=b"),
        "from_name": "Acme, \"Inc\"\r\nBcc: x", "reply_to": "Zoë <zoe@acme.test>, help@acme.test",
    });
    let email = app.send(VERIFICATION, "ann", fields).await;
    let code = email.text.lines().last().unwrap();
    assert_eq!(email.text.trim_end(), format!("{}\r\n.\r\n.\r\n{code}", email.link()));
    assert!(
        email.html.starts_with(&format!("<a href=\"{LANDING}?a=b&amp;token={}\">", email.token()))
    );
    for (name, value) in [
        ("subject", "Zoë =?utf-8?q?x?= {{ link }}"),
        ("reply-to", "Zoë <zoe@acme.test>, help@acme.test"),
        ("message-id", "<1@app.test>"),
        ("in-reply-to", "<0@app.test>"),
        ("references", ""),
        ("x-team", "Zoë"),
    ] {
        assert_eq!(email.header(name), value);
    }
    let mail = mailparse::parse_mail(email.raw.as_bytes()).unwrap();
    let from = mail.headers.iter().find(|header| header.get_key() == "From").unwrap();
    let from = mailparse::addrparse_header(from).unwrap().extract_single_info().unwrap();
    assert_eq!(from.display_name.unwrap(), r#"Acme, "Inc" Bcc: x"#);
    let parts: Vec<_> = mail.parts().collect();
    let kinds: Vec<_> =
        parts.iter().map(|it| it.ctype.mimetype.split_once('/').unwrap().1).collect();
    assert_eq!(kinds, ["mixed", "alternative", "plain", "related", "html", "png", "csv"]);
    assert_eq!(parts[6].get_body_raw().unwrap(), b"a\nb".repeat(50));
    assert_eq!(parts[6].get_content_disposition().params["filename"], "é \"1\".csv");
    assert!(email.raw.is_ascii() && email.raw.contains("Content-ID: <logo>"));

    assert_eq!(app.receipt(email.receipt_id()).await["finished"], true);
    app.redeem_code(VERIFICATION, "ann", code).await.is(200);
}

#[tokio::test]
async fn any_name_reaches_a_templates_email_as_one_sender() {
    let app = App::start().await;
    for (name, n) in
        ["a\\", "<x@evil.test>", "(é", "a\"b\\\"", "書店 😀, Inc.", "a:b;"].iter().zip(0..)
    {
        let fields = json!({"email": address_of(&format!("u{n}")), "from_name": name, "reply_to": "r@acme.test"});
        let email = app.send(VERIFICATION, &format!("u{n}"), fields).await;
        let headers = mailparse::parse_headers(email.raw.as_bytes()).unwrap().0;
        let from = headers.iter().find(|it| it.get_key() == "From").unwrap();
        let from = mailparse::addrparse_header(from).unwrap().extract_single_info().unwrap();
        assert_eq!((from.display_name.as_deref(), &*from.addr), (Some(*name), "hello@sender.test"));
        assert_eq!(email.header("reply-to"), "r@acme.test");
    }
    let export = app.get("/v1/users/u0/export").await.json(200);
    assert_eq!(export["receipts"][0]["from_name"], "a\\");
}

#[tokio::test]
async fn nothing_of_it_can_be_read_while_it_waits_or_afterwards() {
    let stage = Stage::with_templates(RULES).await;
    let archive = stage.launcher.dir.path().join("archive");
    let mut app = stage.start_as("api", &[("LOG_LEVEL", "trace")]).await;
    let attachments =
        json!([{"filename": "hidden-file", "content_type": "a/b", "base64": "aGlkZGVu"}]);
    let content = json!({
        "subject": "Hidden subject", "text": format!("Hidden body {RECOVER}"), "attachments": attachments,
        "headers": {"X-A": "hidden-header"},
    });
    let receipt = relay(&app, content).idempotent("once").await.json(201);
    relay(&app, json!({"subject": "Hidden subject", "text": "Hidden\0"}))
        .await
        .blames("content.text");
    let (receipt_id, ann) = (text(&receipt["receipt_id"]), json!({"email": "ann@acme.test"}));
    assert_eq!(app.db().count("counterfoil.outbox WHERE content IS NOT NULL").await, 1);
    let export = app.post("/v1/addresses/export", ann).await.json(200);
    let mut seen = vec![app.db().dump().await, export.to_string(), app.log()];

    app.restart(&[]).await;
    let email = app.email(receipt_id).await;
    assert_eq!(
        email.text.trim(),
        format!("Hidden body {PUBLIC_URL}/confirm?token={}", token_in(&email))
    );
    assert_eq!(app.press(token_in(&email)).await.is(303).header("location"), RECOVER);
    app.delivery(receipt_id, "sent").await;
    assert_eq!(app.db().count("counterfoil.outbox WHERE content IS NOT NULL").await, 0);
    let timeline = app.address_timeline("ann@acme.test").await.to_string();
    assert!(timeline.contains("a rule recognised its kind"), "{timeline}");
    let stats = app.get("/v1/stats").await.json(200).to_string();
    seen.extend([app.db().dump().await, timeline, stats, app.log()]);

    app.post(&format!("/v1/receipts/{receipt_id}/revoke"), json!({})).await.is(200);
    app.restart(&[("RETENTION", "1ms"), ("ARCHIVE_URL", &format!("file://{}", archive.display()))])
        .await;
    until("the sweep", async || app.db().count("counterfoil.outbox").await == 0).await;
    let archived = unzip_all(&archive);
    assert!(archived.contains(r#""finished":true"#));
    for place in seen.iter().chain([&archived]) {
        for secret in ["Hidden", "hidden-", "aGlkZGVu", "theirs1234", token_in(&email)] {
            assert!(!dump_holds(place, secret), "{secret} is in {place:.200}");
        }
    }
}

fn token_in(email: &Email) -> &str {
    email.text.trim().rsplit_once('=').unwrap().1
}

#[tokio::test]
async fn content_goes_with_an_email_that_is_replaced_or_erased() {
    let app = Stage::new().await.start_as("api", &[]).await;
    let held = async || app.db().count("counterfoil.outbox WHERE content IS NOT NULL").await;
    for (n, decision) in [(1, "queued"), (1, "suppressed_cooldown"), (2, "queued")] {
        let link = format!("{LANDING}/{n}");
        let fields = json!({"external_link": link, "content": {"subject": "Hi", "text": link}});
        assert_eq!(app.ask_address(RESET, "ann@acme.test", fields).decision().await, decision);
        assert_eq!(held().await, 1);
    }
    app.post("/v1/addresses/erase", json!({"email": "ann@acme.test"})).await.is(204);
    assert_eq!(held().await, 0);
}

#[tokio::test]
async fn the_cooldown_tells_contents_apart_in_each_kind_of_flow() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    for (flow, link) in [(VERIFICATION, LINK), ("new_sign_in", "")] {
        for (subject, decision) in [("A", "queued"), ("A", "suppressed_cooldown"), ("B", "queued")]
        {
            let content = json!({"subject": subject, "text": link, "link": LINK});
            assert_eq!(app.decision(flow, "ann", json!({"content": content})).await, decision);
        }
    }
}

#[tokio::test]
async fn relayed_emails_spend_nobodys_limit_and_are_counted_by_flow() {
    let app = Stage::with_templates(RULES).await.start(&[("SEND_BUDGET", "1/1h")]).await;
    let mut emails = Vec::new();
    for _ in 0..6 {
        emails.push(app.mailed(relay(&app, json!({"subject": "Hi", "text": RECOVER}))).await);
    }
    app.mailed(app.ask_address(RESET, "ann@acme.test", json!({"external_link": LANDING}))).await;
    app.press(token_in(&emails[0])).await.is(303);

    let named = json!({"subject": "", "text": "", "headers": {"Message-ID": "<1@a.test>"}});
    relay(&app, named.clone()).idempotent("key").await.is(201);
    app.db().pass("4 days").await;
    assert!(relay(&app, named).idempotent("key").await.is(201).replayed());

    let other = app.mailed(relay(&app, json!({"subject": "", "text": "Hello"}))).await;
    assert!(other.header("content-type").starts_with("text/plain") && other.text.trim() == "Hello");
    assert_eq!(app.receipt(other.receipt_id()).await["flow"], "other_email");
    assert!(app.get("/v1/stats").await.json(200).to_string().contains("other_email"));
}

#[tokio::test]
async fn only_a_request_with_content_may_have_four_mib() {
    let app = App::start().await;
    let file = json!({"filename": "a", "content_type": "a/b", "base64": "AAEC".repeat(40_000)});
    let content = json!({"subject": "Large", "text": "", "attachments": [file]});
    let body = json!({"email": "ann@acme.test", "content": content}).to_string();
    // Mostly spaces: on a busy machine, the debug build is too slow for 4 MiB of attachment.
    let padded = |size| app.request(Method::POST, AUTH_EMAILS).bearer(API_KEY).padded(&body, size);
    let email = app.mailed(padded(4 << 20)).await;
    assert!(email.raw.len() > 160_000 && email.raw.lines().all(|line| line.len() <= 78));
    for size in [(4 << 20) + 1, 16 << 20] {
        padded(size).await.problem(413, "payload_too_large");
    }
    let long = json!({"email": "ann@acme.test", "locale": "a".repeat(600_000)});
    app.ask(VERIFICATION, "ann", long).await.problem(413, "payload_too_large");
    relay(&app, json!({"text": ""})).await.blames("content.subject");
    relay(&app, json!({"subject": "", "body": ""})).await.blames("content.body");
}

#[tokio::test]
async fn a_rule_that_is_wrong_stops_the_start() {
    let toml = "[[recognize]]\nlink = 'https://*.a.test'\nflow = 'reset'\n\n[[recognize]]\nttl = '31d'\nflwo = 'a'";
    let stage = Stage::with_templates(&[("counterfoil.toml", toml)]).await;
    let said = stage.launcher.run(&["serve"], &[]).await.failed();
    for fault in [
        "line 1: recognize needs `ttl`",
        "line 2: recognize.link must have no fragment or wildcard",
        "line 3: recognize.flow must be one of",
        "line 5: recognize needs `link` or `subject`",
        "line 6: recognize.ttl must be from",
        "line 7: recognize.flwo is not a key",
    ] {
        assert!(said.contains(fault), "{fault}: {said}");
    }
}
