//! A transport that blocks everything, and a recipient who blocks one email.

use super::*;

const BLOCKED: Behaviour = Behaviour::RefuseMessage("554 5.7.1 Account blocked");
const DISABLED: Behaviour = Behaviour::RefuseRecipient("550 Account disabled");

async fn queue_at_four_domains(app: &App) {
    for domain in ["a.test", "b.test", "c.test", "d.test"] {
        queue_at(app, VERIFICATION, domain, 3).await;
    }
}

#[tokio::test]
async fn a_transport_that_blocks_everything_is_paused_and_named_and_loses_nothing() {
    for refusal in [BLOCKED, DISABLED] {
        let app = App::start().await;
        app.smtp().always(refusal);
        queue_at_four_domains(&app).await;
        until_paused(&app).await;
        let check = check_named(&app, "mail_paused").await;
        assert!(check["status"] == "failed" && text(&check["detail"]).contains("127.0.0.1"));

        app.smtp().always(Behaviour::Accept);
        until_all_sent(&app).await;
        assert_eq!(
            (app.smtp().received().len(), app.count_events("delivery_failed").await),
            (12, 0)
        );
    }
}

#[tokio::test]
async fn it_is_named_too_while_a_spare_carries_the_mail() {
    let spare = Smtp::opened();
    let app = with_spare(Stage::new().await, &spare).await;
    app.smtp().always(DISABLED);
    queue_at_four_domains(&app).await;
    until_all_sent(&app).await;
    assert_eq!(spare.received().len(), 12);
    assert!(text(&check_named(&app, "mail_paused").await["detail"]).contains("transport main"));
}

#[tokio::test]
async fn it_is_named_too_when_all_mail_goes_to_one_domain() {
    let app = App::start().await;
    app.smtp().always(BLOCKED);
    queue_at(&app, VERIFICATION, "acme.test", 20).await;
    until("the blame", async || app.db().count("blamed_transports").await == 1).await;
    assert!(text(&check_named(&app, "mail_blocked").await["detail"]).contains("127.0.0.1"));
    app.smtp().always(Behaviour::Accept);
    until_all_sent(&app).await;
}

#[tokio::test]
async fn one_recipients_block_raises_no_alarm_and_fails_once_other_mail_leaves() {
    let app = App::start().await;
    app.smtp().once(BLOCKED);
    let receipt_id = app.queue("ann").await;
    app.delivery_when(&receipt_id, |it| it["reason"] == "smtp_554_5.7.1").await;
    app.db().change("UPDATE outbox SET created_at = now() - interval '1 hour'").await;
    assert!(app.metric("oldest_due_seconds").await < 300.0);
    assert_eq!(check_named(&app, "backlog").await["status"], "ok");

    app.delivery(&app.queue("bob").await, "sent").await;
    app.db().pass("1 hour").await;
    let delivery = app.delivery(&receipt_id, "failed").await;
    assert_eq!((route(&delivery).len(), text(&delivery["reason"])), (1, "smtp_554_5.7.1"));
}
