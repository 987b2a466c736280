//! A retry with the same `Idempotency-Key` gets the first answer.

use crate::harness::call::Call;
use crate::harness::database::dump_holds;
use crate::harness::*;

fn sign_up(app: &App) -> Call {
    app.ask(VERIFICATION, "ann", json!({"email": "ann@acme.test"}))
}

#[tokio::test]
async fn of_32_concurrent_requests_with_one_key_all_get_one_receipt() {
    let app = App::with(NO_COOLDOWN).await;
    let answers = race(32, |_| sign_up(&app).idempotent("key")).await;
    assert!(answers.iter().all(|answer| answer.json(201) == answers[0].json(201)));
    assert_eq!(answers.iter().filter(|answer| answer.replayed()).count(), 31);
    assert_eq!(app.decisions("ann").await, ["queued"]);
    app.settle("ann").await;
    assert_eq!(app.smtp().received().len(), 1);
}

#[tokio::test]
async fn the_same_request_is_judged_by_its_parsed_body_without_client_ip() {
    let app = App::start().await;
    let first =
        app.ask(VERIFICATION, "7", json!({"email": "Ann@gamil.com", "client_ip": "192.0.2.1"}));
    let first = first.idempotent("key").await.json(201);
    app.update("7", json!({"email": "since-changed@acme.test"})).await;

    let respelt = r#"{ "client_ip": "192.0.2.2", "locale": null, "user_id": "7",
        "email": "\u0041nn@gamil.com", "flow": "email_verification" }"#;
    let retry = app.request(reqwest::Method::POST, AUTH_EMAILS).body("application/json", respelt);
    let retry = retry.bearer(API_KEY).idempotent("\"key\"").await;
    assert_eq!(retry.json(201), first);
    assert!(retry.replayed());
}

#[tokio::test]
async fn another_request_under_the_key_is_a_conflict_and_changes_nothing() {
    let app = App::start().await;
    sign_up(&app).idempotent("key").await.is(201);
    let other = app.ask(VERIFICATION, "bob", json!({"email": "bob@acme.test"}));
    other.idempotent("key").await.problem(409, "idempotency_conflict");
    app.get("/v1/users/bob").await.is(404);

    let bob = app.sign_up("bob").await;
    app.revoke("ann", json!({})).idempotent("revoking").await.is(200);
    app.revoke("bob", json!({})).idempotent("revoking").await.problem(409, "idempotency_conflict");
    assert_eq!(app.token_state(bob.receipt_id()).await, "live");
}

#[tokio::test]
async fn one_key_serves_each_route_apart_and_every_change_is_replayed() {
    let app = App::with(NO_COOLDOWN).await;
    let token = app.sign_up("cat").await.token();
    let reset = app.send(RESET, "cat", PLAIN).await.token();
    let batch = json!({"users": [{"user_id": "dan", "email": "dan@acme.test"}]});
    let calls: [&dyn Fn() -> Call; 6] = [
        &|| sign_up(&app),
        &|| app.resend("ann@acme.test"),
        &|| app.consume(&token),
        &|| app.redeem(RESET, &reset),
        &|| app.revoke("ann", json!({})),
        &|| app.post("/v1/users/batch", batch.clone()),
    ];
    for call in calls {
        let first = call().idempotent("key").await;
        assert!(first.status < 300 && !first.replayed(), "{first:?}");
        let second = call().idempotent("key").await;
        assert!(second.replayed(), "{second:?}");
        assert_eq!(second.json(first.status), first.json(first.status));
    }
    assert_eq!(app.decisions("ann").await, ["queued", "queued", "invalidated"]);
}

#[tokio::test]
async fn replays_do_not_tell_a_known_address_from_an_unknown_one() {
    let app = App::with(&[("ACCOUNT_LIMIT", "2/1h")]).await;
    app.create("ann", PLAIN).await;
    for email in ["ann@acme.test", "nobody@acme.test"] {
        let key = email.replace('@', "-");
        for round in 0..4 {
            assert_eq!(app.resend(email).idempotent(&key).await.is(202).replayed(), round > 0);
            assert_eq!(
                app.consume_code(email, "000000").idempotent(&key).await.is(400).replayed(),
                round > 0
            );
        }
        app.resend("other@acme.test").idempotent(&key).await.problem(409, "idempotency_conflict");
        app.resend(email).await.is(202);
        app.resend(email).await.is(429);
        app.resend(email).idempotent(&key).await.is(202);
    }
}

#[tokio::test]
async fn a_refusal_is_replayed_with_its_first_correlation_id_and_costs_no_try() {
    let app = App::start().await;
    let email = app.send(RESET, "ann", json!({"email": "ann@acme.test", "method": "code"})).await;
    let guess = || app.redeem_code(RESET, "ann", &email.wrong_code(0)).idempotent("key");
    let first = guess().await.problem(400, "invalid_token");
    for _ in 0..6 {
        let again = guess().await;
        assert_eq!(again.problem(400, "invalid_token"), first);
        assert_ne!(first["correlation_id"], again.request_id());
    }
    app.redeem_code(RESET, "ann", email.code()).await.is(200);
}

#[tokio::test]
async fn other_errors_are_not_recorded_and_a_replay_needs_the_api_key() {
    let app = App::start().await;
    let ask = || app.ask(VERIFICATION, "ann", PLAIN).idempotent("key");
    ask().await.is(404);
    app.create("ann", PLAIN).await;
    assert!(!ask().await.is(201).replayed());
    let anonymous = app.public(AUTH_EMAILS, json!({"flow": VERIFICATION, "user_id": "ann"}));
    anonymous.idempotent("key").await.problem(401, "unauthorized");
}

#[tokio::test]
async fn a_malformed_key_is_refused() {
    let app = App::start().await;
    for key in ["", "\"\"", "two words", "clé", &"k".repeat(256)] {
        sign_up(&app).idempotent(key).await.blames("Idempotency-Key");
    }
    sign_up(&app).idempotent(&"k".repeat(255)).await.is(201);
}

#[tokio::test]
async fn a_record_lives_for_the_shorter_of_its_own_and_the_flows_lifetime() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    let replayed =
        async |flow| app.ask(flow, "ann", PLAIN).idempotent(flow).await.is(201).replayed();
    assert!(!replayed(VERIFICATION).await && !replayed(MAGIC).await);
    app.db().pass("16 minutes").await;
    assert!(replayed(VERIFICATION).await && !replayed(MAGIC).await);
    app.db().pass("45 minutes").await;
    assert!(!replayed(VERIFICATION).await);
}

#[tokio::test]
async fn a_record_holds_no_address_so_its_replay_ends_with_the_receipt() {
    let app = App::start().await;
    sign_up(&app).idempotent("key").await.is(201);
    app.delete("/v1/users/ann").await.is(204);
    assert!(!dump_holds(&app.db().dump().await, "ann@acme.test"));
    sign_up(&app).idempotent("key").await.problem(404, "not_found");
    app.get("/v1/users/ann").await.is(404);
}
