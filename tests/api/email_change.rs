//! Moving to a new address.

use crate::harness::*;

#[tokio::test]
async fn the_address_changes_only_when_the_new_one_confirms() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let reset = app.send(RESET, "ann", PLAIN).await;
    let email = app.send(CHANGE, "ann", json!({"new_email": "New@acme.test"})).await;
    assert_eq!(email.recipients, ["New@acme.test"]);
    assert_eq!(app.receipt(email.receipt_id()).await["normalized_email"], "new@acme.test");
    let waiting = app.user("ann").await;
    assert!(
        waiting["email"] == "ann@acme.test" && waiting["pending_email"] == "New@acme.test",
        "{waiting}"
    );

    let verified_before = app.count_events("user_verified").await;
    for _ in 0..2 {
        app.press(&email.token()).await.page(200);
    }
    let moved = app.user("ann").await;
    assert!(moved["email"] == "New@acme.test" && moved["state"] == "verified", "{moved}");
    assert!(moved["pending_email"].is_null());
    assert_eq!(app.count_events("email_changed").await, 1);
    assert_eq!(app.count_events("user_verified").await, verified_before + 1);
    assert_eq!(app.token_state(reset.receipt_id()).await, "revoked");
    assert_eq!(app.newest_email(UNDO, "ann").await.recipients, ["ann@acme.test"]);

    app.update("ann", json!({"email": "third@acme.test"})).await;
    app.press(&email.token()).await.page(400);
}

#[tokio::test]
async fn an_address_that_was_never_verified_gets_no_undo_link_and_is_released() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    let token = app.send(CHANGE, "ann", json!({"new_email": "new@acme.test"})).await.token();
    let redeem = || app.redeem(CHANGE, &token).idempotent("key");
    let grant = redeem().await.json(200);
    assert_eq!(redeem().await.json(200), grant, "its own change does not end the replay");
    assert_eq!(app.user("ann").await["state"], "verified");
    assert_eq!(app.decisions("ann").await, ["queued"]);
    app.create("bob", json!({"email": "ann@acme.test"})).await;
}

#[tokio::test]
async fn an_address_taken_meanwhile_is_refused_and_the_link_stays_usable() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let token = app.send(CHANGE, "ann", json!({"new_email": "bob@acme.test"})).await.token();
    app.create("bob", PLAIN).await;
    assert_eq!(app.inspect(CHANGE, &token).await.reason(), "email_taken");
    assert_eq!(app.redeem(CHANGE, &token).await.reason(), "email_taken");
    assert_eq!(app.user("ann").await["email"], "ann@acme.test");
    app.delete("/v1/users/bob").await.is(204);
    app.redeem(CHANGE, &token).await.is(200);
}

#[tokio::test]
async fn of_users_racing_to_one_address_one_gets_it() {
    let app = App::start().await;
    let mut tokens = Vec::new();
    for user_id in ["a", "b", "c", "d", "e"] {
        app.create_verified(user_id).await;
        tokens
            .push(app.send(CHANGE, user_id, json!({"new_email": "prize@acme.test"})).await.token());
    }
    let answers = race(5, |n| app.redeem(CHANGE, &tokens[n])).await;
    assert_eq!(count_status(&answers, 200), 1);
    assert!(answers.iter().all(|answer| answer.status == 200 || answer.reason() == "email_taken"));
}

#[tokio::test]
async fn a_pending_address_lapses_with_its_link() {
    let app = App::start().await;
    app.create_verified("ann").await;
    app.send(CHANGE, "ann", json!({"new_email": "new@acme.test"})).await;
    app.db().pass("61 minutes").await;
    assert!(app.user("ann").await["pending_email"].is_null());
}
