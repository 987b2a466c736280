//! What ends a token, and the receipts that say so.

use crate::harness::*;

/// One live email of each flow that can be asked for.
async fn send_all(app: &App, user_id: &str) -> [(&'static str, Email); 4] {
    [
        (VERIFICATION, app.sign_up(user_id).await),
        (RESET, app.send(RESET, user_id, PLAIN).await),
        (MAGIC, app.send(MAGIC, user_id, PLAIN).await),
        (
            CHANGE,
            app.send(CHANGE, user_id, json!({"new_email": format!("{user_id}@new.test")})).await,
        ),
    ]
}

/// Checks that each is refused, and has exactly one `invalidated` receipt.
async fn assert_revoked(app: &App, user_id: &str, emails: &[(&str, Email)]) {
    let mut receipts = app.receipts(user_id).await;
    receipts.retain(|receipt| receipt["decision"] == "invalidated");
    for (flow, email) in emails {
        assert_eq!(app.redeem(flow, &email.token()).await.reason(), "revoked", "{flow}");
        let ending: Vec<_> = receipts
            .iter()
            .filter(|it| it["supersedes_receipt_id"] == email.receipt_id())
            .collect();
        assert_eq!(ending.len(), 1, "{flow}");
        assert!(ending[0]["flow"] == *flow && ending[0]["attempt_number"] == 2, "{}", ending[0]);
        assert!(ending[0]["token"].is_null() && ending[0]["delivery"].is_null());
    }
}

#[tokio::test]
async fn no_token_works_for_another_flow_and_trying_does_not_harm_it() {
    let app = App::start().await;
    let emails = send_all(&app, "ann").await;
    for (own, email) in &emails {
        for flow in
            [VERIFICATION, RESET, MAGIC, CHANGE, UNDO].into_iter().filter(|flow| flow != own)
        {
            assert_eq!(app.redeem(flow, &email.token()).await.reason(), "wrong_flow");
        }
        assert_eq!(app.inspect(own, &email.token()).await.json(200)["user_id"], "ann");
    }
}

#[tokio::test]
async fn a_link_does_nothing_for_the_next_holder_of_its_address() {
    let app = App::start().await;
    let emails = send_all(&app, "ann").await;
    app.update("ann", json!({"email": "away@acme.test"})).await;
    let bob = app.create("bob", json!({"email": "ann@acme.test"})).await;
    for (flow, email) in &emails {
        app.redeem(flow, &email.token()).await.is(400);
        app.consume(&email.token()).await.is(400);
    }
    assert_eq!(app.user("bob").await, bob);
}

#[tokio::test]
async fn revoke_ends_the_named_flows_of_one_user_and_counts_them() {
    let app = App::start().await;
    let emails = send_all(&app, "ann").await;
    let bystander = app.sign_up("bob").await;
    app.revoke("ann", json!({"flows": ["nonsense"]})).await.blames("flows");
    app.revoke("nobody", json!({})).await.problem(404, "not_found");
    assert_eq!(app.revoke("ann", json!({"flows": [MAGIC]})).await.json(200), json!({"revoked": 1}));
    let bodiless = app.request(reqwest::Method::POST, "/v1/users/ann/revoke").bearer(API_KEY);
    assert_eq!(bodiless.await.json(200), json!({"revoked": 3}));
    assert_eq!(app.revoke("ann", json!({})).await.json(200), json!({"revoked": 0}));
    assert_revoked(&app, "ann", &emails).await;
    assert_eq!(app.token_state(bystander.receipt_id()).await, "live");
}
