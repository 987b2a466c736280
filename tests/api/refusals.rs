//! The trace of a request that got an error and no receipt.

use crate::harness::database::dump_holds;
use crate::harness::*;

async fn found(app: &App, query: &str) -> Value {
    app.post("/v1/search", json!({"query": query})).await.json(200)
}

#[tokio::test]
async fn each_kind_of_refusal_is_in_the_timeline_the_feed_and_the_counts() {
    let app = App::with(&[("IP_LIMIT", "1/1h")]).await;
    app.create_verified("ann").await;
    let from_a_client = || app.ask(MAGIC, "ann", json!({"client_ip": "203.0.113.7"}));
    from_a_client().idempotent("a").await.is(201);
    let refused = [
        app.ask(RESET, "ann", json!({"colour": "red"})).await,
        app.ask_address(RESET, "ANN@acme.test", json!({"link_url": "https://evil.test"})).await,
        app.ask(RESET, "ann", json!({"email": "other@acme.test"})).await,
        app.ask(RESET, "ann", PLAIN).idempotent("a").await,
        from_a_client().await,
    ];
    let codes = [
        "invalid_request",
        "redirect_not_allowed",
        "email_mismatch",
        "idempotency_conflict",
        "rate_limited",
    ];
    let timeline = app.timeline("ann").await;
    let oldest_first = timeline["refusals"].as_array().unwrap().iter().rev();
    for ((trace, answer), code) in oldest_first.zip(&refused).zip(codes) {
        let problem = answer.problem(answer.status, code);
        for field in ["code", "detail", "correlation_id"] {
            assert_eq!(trace[field], problem[field]);
        }
        assert_eq!(found(&app, answer.request_id()).await["user_ids"], json!(["ann"]));
    }
    assert!(prose(&timeline["summary"]).contains("5 requests were refused"), "{timeline}");
    assert_eq!(column(&app.events("type=request_refused").await.into(), "reason"), codes);
    assert_eq!(app.metric("request_refused").await, 5.0);
    let hours = app.get("/v1/stats").await.json(200)["hours"].take();
    let limited =
        column(&hours, "refusals").into_iter().filter_map(|it| it["rate_limited"].as_u64());
    assert_eq!(limited.sum::<u64>(), 1);
}

#[tokio::test]
async fn someone_who_has_no_receipt_is_found_and_erased_and_is_stored_only_as_a_hash() {
    let app = App::start().await;
    let unknown = app.ask_address(RESET, "Ghost@acme.test", json!({"redirect_url": LANDING})).await;
    unknown.problem(404, "not_found");
    let external = json!({"external_link": "https://evil.test", "external_user_id": "lib-77"});
    app.ask_address(RESET, "ghost@acme.test", external).await.is(400);
    app.ask("no_such_flow", "nobody", PLAIN).await.is(400);
    app.invite("ghost at acme", PLAIN).await.problem(400, "invalid_email");

    for (query, count) in [
        ("ghost@acme.test", 2),
        (unknown.request_id(), 1),
        ("lib-77", 1),
        ("nobody", 1),
        ("ghost at acme", 1),
    ] {
        assert_eq!(column(&found(&app, query).await["refusals"], "code").len(), count, "{query}");
    }
    let said = app.cli(&["explain", "ghost@acme.test"]).await.succeeded();
    assert!(said.contains("redirect_not_allowed") && !said.contains("No email has been"), "{said}");
    let dump = app.db().dump().await;
    assert!(!dump_holds(&dump, "ghost") && !dump_holds(&dump, "lib-77"));

    app.post("/v1/addresses/erase", json!({"email": "ghost@acme.test"})).await.is(204);
    app.delete("/v1/users/nobody").await.is(204);
    assert_eq!(app.db().count("refusals").await, 1);
}

#[tokio::test]
async fn a_code_that_matches_no_email_is_listed() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let email = app.send(STEP_UP, "ann", json!({"scope": "a"})).await;
    let body = json!({"flow": STEP_UP, "user_id": "ann", "scope": "b", "code": email.code()});
    assert_eq!(app.post(REDEEM, body).await.reason(), "unknown");
    assert_eq!(column(&app.timeline("ann").await["refusals"], "code"), ["invalid_token"]);
}

#[tokio::test]
async fn a_flood_writes_few_rows_and_hides_nobody_else() {
    let app = App::start().await;
    race(60, |_| app.ask(RESET, "flooded", PLAIN)).await;
    app.ask(RESET, "other", PLAIN).await.is(404);
    assert_eq!((app.db().count("refusals").await, app.db().count("events").await), (21, 21));
    assert_eq!(app.metric("request_refused").await, 61.0);
}

#[tokio::test]
async fn a_request_without_a_key_or_a_person_leaves_none() {
    let app = App::start().await;
    app.public(AUTH_EMAILS, json!({"flow": RESET, "user_id": "ann"})).await.is(401);
    app.post(AUTH_EMAILS, json!({"flow": RESET})).await.is(400);
    assert_eq!(app.db().count("refusals").await, 0);
}
