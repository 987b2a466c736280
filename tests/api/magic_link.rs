//! Signing in by link, and binding it to the browser that asked.

use crate::harness::*;

#[tokio::test]
async fn a_scanner_that_opens_and_presses_does_not_use_the_link_up() {
    let app = App::start().await;
    let token = app.send(MAGIC, "ann", json!({"email": "ann@acme.test"})).await.token();
    app.open(&format!("/confirm?token={token}")).await.page(200);
    assert_eq!(
        app.press(&token).await.is(303).header("location"),
        format!("{LANDING}?token={token}")
    );
    assert_eq!(app.user("ann").await["state"], "unverified");
    assert_eq!(app.redeem(MAGIC, &token).await.json(200)["newly_verified"], true);
}

#[tokio::test]
async fn a_bound_link_and_its_code_work_only_in_the_browser_that_asked() {
    let app = App::start().await;
    let email = app
        .send(MAGIC, "ann", json!({"email": "ann@acme.test", "binding": BINDING, "method": "both"}))
        .await;
    let token = email.token();
    for answer in [
        app.redeem(MAGIC, &token).await,
        app.inspect(MAGIC, &token).await,
        app.redeem_bound(MAGIC, &token, "the-secret-of-another-browser").await,
        app.redeem_code(MAGIC, "ann", email.code()).await,
    ] {
        assert_eq!(answer.reason(), "binding_mismatch");
    }
    app.press(&token).await.is(303);
    app.post(INSPECT, json!({"flow": MAGIC, "token": token, "binding": BINDING})).await.is(200);
    app.post(
        REDEEM,
        json!({"flow": MAGIC, "user_id": "ann", "code": email.code(), "binding": BINDING}),
    )
    .await
    .is(200);
}

#[tokio::test]
async fn a_double_click_in_the_same_browser_signs_in_for_a_minute() {
    let app = App::start().await;
    let token =
        app.send(MAGIC, "ann", json!({"email": "ann@acme.test", "binding": BINDING})).await.token();
    let clicks = race(8, |_| app.redeem_bound(MAGIC, &token, BINDING)).await;
    assert!(clicks.iter().all(|click| click.json(200)["newly_verified"] == true));
    assert_eq!(clicks.iter().filter(|click| click.replayed()).count(), 7);
    app.redeem(MAGIC, &token).await.problem(400, "invalid_token");
    app.db().pass("61 seconds").await;
    assert_eq!(app.redeem_bound(MAGIC, &token, BINDING).await.reason(), "used");
}

#[tokio::test]
async fn a_grant_is_never_repeated_after_a_revoke_a_suspension_or_an_address_change() {
    let app = App::start().await;
    for user_id in ["revoked", "suspended", "moved"] {
        let token = app
            .send(MAGIC, user_id, json!({"email": address_of(user_id), "binding": BINDING}))
            .await
            .token();
        let redeem = || app.redeem_bound(MAGIC, &token, BINDING);
        redeem().idempotent(user_id).await.is(200);
        let there_and_back = match user_id {
            "suspended" => vec![json!({"suspended": true}), json!({"suspended": false})],
            "moved" => {
                vec![json!({"email": "away@acme.test"}), json!({"email": address_of(user_id)})]
            }
            _ => {
                app.revoke(user_id, json!({})).await.is(200);
                vec![]
            }
        };
        for fields in there_and_back {
            app.update(user_id, fields).await;
        }
        assert_eq!(redeem().await.reason(), "used", "{user_id}");
        assert_eq!(redeem().idempotent(user_id).await.reason(), "used", "{user_id}");
    }
}
