//! Asking for an email: the receipt, and which rule decides.

use crate::harness::*;

#[tokio::test]
async fn a_request_creates_the_user_and_answers_with_the_stored_receipt() {
    let app = App::start().await;
    let receipt = app.ask(VERIFICATION, "ann", json!({"email": "Ann@acme.test"})).await.json(201);
    let receipt_id = text(&receipt["receipt_id"]);
    receipt_id.parse::<uuid::Uuid>().unwrap();
    let expected = json!({"user_id": "ann", "flow": VERIFICATION, "email": "Ann@acme.test",
        "normalized_email": "ann@acme.test", "attempt_number": 1, "decision": "queued"});
    assert_eq!(merged(receipt.clone(), expected), receipt);
    assert!(receipt["supersedes_receipt_id"].is_null() && receipt["retry_after_seconds"].is_null());
    assert!(!receipt["policy_snapshot"].as_object().unwrap().is_empty());
    assert!(jiff::Timestamp::now().duration_since(time(&receipt["created_at"])).as_mins() < 1);

    let stored = app.receipt(receipt_id).await;
    assert_eq!(merged(stored.clone(), receipt.clone()), stored);
    assert_eq!(stored["token"]["state"], "live");
    assert!(stored["token"]["ended_at"].is_null());
    assert_eq!(app.user("ann").await["state"], "unverified");
}

#[tokio::test]
async fn the_user_is_found_by_id_or_address_and_both_must_agree() {
    let app = App::start().await;
    let by_address =
        || app.post(AUTH_EMAILS, json!({"flow": VERIFICATION, "email": "ANN@acme.test"}));
    app.ask(VERIFICATION, "ann", PLAIN).await.problem(404, "not_found");
    by_address().await.problem(404, "not_found");
    app.create("ann", PLAIN).await;
    app.ask(VERIFICATION, "ann", json!({"email": "bob@acme.test"}))
        .await
        .problem(409, "email_mismatch");
    let receipt = by_address().await.json(201);
    assert_eq!(receipt["user_id"], "ann");
    assert_eq!(receipt["attempt_number"], 1);
}

#[tokio::test]
async fn a_bad_option_is_named_and_writes_no_receipt() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    for (field, value) in [
        ("method", json!("sms")),
        ("client_ip", json!("localhost")),
        ("redirect_url", Value::Null),
        ("variables", json!({"name": ["a list"]})),
    ] {
        app.ask(RESET, "ann", json!({field: value})).await.blames(field);
    }

    app.ask(CHANGE, "ann", json!({"new_email": "ANN@acme.test"})).await.blames("new_email");
    assert!(app.receipts("ann").await.is_empty());
}

#[tokio::test]
async fn the_first_rule_that_applies_decides_and_only_queued_sends() {
    let mut app = App::with(&[("EMAIL_VERIFICATION_LIMIT", "1/1h")]).await;
    app.bounce("ann").await;
    app.create("bob", PLAIN).await;
    let mut decided = vec![app.decision(VERIFICATION, "ann", PLAIN).await];
    app.restart(&[("BLOCKED_DOMAINS", "acme.test")]).await;
    decided.push(app.decision(VERIFICATION, "ann", PLAIN).await);
    decided.push(app.decision(CHANGE, "bob", json!({"new_email": "ann@acme.test"})).await);
    app.update("ann", json!({"verified": true})).await;
    decided.push(app.decision(VERIFICATION, "ann", PLAIN).await);
    app.update("ann", json!({"suspended": true})).await;
    decided.push(app.decision(VERIFICATION, "ann", PLAIN).await);
    let rules = ["undeliverable", "address_policy", "email_taken", "already_verified", "suspended"];
    assert_eq!(decided, rules.map(|rule| format!("suppressed_{rule}")));

    for receipt in &app.receipts("ann").await[1..] {
        assert!(receipt["token"].is_null() && receipt["delivery"].is_null(), "{receipt}");
    }
    assert_eq!(app.db().count("outbox").await, 1);
    assert_eq!(app.count_events("verification_requested").await, 6);
}

#[tokio::test]
async fn the_cooldown_says_how_long_to_wait_and_then_ends() {
    let app = App::start().await;
    let first = app.sign_up("ann").await;
    let cooling = app.ask(VERIFICATION, "ann", PLAIN).await.json(201);
    assert_eq!(cooling["decision"], "suppressed_cooldown");
    assert!((30..=60).contains(&cooling["retry_after_seconds"].as_i64().unwrap()));
    assert_eq!(app.token_state(first.receipt_id()).await, "live");

    app.db().pass("61 seconds").await;
    let third = app.ask(VERIFICATION, "ann", PLAIN).await.json(201);
    assert_eq!(third["decision"], "queued");
    assert_eq!(third["attempt_number"], 3);
    assert_eq!(third["supersedes_receipt_id"], first.receipt_id());
    let superseded = app.receipt(first.receipt_id()).await;
    assert_eq!(superseded["decision"], "queued");
    assert_eq!(superseded["token"]["state"], "superseded");
    assert!(superseded["token"]["ended_at"].is_string());
    assert_eq!(app.receipts("ann").await.len(), 3, "superseding writes no receipt of its own");
}

#[tokio::test]
async fn five_emails_an_hour_is_the_limit_even_across_addresses() {
    let app = App::with(NO_COOLDOWN).await;
    app.sign_up("ann").await;
    for _ in 0..4 {
        app.send(VERIFICATION, "ann", PLAIN).await;
    }
    let limited = app.ask(VERIFICATION, "ann", PLAIN).await.json(201);
    assert_eq!(limited["decision"], "suppressed_rate_limit");
    assert!((3500..=3600).contains(&limited["retry_after_seconds"].as_i64().unwrap()));
    app.update("ann", json!({"email": "other@acme.test"})).await;
    assert_eq!(app.decision(VERIFICATION, "ann", PLAIN).await, "suppressed_rate_limit");
    app.db().pass("61 minutes").await;
    assert_eq!(app.decision(VERIFICATION, "ann", PLAIN).await, "queued");
}

#[tokio::test]
async fn of_32_concurrent_requests_one_is_queued_and_each_is_numbered() {
    let app = App::start().await;
    let answers =
        race(32, |_| app.ask(VERIFICATION, "ann", json!({"email": "ann@acme.test"}))).await;
    let mut receipts: Vec<_> = answers.iter().map(|answer| answer.json(201)).collect();
    receipts.sort_by_key(|receipt| receipt["attempt_number"].as_u64());
    for (index, receipt) in receipts.iter().enumerate() {
        assert_eq!(receipt["attempt_number"], index + 1);
        assert_eq!(receipt["decision"], if index == 0 { "queued" } else { "suppressed_cooldown" });
    }
    app.settle("ann").await;
    assert_eq!(app.smtp().received().len(), 1);
}

#[tokio::test]
async fn without_a_cooldown_concurrent_requests_form_one_chain() {
    let app =
        App::with(&[("EMAIL_VERIFICATION_COOLDOWN", "0s"), ("EMAIL_VERIFICATION_LIMIT", "off")])
            .await;
    app.create("ann", PLAIN).await;
    race(16, |_| app.ask(VERIFICATION, "ann", PLAIN)).await;
    let receipts = app.receipts("ann").await;
    assert_eq!(receipts.len(), 16);
    for pair in receipts.windows(2) {
        assert_eq!(pair[1]["supersedes_receipt_id"], pair[0]["receipt_id"]);
        assert_eq!(pair[0]["token"]["state"], "superseded");
    }
}

#[tokio::test]
async fn the_database_itself_refuses_to_change_a_receipt() {
    let app = App::start().await;
    app.queue("ann").await;
    for statement in [
        "UPDATE auth_email_attempts SET decision = 'suppressed_cooldown'",
        "DELETE FROM auth_email_attempts",
        "DELETE FROM users",
        "TRUNCATE auth_email_attempts CASCADE",
    ] {
        app.settle("ann").await;
        let error = app.db().client().await.batch_execute(statement).await.unwrap_err();
        assert!(error.as_db_error().unwrap().message().contains("immutable"), "{error:?}");
    }
    assert_eq!(app.decisions("ann").await, ["queued"]);
}
