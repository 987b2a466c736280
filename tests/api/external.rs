//! Another system's links and codes.

use crate::harness::call::Call;
use crate::harness::database::dump_holds;
use crate::harness::*;

const ANN: &str = "ann@acme.test";

fn theirs(secret: &str) -> String {
    format!("{LANDING}?token={secret}&next=%2Fa%20b#top")
}

fn reset(app: &App, secret: &str, verified: bool) -> Call {
    app.ask_address(RESET, ANN, json!({"external_link": theirs(secret), "verified": verified}))
}

async fn leads_to(app: &App, email: &Email) -> String {
    app.press(&email.token()).await.is(303).header("location").to_owned()
}

#[tokio::test]
async fn only_the_button_leads_to_the_link_and_the_first_press_is_recorded() {
    let app = App::start().await;
    let email = app.mailed(reset(&app, "their-secret", true)).await;
    let page = app.open(&format!("/confirm?token={}", email.token())).await;
    assert!(![page.page(200), &email.text, &email.html].concat().contains("their-secret"));
    assert_eq!(app.count_events("link_opened").await, 0);

    for _ in 0..2 {
        assert_eq!(leads_to(&app, &email).await, theirs("their-secret"));
    }
    assert_eq!(app.count_events("link_opened").await, 1);
    let timeline = app.address_timeline(ANN).await;
    time(&timeline["receipts"][0]["token"]["opened_at"]);
    assert!(prose(&timeline["receipts"][0]["story"]).contains("its link was opened"), "{timeline}");
    assert_eq!(app.get("/v1/stats").await.json(200)["flows"][0]["opened"], 1);

    assert_eq!(app.redeem(RESET, &email.token()).await.reason(), "wrong_flow");
    assert_eq!(app.inspect(RESET, &email.token()).await.reason(), "wrong_flow");
    app.db().pass("2 hours").await;
    app.press(&email.token()).await.page(400);
}

#[tokio::test]
async fn an_external_verification_verifies_none_of_our_users() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    let fields = json!({"external_link": theirs("a"), "external_code": "123456"});
    let email = app.mailed(app.ask_address(VERIFICATION, ANN, fields)).await;
    assert_eq!(email.code(), "123456");
    app.consume(&email.token()).await.is(400);
    app.consume_code(ANN, "123456").await.is(400);
    leads_to(&app, &email).await;
    assert_eq!(app.user("ann").await["state"], "unverified");
}

#[tokio::test]
async fn the_cooldown_holds_back_only_the_same_link() {
    let app = App::start().await;
    let first = app.mailed(reset(&app, "one", false)).await;
    assert_eq!(reset(&app, "one", false).decision().await, "suppressed_cooldown");
    let second = app.mailed(reset(&app, "two", false)).await;
    app.press(&first.token()).await.page(400);
    assert_eq!(leads_to(&app, &second).await, theirs("two"));
}

#[tokio::test]
async fn after_a_stranger_has_spent_the_limit_the_owners_newest_link_still_leaves() {
    let app = App::with(&[("PASSWORD_RESET_LIMIT", "2/1h")]).await;
    for secret in ["one", "two"] {
        app.delivery(app.mailed(reset(&app, secret, true)).await.receipt_id(), "sent").await;
    }
    assert_eq!(reset(&app, "unverified", false).decision().await, "suppressed_rate_limit");
    for secret in ["three", "four"] {
        assert_eq!(reset(&app, secret, true).decision().await, "queued");
    }
    let owners = reset(&app, "the-owners", true).await.json(201);
    assert_eq!(
        app.db().count("outbox WHERE due_at > now() + interval '30 s' AND state = 'pending'").await,
        1
    );

    app.db().pass("1 minute").await;
    let email = app.email(text(&owners["receipt_id"])).await;
    assert_eq!(leads_to(&app, &email).await, theirs("the-owners"));
    assert_eq!(app.db().count("outbox WHERE state = 'skipped'").await, 2);
    assert_eq!(app.smtp().received().len(), 3);
}

#[tokio::test]
async fn a_replacement_takes_the_unsent_emails_place_so_one_leaves_in_each_cooldown() {
    let app = Stage::new().await.start_as("api", &[("PASSWORD_RESET_LIMIT", "1/1h")]).await;
    let due = async || app.db().count("outbox WHERE state = 'pending' AND due_at <= now()").await;
    let send_what_is_due = async || {
        let sent = app.smtp().received().len();
        let mut sender = app.stage.serve("worker", &[]).await;
        until("the email", async || {
            app.db().count("outbox WHERE state = 'sent'").await > sent as i64
        })
        .await;
        sender.stop().await;
    };
    reset(&app, "first", true).await.is(201);
    for cooldown in 1..=2 {
        // Everyone else's mail is newer than the place that is kept.
        let other = app.queue(&format!("user-{cooldown}")).await;
        for _ in 0..4 {
            assert_eq!(reset(&app, &unique(), true).decision().await, "queued");
        }
        let ahead = format!(
            "outbox WHERE state = 'pending' AND due_at < (SELECT due_at FROM outbox WHERE receipt_id = '{other}')"
        );
        assert_eq!((app.db().count(&ahead).await, due().await), (1, 2));
        app.post(&format!("/v1/receipts/{other}/revoke"), json!({})).await.is(200);
        send_what_is_due().await;

        reset(&app, &unique(), true).await.is(201);
        reset(&app, &unique(), true).await.is(201);
        let early = "outbox WHERE state = 'pending' AND due_at > now() + interval '30 s'";
        assert_eq!((app.db().count(early).await, app.smtp().received().len()), (1, cooldown));
        app.db().pass("61 s").await;
    }
}

#[tokio::test]
async fn an_email_that_would_expire_before_its_turn_is_refused_and_replaces_nothing() {
    let app = App::with(&[("PASSWORD_RESET_LIMIT", "1/1h")]).await;
    let first = app.mailed(reset(&app, "one", true)).await;
    app.delivery(first.receipt_id(), "sent").await;
    let brief = json!({"external_link": theirs("two"), "verified": true, "ttl_seconds": 20});
    assert_eq!(app.ask_address(RESET, ANN, brief).decision().await, "suppressed_rate_limit");
    assert_eq!(leads_to(&app, &first).await, theirs("one"));
}

#[tokio::test]
async fn only_a_new_link_for_the_same_person_brand_and_kind_replaces_an_email() {
    let stage = Stage::with_templates(&[("counterfoil.toml", "[brands.globex]")]).await;
    let app = stage.start(&[("INVITATION_COOLDOWN", "0s"), ("INVITATION_LIMIT", "off")]).await;
    let invite = |fields| app.ask_address(INVITATION, ANN, fields);
    let first = app.mailed(invite(json!({"external_link": theirs("one")}))).await;
    for other in [
        json!({"external_link": theirs("one")}),
        json!({"external_code": "123456"}),
        json!({"external_link": theirs("two"), "brand": "globex"}),
        json!({"external_link": theirs("two"), "external_user_id": 7}),
        json!({"external_link": theirs("two"), "scope": "team:2"}),
    ] {
        app.mailed(invite(other.clone())).await;
        assert_eq!(app.token_state(first.receipt_id()).await, "live", "{other}");
    }
    app.mailed(invite(json!({"external_link": theirs("two")}))).await;
    assert_eq!(app.token_state(first.receipt_id()).await, "superseded");
}

#[tokio::test]
async fn one_brands_cooldown_and_limit_do_not_touch_anothers() {
    let stage = Stage::with_templates(&[("counterfoil.toml", "[brands.globex]")]).await;
    let app = stage.start(&[("INVITATION_LIMIT", "1/1h")]).await;
    for brand in ["globex", "default"] {
        let invite = |scope| app.invite(ANN, json!({"brand": brand, "scope": scope}));
        assert_eq!(invite("a").decision().await, "queued");
        assert_eq!(invite("a").decision().await, "suppressed_cooldown");
        assert_eq!(invite("b").decision().await, "suppressed_rate_limit");
    }
}

#[tokio::test]
async fn no_dump_log_or_answer_holds_the_link_or_the_code() {
    let mut app = App::with(&[("LOG_LEVEL", "trace")]).await;
    let fields = json!({"external_link": theirs("their-secret"), "external_code": "THEIR-CODE"});
    let email = app.mailed(app.ask_address(MAGIC, ANN, fields).idempotent("a")).await;
    assert!(email.text.contains("THEIR-CODE"));
    app.delivery(email.receipt_id(), "sent").await;
    leads_to(&app, &email).await;
    let export = app.post("/v1/addresses/export", json!({"email": ANN})).await;
    let seen = [
        app.db().dump().await,
        app.log(),
        app.address_timeline(ANN).await.to_string(),
        export.body,
    ];
    for secret in ["their-secret", "THEIR-CODE", &email.token()] {
        assert!(seen.iter().all(|place| !dump_holds(place, secret)), "{secret}");
    }

    // The cipher's key comes from the link's token, and that from TOKEN_KEYS and the nonce.
    assert_eq!(app.db().count("outbox WHERE nonce IS NOT NULL").await, 0);
    app.db()
        .change("UPDATE external_fingerprints SET expires_at = expires_at - interval '61 s'")
        .await;
    app.db().pass("15 minutes").await;
    app.restart(&[]).await;
    until("the keyed hashes to go", async || {
        app.db().count("external_fingerprints").await + app.db().count("idempotency_records").await
            == 0
    })
    .await;
}

#[tokio::test]
async fn a_link_must_be_allowed_while_a_code_or_a_notice_needs_none() {
    let app = App::start().await;
    let elsewhere = json!({"external_link": "https://evil.test/?token=their-secret"});
    let refusal = app.ask_address(RESET, ANN, elsewhere).await;
    assert!(!refusal.problem(400, "redirect_not_allowed").to_string().contains("their-secret"));
    assert_eq!(app.db().count("auth_email_attempts").await, 0);

    app.mailed(app.ask_address(STEP_UP, ANN, json!({"external_code": "ABCD"}))).await;
    app.mailed(app.ask_address("password_changed", ANN, json!({"external": true}))).await;
}
