//! A destination that keeps failing is paused for all senders, and probed until it works.

use super::*;
use crate::harness::receiver::Receiver;

#[tokio::test]
async fn waiting_emails_record_no_tries_say_why_and_leave_after_the_outage() {
    let app = Stage::with_mail_down().await.start(&[]).await;
    let _other_sender = app.stage.serve("all", &[]).await;
    queue_at(&app, MAGIC, "acme.test", 5).await;
    until_paused(&app).await;
    let waiting = queue_at(&app, VERIFICATION, "acme.test", 40).await;
    let last = app.delivery_when(&waiting[39], |it| it["reason"] == "transport_paused").await;
    assert_eq!((&last["state"], &last["tries"]), (&json!("pending"), &json!([])));

    // Past the tries that were under way when the pause began.
    let probes = "delivery_tries y, circuits c WHERE y.at > c.paused_at + interval '1 second'";
    until("two probes", async || app.db().count(probes).await >= 2).await;
    let hasty =
        format!("(SELECT at - lag(at) OVER (ORDER BY at) gap FROM {probes}) p WHERE gap < '1.9 s'");
    assert_eq!(app.db().count(&hasty).await, 0);
    assert!(text(&check_named(&app, "mail_paused").await["detail"]).contains("connection_failed"));

    app.smtp().open();
    until_all_sent(&app).await;
    assert_eq!((app.smtp().received().len(), app.db().count("circuits").await), (45, 0));
}

#[tokio::test]
async fn an_email_that_expires_during_a_pause_has_failed() {
    let app = Stage::with_mail_down().await.start(&[]).await;
    queue_at(&app, VERIFICATION, "acme.test", 5).await;
    until_paused(&app).await;
    let magic = queue_at(&app, MAGIC, "acme.test", 20).await;
    app.delivery_when(&magic[19], |it| it["reason"] == "transport_paused").await;
    app.db().pass("1 hour").await;
    let delivery = app.delivery(&magic[19], "failed").await;
    assert_eq!((&delivery["reason"], &delivery["tries"]), (&json!("token_expired"), &json!([])));
}

#[tokio::test]
async fn failures_for_one_domain_pause_nothing() {
    let app = App::start().await;
    app.smtp().for_domain("stranger.test", OVER_QUOTA);
    queue_at(&app, MAGIC, "stranger.test", 12).await;
    until("their tries", async || app.count_events("delivery_deferred").await >= 12).await;
    assert_eq!(app.db().count("circuits WHERE paused_at IS NULL").await, 1);
}

#[tokio::test]
async fn failures_across_domains_pause_and_the_probe_tries_another_domain() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    let failing = ["a.test", "b.test", "c.test"];
    for domain in failing {
        app.smtp().for_domain(domain, OVER_QUOTA);
        queue_one(&app, MAGIC, domain).await;
    }
    queue_at(&app, VERIFICATION, "a.test", 10).await;
    let healthy = queue_one(&app, VERIFICATION, "acme.test").await;
    app.restart(&[("SEND_CONCURRENCY", "1")]).await;
    app.email(&healthy).await;
    assert!(app.log().contains("paused"));
    assert!(app.smtp().traffic().recipients[3].ends_with("@acme.test"));
}

async fn with_webhooks_waiting(receiver: &Receiver, count: usize) -> App {
    let secret = format!("whsec_{}", "A".repeat(32));
    let settings = [
        ("WEBHOOK_URL", receiver.url.as_str()),
        ("WEBHOOK_SECRETS", &secret),
        ("WEBHOOK_EVENTS", "verification_requested"),
    ];
    let app = App::with(&settings).await;
    app.queue("ann").await;
    until("a first failure", async || !receiver.hooks().is_empty()).await;
    let copies = format!(
        "INSERT INTO webhook_deliveries (position, event, created_at, due_at)
         SELECT position + 1000 + n, event, now(), now() FROM webhook_deliveries, generate_series(2, {count}) n"
    );
    app.db().change(&copies).await;
    app
}

#[tokio::test]
async fn a_webhook_receiver_that_is_down_is_probed_by_one_event_at_a_time() {
    let receiver = Receiver::start(|_| Some(503)).await;
    let app = with_webhooks_waiting(&receiver, 300).await;
    until_paused(&app).await;
    let probed = "circuits WHERE probe_at > paused_at + interval '3 seconds'";
    until("a probe", async || app.db().count(probed).await == 1).await;
    assert!(receiver.hooks().len() < 100, "{}", receiver.hooks().len());

    receiver.follow(|_| Some(204));
    until("every event", async || receiver.accepted().len() >= 300).await;
    assert_eq!(app.db().count("circuits").await, 0);
}

#[tokio::test]
async fn webhooks_that_wait_for_a_removed_receiver_are_swept_after_three_days() {
    let receiver = Receiver::start(|_| Some(503)).await;
    let mut app = with_webhooks_waiting(&receiver, 10).await;
    app.server.stop().await;
    app.db().change("UPDATE webhook_deliveries SET created_at = now() - interval '71 hours'").await;
    let older = "UPDATE webhook_deliveries SET created_at = now() - interval '73 hours' WHERE position > 1000";
    app.db().change(older).await;
    app.server = app.stage.serve("all", &[("WEBHOOK_URL", "")]).await;
    until("the sweep", async || app.db().count("webhook_deliveries").await == 1).await;
}
