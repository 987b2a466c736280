//! What must never be stored or logged, and what must be.

use crate::harness::database::dump_holds;
use crate::harness::*;

/// Whether six digits stand alone, and not as a fraction of a second or inside a hash.
fn shows_code(haystack: &str, code: &str) -> bool {
    haystack.split(|it: char| !it.is_ascii_alphanumeric() && it != '.').any(|word| word == code)
}

/// Takes every flow through success and failure, and leaves some emails live.
async fn busy_day(app: &App) {
    let both = json!({"method": "both"});
    app.ask(VERIFICATION, "ann", json!({"email": "ann@acme.test", "method": "both"}))
        .idempotent("a")
        .await
        .is(201);
    let email = app.newest_email(VERIFICATION, "ann").await;
    app.open(&format!("/confirm?token={}", email.token())).await.is(200);
    app.open(&format!("/mistyped/{0}?token={0}", email.token())).await.is(404);
    app.consume_code("ann@acme.test", email.code()).idempotent("b").await.is(200);
    app.consume(&email.token()).idempotent("c").await.is(200);
    app.press(&email.token()).await.is(200);
    app.resend("ann@acme.test").idempotent("d").await.is(202);
    app.resend("stranger@acme.test").idempotent("e").await.is(202);
    app.consume_code("stranger@acme.test", email.code()).await.is(400);

    let magic = app.send(MAGIC, "ann", json!({"binding": BINDING, "method": "both"})).await;
    app.press(&magic.token()).await.is(303);
    app.redeem(RESET, &magic.token()).idempotent("f").await.is(400);
    app.redeem_bound(MAGIC, &magic.token(), BINDING).idempotent("g").await.is(200);
    let change = app.send(CHANGE, "ann", json!({"new_email": "new@acme.test"})).await;
    app.press(&change.token()).await.is(200);
    app.newest_email(UNDO, "ann").await;
    app.send(RESET, "ann", both).await;

    app.bounce("bob").await;
    app.put("/v1/users/bob", json!({"email": "new@acme.test"})).await.is(409);
    app.get("/v1/users/ann@acme.test").await.is(400);
    app.search("ann@acme.test").await;
    app.settle("ann").await;
}

#[tokio::test]
async fn no_credential_is_stored_or_logged_and_no_address_logged() {
    let mut app = App::with(&[("LOG_LEVEL", "trace"), ("IP_LIMIT", "100/1h")]).await;
    busy_day(&app).await;
    let events = Value::from(app.events("").await).to_string();
    let metrics = app.get("/metrics").await.body;
    let timeline = Value::from(app.receipts("ann").await).to_string();
    app.server.stop().await;
    let (dump, log) = (app.db().dump().await, app.log());
    assert!(dump_holds(&dump, "ann@acme.test") && log.contains("/v1/auth-emails"));

    let emails = app.smtp().received();
    assert_eq!(emails.len(), 5);
    for (place, content) in
        [("dump", &dump), ("log", &log), ("events", &events), ("timeline", &timeline)]
    {
        for email in &emails {
            assert!(!dump_holds(content, &email.token()[12..]), "a token is in the {place}");
            assert!(
                !email.find_code().is_some_and(|code| shows_code(content, code)),
                "a code is in the {place}"
            );
        }
        for secret in [BINDING, API_KEY, TOKEN_KEY, app.db().url().password().unwrap(), "stranger@"]
        {
            assert!(!dump_holds(content, secret), "{secret} is in the {place}");
        }
    }
    for content in [&log, &events, &metrics] {
        assert!(!content.contains("@acme.test") && !content.contains("%40acme"), "{content}");
    }
}

#[tokio::test]
async fn each_request_logs_one_json_line_that_names_the_user_only_for_a_key() {
    let mut app = App::start().await;
    let asked = app.ask(VERIFICATION, "user-17", json!({"email": "ann@acme.test"})).await;
    let email = app.newest_email(VERIFICATION, "user-17").await;
    let consumed = app.consume(&email.token()).await;
    app.server.stop().await;

    let lines = app.log_lines();
    assert_eq!(lines.len(), app.log().lines().count(), "a line is not JSON");
    for (answer, route, user_id) in
        [(asked, AUTH_EMAILS, json!("user-17")), (consumed, CONSUME, Value::Null)]
    {
        let requests = lines.iter().filter(|line| line["message"] == "request");
        let own: Vec<_> =
            requests.filter(|line| line["request_id"] == answer.request_id()).collect();
        let [line] = own[..] else { panic!("{own:?}") };
        assert!(text(&line["route"]).contains(route) && line["latency_ms"].is_number(), "{line}");
        assert!(line["receipt_id"] == email.receipt_id() && line["outcome"].is_string(), "{line}");
        assert_eq!(line["user_id"], user_id);
    }
}
