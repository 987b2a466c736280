//! The limits on sending: the configured rate, and the server's own limit on connections.

use super::*;

#[tokio::test]
async fn a_corrected_rate_applies_at_once() {
    let mut app = App::with(&[("SEND_RATE", "14/1h")]).await;
    app.sign_up("ann").await;
    let waiting = app.queue("bob").await;
    app.restart(&[("SEND_RATE", "14/1s")]).await;
    app.email(&waiting).await;
}

#[tokio::test]
async fn a_clock_that_steps_back_stops_no_mail() {
    let app = App::with(&[("SEND_RATE", "14/1s")]).await;
    app.sign_up("ann").await;
    app.db().change("UPDATE send_pace SET slots = jsonb_build_object('127.0.0.1', now() + interval '10 minutes')").await;
    app.sign_up("bob").await;
}

#[tokio::test]
async fn a_sender_that_waits_for_its_turn_notices_the_clock_stepping_forward() {
    let app = App::with(&[("SEND_RATE", "6/1h")]).await;
    app.sign_up("ann").await;
    let (ended, waiting) = (app.queue("bob").await, app.queue("cat").await);
    app.revoke("bob", json!({})).await.is(200);
    app.delivery(&ended, "skipped").await;
    app.db().change("UPDATE send_pace SET slots = jsonb_build_object('127.0.0.1', now() - interval '1 minute')").await;
    app.email(&waiting).await;
}

#[tokio::test]
async fn a_limit_on_connections_is_learnt_from_the_first_refusals() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    app.smtp().limit_connections(3);
    queue_at(&app, VERIFICATION, "acme.test", 60).await;
    app.restart(&[]).await;
    until_all_sent(&app).await;
    // Thirteen at the start, and one more each time that it looks whether the limit has risen.
    let refused = app.smtp().traffic().connections_refused;
    assert!((1..=18).contains(&refused), "{refused}");
    assert!(!app.log().contains("paused"));
}

#[tokio::test]
async fn the_connections_option_is_never_exceeded() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    app.smtp().limit_connections(2);
    queue_at(&app, VERIFICATION, "acme.test", 20).await;
    let url = format!("{}?connections=2", app.smtp().url());
    app.restart(&[("SMTP_URL", &url)]).await;
    until_all_sent(&app).await;
    assert_eq!(app.smtp().traffic().connections_refused, 0);
}
