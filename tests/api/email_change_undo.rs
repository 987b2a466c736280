//! The owner's defence against a thief who changes the address.

use crate::harness::*;

/// Moves the verified user `ann`, and returns the undo email.
async fn move_to(app: &App, new_email: &str) -> Email {
    let change = app.send(CHANGE, "ann", json!({"new_email": new_email})).await;
    app.redeem(CHANGE, &change.token()).await.is(200);
    app.newest_email(UNDO, "ann").await
}

async fn stolen_account() -> (App, Email) {
    let app = App::start().await;
    app.create_verified("ann").await;
    let undo = move_to(&app, "thief@evil.test").await;
    (app, undo)
}

#[tokio::test]
async fn undo_asks_for_the_old_address_and_restores_it() {
    let (app, undo) = stolen_account().await;
    let token = undo.token();
    assert!(
        app.open(&format!("/confirm?token={token}")).await.page(200).contains("name=\"email\"")
    );
    app.press(&token).await.page(400);
    for _ in 0..2 {
        app.submit("/confirm", &[("token", &token), ("email", "ann@acme.test")]).await.page(200);
    }
    let user = app.user("ann").await;
    assert!(user["email"] == "ann@acme.test" && user["state"] == "verified", "{user}");
    assert_eq!(app.count_events("email_change_undone").await, 1);
    app.settle("ann").await;
    assert_eq!(app.smtp().received().len(), 2, "the thief gets no undo link in turn");
    app.create("other", json!({"email": "thief@evil.test"})).await;
}

#[tokio::test]
async fn the_thiefs_own_undo_does_not_end_the_owners() {
    let (app, owners) = stolen_account().await;
    let thiefs = move_to(&app, "second@evil.test").await;
    app.redeem(UNDO, &thiefs.token()).await.is(200);
    app.put("/v1/users/other", json!({"email": "ann@acme.test"})).await.problem(409, "email_taken");
    app.redeem(UNDO, &owners.token()).await.is(200);
    assert_eq!(app.user("ann").await["email"], "ann@acme.test");
}

#[tokio::test]
async fn the_old_address_is_held_until_the_undo_link_expires() {
    let (app, undo) = stolen_account().await;
    let claim = || app.put("/v1/users/other", json!({"email": "ann@acme.test"}));
    assert_eq!(claim().await.problem(409, "email_taken")["holder_user_id"], "ann");
    app.create_verified("bob").await;
    assert_eq!(
        app.decision(CHANGE, "bob", json!({"new_email": "ann@acme.test"})).await,
        "suppressed_email_taken"
    );
    app.post("/v1/users/lookup", json!({"email": "ann@acme.test"})).await.is(404);

    app.db().pass("7 days 1 minute").await;
    assert_eq!(app.redeem(UNDO, &undo.token()).await.reason(), "expired");
    claim().await.is(201);
}

#[tokio::test]
async fn a_revoke_that_names_the_flow_ends_the_link_and_the_hold() {
    let (app, undo) = stolen_account().await;
    assert_eq!(app.revoke("ann", json!({"flows": [UNDO]})).await.json(200)["revoked"], 1);
    assert_eq!(app.redeem(UNDO, &undo.token()).await.reason(), "revoked");
    app.create("other", json!({"email": "ann@acme.test"})).await;
}

#[tokio::test]
async fn the_undo_email_is_free_of_policy_and_may_link_to_the_application() {
    let app = App::with(&[("BLOCKED_DOMAINS", "acme.test")]).await;
    app.create_verified("ann").await;
    app.smtp().once(Behaviour::RefuseRecipient("550 5.1.1 No such user"));
    let bounced = app.ask(RESET, "ann", PLAIN).await.json(201);
    app.delivery(text(&bounced["receipt_id"]), "bounced").await;

    let change = app
        .send(CHANGE, "ann", json!({"new_email": "thief@evil.test", "undo_link_url": LANDING}))
        .await;
    assert!(change.link().starts_with(PUBLIC_URL));
    app.redeem(CHANGE, &change.token()).await.is(200);
    assert!(app.newest_email(UNDO, "ann").await.link().starts_with(&format!("{LANDING}?token=")));
}
