//! The timeline, search, stats and metrics.

use crate::harness::*;

#[tokio::test]
async fn the_timeline_pages_from_the_newest_receipt_with_its_events() {
    let app = App::with(NO_COOLDOWN).await;
    let first = app.sign_up("ann").await;
    app.send(RESET, "ann", PLAIN).await;
    app.send(MAGIC, "ann", PLAIN).await;
    app.settle("ann").await;
    app.consume(&first.token()).await.is(200);
    // Its two receipts are written at one instant, which a cursor must still tell apart.
    app.revoke("ann", json!({})).await.is(200);

    let whole = app.get("/v1/users/ann/timeline").await.json(200);
    assert_eq!(whole["user"], app.user("ann").await);
    assert_eq!(column(&whole["receipts"], "flow")[2..], [MAGIC, RESET, VERIFICATION]);
    let oldest = &whole["receipts"][4];
    assert_eq!(&merged(oldest.clone(), app.receipt(first.receipt_id()).await), oldest);
    assert_eq!(
        column(&oldest["events"], "type")[..3],
        ["verification_requested", "delivery_sent", "verification_consumed"]
    );

    let mut after = String::new();
    for index in 0..5 {
        let page = app.get(&format!("/v1/users/ann/timeline?limit=1{after}")).await.json(200);
        assert_eq!(
            column(&page["receipts"], "receipt_id"),
            [whole["receipts"][index]["receipt_id"].clone()]
        );
        assert_eq!(page["next_cursor"].is_null(), index == 4);
        after = format!("&after={}", page["next_cursor"].as_str().unwrap_or_default());
    }
}

#[tokio::test]
async fn search_finds_a_user_by_any_id_or_any_address_of_theirs() {
    let app = App::start().await;
    app.create("ann", json!({"email": "never-mailed@acme.test"})).await;
    app.update("ann", json!({"email": "mailed@acme.test"})).await;
    let email = app.send(VERIFICATION, "ann", PLAIN).await;
    app.update("ann", json!({"email": "present@acme.test"})).await;
    let asked = app.ask(CHANGE, "ann", json!({"new_email": "wanted@acme.test"})).await;
    let refused = app.press(&email.token()).await;
    for query in [
        "ann",
        email.receipt_id(),
        asked.request_id(),
        &format!(" {} ", refused.request_id().to_uppercase()),
        "never-mailed@acme.test",
        "mailed@acme.test",
        " Present@ACME.test",
        "wanted@acme.test",
    ] {
        assert_eq!(app.search(query).await, json!(["ann"]), "{query}");
    }
    for query in ["bob", "%", "mailed+tag@acme.test", &uuid::Uuid::new_v4().to_string()] {
        assert_eq!(app.search(query).await, json!([]), "{query}");
    }
    app.create("bob", json!({"email": "mailed@acme.test"})).await;
    let both = app.search("mailed@acme.test").await;
    assert!(both == json!(["ann", "bob"]) || both == json!(["bob", "ann"]), "{both}");
}

/// One email used twice, one expired, one in cooldown and one bounced.
async fn mixed_traffic(app: &App) {
    let expired = app.sign_up("late").await.token();
    app.settle("late").await;
    app.db().pass("25 hours").await;
    app.consume(&expired).await.is(400);
    let token = app.sign_up("ann").await.token();
    app.resend("ann@acme.test").await.is(202);
    app.settle("ann").await;
    race(2, |_| app.consume(&token)).await;
    app.bounce("bob").await;
}

#[tokio::test]
async fn stats_count_by_hour_and_show_the_backlog() {
    let mut app = App::start().await;
    mixed_traffic(&app).await;
    let stats = app.get("/v1/stats").await.json(200);
    let sum = |list: Vec<Value>| list.iter().filter_map(Value::as_u64).sum::<u64>();
    for (group, name, count) in [
        ("decisions", "queued", 3),
        ("decisions", "suppressed_cooldown", 1),
        ("deliveries", "sent", 2),
        ("deliveries", "bounced", 1),
        ("uses", "consumed", 1),
        ("uses", "replayed", 1),
        ("uses", "rejected", 1),
        ("rejections", "expired", 1),
    ] {
        assert_eq!(
            sum(column(&column(&stats["hours"], group).into(), name)),
            count,
            "{group}.{name} in {stats}"
        );
    }
    assert_eq!(time(&stats["hours"][0]["hour"]).as_second() % 3600, 0);
    assert_eq!(sum(column(&stats["time_to_send"], "count")), 2);
    assert!(time(&stats["last_refusal"]["at"]) > time(&stats["last_acceptance_at"]));
    assert_eq!(stats["oldest_due_seconds"].as_f64(), Some(0.0));
    app.get("/v1/stats?hours=2161").await.blames("hours");

    app.server.stop().await;
    app.server = app.stage.serve("api", &[]).await;
    app.queue("cat").await;
    app.db().pass("10 minutes").await;
    let stats = app.get("/v1/stats").await.json(200);
    assert_eq!(stats["waiting"], 1);
    assert!((600.0..700.0).contains(&stats["oldest_due_seconds"].as_f64().unwrap()));
    assert!(app.metric("oldest_due_seconds").await >= 600.0);
}

#[tokio::test]
async fn metrics_count_what_happened() {
    let app = App::with(&[("ACCOUNT_LIMIT", "1/1h")]).await;
    mixed_traffic(&app).await;
    app.resend("ann@acme.test").await.is(429);
    app.put("/v1/users/bob", json!({"email": "ann@acme.test"})).await.is(409);
    until("the bounce to be counted", async || app.metric("delivery_bounced").await == 1.0).await;
    for name in [
        "consumed",
        "replayed",
        "rejected",
        "expired",
        "rate_limited",
        "conflicts",
        "decision_suppressed_cooldown",
    ] {
        assert_eq!(app.metric(name).await, 1.0, "{name}");
    }
    assert_eq!(app.metric("delivery_sent").await, 2.0);
    assert_eq!(app.metric("server_errors").await, 0.0);
}
