//! Events pushed to the application, checked with the Standard Webhooks library.

use standardwebhooks::Webhook;

use crate::harness::receiver::Receiver;
use crate::harness::*;

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw1234abcd";
const OLD_SECRET: &str = "whsec_C2FVsBQIhrscChlQIMV+b5sSYspob7oD1234abcd";

async fn app_calling(receiver: &Receiver, events: &str) -> App {
    let secrets = format!("{SECRET},{OLD_SECRET}");
    App::with(&[
        ("WEBHOOK_URL", &receiver.url),
        ("WEBHOOK_SECRETS", &secrets),
        ("WEBHOOK_EVENTS", events),
    ])
    .await
}

async fn verify(app: &App, user_id: &str) {
    app.create(user_id, PLAIN).await;
    app.update(user_id, json!({"verified": true})).await;
}

#[tokio::test]
async fn the_default_events_arrive_signed_with_every_secret() {
    let receiver = Receiver::start(|_| Some(204)).await;
    let app = app_calling(&receiver, "").await;
    app.consume(&app.sign_up("ann").await.token()).await.is(200);
    app.bounce("bob").await;
    app.update("ann", json!({"email": "new@acme.test"})).await;
    app.delete("/v1/users/ann").await.is(204);
    let kinds = ["delivery_bounced", "email_changed", "user_deleted", "user_verified"];
    until("the webhooks", async || receiver.hooks().len() >= kinds.len()).await;

    let (mut hooks, feed) = (receiver.hooks(), app.events("").await);
    hooks.sort_by_key(|hook| hook.event["type"].to_string());
    assert_eq!(hooks.iter().map(|hook| text(&hook.event["type"])).collect::<Vec<_>>(), kinds);
    for hook in hooks {
        assert!(feed.contains(&hook.event), "{hook:?}");
        assert_eq!(hook.headers["webhook-id"], text(&hook.event["id"]));
        assert_eq!(hook.headers["content-type"], "application/json");
        for secret in [SECRET, OLD_SECRET] {
            let library = Webhook::new(secret).unwrap();
            library.verify(hook.body.as_bytes(), &hook.headers).unwrap();
            library.verify(b"{}", &hook.headers).unwrap_err();
        }
    }
}

#[tokio::test]
async fn a_receiver_that_was_down_gets_every_event_even_across_a_restart() {
    let receiver = Receiver::start(|_| Some(503)).await;
    let mut app = app_calling(&receiver, "verification_requested").await;
    for n in 0..12 {
        app.queue(&n.to_string()).await;
    }
    until("each to be refused", async || receiver.hooks().len() >= 12).await;
    app.restart(&[]).await;
    receiver.follow(|_| Some(204));
    let events = app.events("type=verification_requested").await;
    assert_eq!(events.len(), 12);
    until("every event", async || {
        let accepted = receiver.accepted();
        events.iter().all(|event| accepted.iter().any(|hook| hook.event == *event))
    })
    .await;
}

#[tokio::test]
async fn an_event_that_fails_hangs_or_is_redirected_holds_up_no_other() {
    let receiver = Receiver::start(|event| match event["user_id"].as_str() {
        Some("fails") => Some(500),
        Some("hangs") => None,
        Some("moved") => Some(307),
        _ => Some(204),
    })
    .await;
    let app = app_calling(&receiver, "user_verified").await;
    for user_id in ["fails", "hangs", "moved"] {
        verify(&app, user_id).await;
    }
    until("the first tries", async || receiver.hooks().len() >= 3).await;
    verify(&app, "fine").await;
    until("the good event", async || !receiver.accepted().is_empty()).await;
    until("only the others to remain", async || app.db().count("webhook_deliveries").await == 3)
        .await;
    assert!(receiver.hooks().iter().all(|hook| hook.path == "/hooks"));
}

#[tokio::test]
async fn retries_end_after_three_days() {
    let receiver = Receiver::start(|_| Some(500)).await;
    let app = app_calling(&receiver, "user_verified").await;
    verify(&app, "ann").await;
    until("a first failure", async || app.metric("webhook_deferred").await >= 1.0).await;
    let age = |by| {
        format!(
            "UPDATE webhook_deliveries SET created_at = now() - interval '{by}', due_at = now()"
        )
    };
    app.db().change(&age("70 hours")).await;
    until("a second failure", async || app.metric("webhook_deferred").await >= 2.0).await;
    app.db().change(&age("73 hours")).await;
    until("giving up", async || app.metric("webhook_abandoned").await == 1.0).await;
    until("the row to go", async || app.db().count("webhook_deliveries").await == 0).await;
}
