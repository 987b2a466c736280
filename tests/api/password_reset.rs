//! Redeeming and inspecting a reset link.

use crate::harness::*;

#[tokio::test]
async fn the_button_hands_the_token_on_and_redeem_grants_once() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let email = app.send(RESET, "ann", PLAIN).await;
    let token = email.token();
    for _ in 0..2 {
        assert_eq!(
            app.press(&token).await.is(303).header("location"),
            format!("{LANDING}?token={token}")
        );
    }
    let grant = json!({"user_id": "ann", "email": "ann@acme.test", "flow": RESET,
        "receipt_id": email.receipt_id(), "newly_verified": false, "redirect_url": LANDING});
    assert_eq!(app.inspect(RESET, &token).await.json(200), grant);
    assert_eq!(app.count_events("verification_consumed").await, 0);
    assert_eq!(app.redeem(RESET, &token).await.json(200), grant);

    for answer in [app.redeem(RESET, &token).await, app.inspect(RESET, &token).await] {
        let problem = answer.problem(400, "invalid_token");
        assert_eq!(problem["reason"], "used");
        assert_eq!(problem["user_id"], "ann");
        assert_eq!(problem["receipt_id"], email.receipt_id());
        assert_eq!(app.rejection(answer.request_id()).await, "used");
    }
    app.press(&token).await.page(400);
}

#[tokio::test]
async fn of_32_concurrent_redeems_exactly_one_is_granted() {
    let app = App::start().await;
    let token = app.send(RESET, "ann", json!({"email": "ann@acme.test"})).await.token();
    let answers = race(32, |_| app.redeem(RESET, &token)).await;
    assert_eq!(count_status(&answers, 200), 1);
    assert!(answers.iter().all(|answer| answer.status == 200 || answer.reason() == "used"));
    assert_eq!(app.count_events("verification_consumed").await, 1);
}

#[tokio::test]
async fn with_one_key_all_32_redeems_get_the_grant_for_a_minute() {
    let app = App::start().await;
    let token = app.send(RESET, "ann", json!({"email": "ann@acme.test"})).await.token();
    let redeem = || app.redeem(RESET, &token).idempotent("key");
    let answers = race(32, |_| redeem()).await;
    assert!(answers.iter().all(|answer| answer.json(200) == answers[0].json(200)));
    assert_eq!(answers.iter().filter(|answer| answer.replayed()).count(), 31);
    assert_eq!(app.count_events("verification_consumed").await, 1);
    assert_eq!(app.redeem(RESET, &token).idempotent("another").await.reason(), "used");
    app.db().pass("61 seconds").await;
    assert_eq!(redeem().await.reason(), "used");
}

#[tokio::test]
async fn refusals_have_their_reasons_and_name_only_a_real_token() {
    let app = App::with(NO_COOLDOWN).await;
    app.create_verified("ann").await;
    let superseded = app.send(RESET, "ann", PLAIN).await.token();
    let expired = app.send(RESET, "ann", PLAIN).await;
    app.db().pass("61 minutes").await;
    assert_eq!(app.token_state(expired.receipt_id()).await, "expired");
    for (token, reason) in [(superseded, "superseded"), (expired.token(), "expired")] {
        assert_eq!(app.inspect(RESET, &token).await.reason(), reason);
        assert_eq!(app.redeem(RESET, &token).await.reason(), reason);
        app.press(&token).await.page(400);
    }
    for token in [forged(&expired.token()), "?".into(), "a".repeat(129)] {
        let problem = app.redeem(RESET, &token).await.problem(400, "invalid_token");
        assert_eq!(problem["reason"], "unknown");
        assert!(problem["user_id"].is_null() && problem["receipt_id"].is_null());
    }
    app.update("ann", json!({"suspended": true})).await;
    assert_eq!(app.redeem(RESET, &expired.token()).await.reason(), "user_suspended");
}
