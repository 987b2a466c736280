//! Magic links that sign people up, and verification links that are handed over.

use futures_util::future::join;

use crate::harness::call::Call;
use crate::harness::email::parameter;
use crate::harness::*;

fn sign_up_link(app: &App, email: &str) -> Call {
    app.ask_address(MAGIC, email, json!({"sign_up": true, "redirect_url": LANDING}))
}

#[tokio::test]
async fn a_link_to_an_unknown_address_grants_nobody_and_creates_no_user() {
    let app = App::start().await;
    app.ask_address(MAGIC, "new@acme.test", json!({"redirect_url": LANDING})).await.is(404);
    let token = app.mailed(sign_up_link(&app, "new@acme.test")).await.token();
    let grant = app.redeem(MAGIC, &token).await.json(200);
    assert_eq!((&grant["user_id"], &grant["email"]), (&Value::Null, &json!("new@acme.test")));
    assert_eq!(app.redeem(MAGIC, &token).await.reason(), "used");
    assert_eq!(app.db().count("users").await, 0);
}

#[tokio::test]
async fn it_acts_on_whoever_has_the_address_by_then_with_a_magic_links_refusals() {
    let app = App::start().await;
    let mut tokens = Vec::new();
    for user_id in ["ann", "bob", "cat"] {
        tokens.push(app.mailed(sign_up_link(&app, &address_of(user_id))).await.token());
        app.create(user_id, PLAIN).await;
    }
    let grant = app.redeem(MAGIC, &tokens[0]).await.json(200);
    assert_eq!((&grant["user_id"], &grant["newly_verified"]), (&json!("ann"), &json!(true)));
    assert_eq!(app.user("ann").await["state"], "verified");

    app.update("bob", json!({"suspended": true})).await;
    assert_eq!(app.redeem(MAGIC, &tokens[1]).await.reason(), "user_suspended");
    app.revoke("cat", json!({})).await.is(200);
    assert_eq!(app.redeem(MAGIC, &tokens[2]).await.reason(), "revoked");
}

#[tokio::test]
async fn racing_a_real_sign_up_never_deadlocks_or_verifies_the_wrong_user() {
    let app = App::start().await;
    for round in 0..40 {
        let (user_id, address) = (format!("user-{round}"), format!("wanted-{round}@acme.test"));
        let token = app.mailed(sign_up_link(&app, &address)).await.token();
        let path = format!("/v1/users/{user_id}");
        let register_and_leave = async {
            app.put(&path, json!({"email": address})).await.is(201);
            if round % 2 == 0 {
                app.update(&user_id, json!({"email": address_of(&user_id)})).await;
            }
        };
        let (redeemed, ()) =
            join(app.redeem(MAGIC, &token).into_future(), register_and_leave).await;
        let (grant, user) = (redeemed.json(200), app.user(&user_id).await);
        let is_proved = grant["user_id"] == user_id.as_str() && user["email"] == address.as_str();
        assert_eq!(user["state"] == "verified", is_proved, "{grant} {user}");
    }
    let deadlocks = "pg_stat_database WHERE datname = current_database() AND deadlocks > 0";
    assert_eq!(app.db().count(deadlocks).await, 0);
}

#[tokio::test]
async fn a_verification_that_is_handed_over_is_left_for_the_application() {
    let app = App::with(NO_COOLDOWN).await;
    let fields = |user_id| json!({"email": address_of(user_id), "hand_over": true, "redirect_url": LANDING, "data": {"plan": 2}});
    let token = app.send(VERIFICATION, "ann", fields("ann")).await.token();
    assert_eq!(parameter(app.press(&token).await.is(303).header("location"), "token"), token);
    assert_eq!(app.user("ann").await["state"], "unverified");
    assert_eq!(app.redeem(VERIFICATION, &token).await.json(200)["data"], json!({"plan": 2}));

    // Anybody can ask for a resend, so its link is not handed over and carries no `data`.
    app.send(VERIFICATION, "bob", fields("bob")).await;
    app.resend("bob@acme.test").await.is(202);
    let resent = app.newest_email(VERIFICATION, "bob").await.token();
    assert!(app.inspect(VERIFICATION, &resent).await.json(200)["data"].is_null());
    assert!(!app.press(&resent).await.is(303).header("location").contains(&resent));
    assert_eq!(app.user("bob").await["state"], "verified");
}
