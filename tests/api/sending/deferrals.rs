//! Mail that is put off for long, and whether that is a backlog.

use super::*;

/// Until each email has had a try at the age of a day.
async fn defer_for_a_day(app: &App) {
    let all = async |condition: &str| {
        app.db().count(&format!("outbox WHERE NOT ({condition})")).await == 0
    };
    app.db().change("UPDATE outbox SET created_at = now() - interval '1 day'").await;
    let put_off = "state = 'pending' AND due_at > now() + interval '59 minutes'";
    until("an hour's wait", async || all(put_off).await).await;
}

#[tokio::test]
async fn mail_that_its_recipient_defers_is_no_backlog_until_nothing_tries_it() {
    let app = App::start().await;
    app.smtp().always(Behaviour::RefuseRecipient("452 4.2.2 Mailbox full"));
    for domain in ["a.test", "b.test", "c.test"] {
        app.invite(&format!("ann@{domain}"), PLAIN).await.is(201);
    }
    defer_for_a_day(&app).await;
    assert_eq!(app.metric("oldest_due_seconds").await, 0.0);
    assert_eq!(check_named(&app, "backlog").await["status"], "ok");

    app.db().change("UPDATE outbox SET excused_until = now() - interval '10 minutes'").await;
    assert!((600.0..700.0).contains(&app.metric("oldest_due_seconds").await));
}

#[tokio::test]
async fn a_server_that_defers_every_recipient_makes_a_backlog() {
    let app = App::start().await;
    app.smtp().always(GREYLISTED);
    for (domain, status) in [("a.test", "ok"), ("b.test", "ok"), ("c.test", "failed")] {
        queue_one(&app, VERIFICATION, domain).await;
        defer_for_a_day(&app).await;
        assert_eq!(check_named(&app, "backlog").await["status"], status);
    }
}

#[tokio::test]
async fn a_suppression_by_hand_stops_mail_that_was_already_queued() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    let (stopped, other) = (app.queue("ann").await, app.queue("bob").await);
    app.post("/v1/suppressions", json!({"email": "Ann@ACME.test"})).await.is(201);
    app.restart(&[]).await;
    let delivery = app.delivery(&stopped, "skipped").await;
    assert_eq!((&delivery["reason"], &delivery["tries"]), (&json!("suppressed"), &json!([])));
    app.delivery(&other, "sent").await;
}
