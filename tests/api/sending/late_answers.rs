//! A server that scans a message before it says that it has taken it.

use super::*;

#[tokio::test]
async fn an_answer_that_comes_after_the_first_lease_makes_no_copy() {
    let app = App::with(&[("SEND_TIMEOUT", "2s")]).await;
    let _other_sender = app.stage.serve("all", &[]).await;
    app.smtp().once(Behaviour::Scan);
    let receipt_id = app.queue("ann").await;
    let overdue = "delivery_tries WHERE at < now() - interval '7 seconds'";
    until("the first lease to be over", async || app.db().count(overdue).await == 1).await;

    app.smtp().finish_scanning();
    assert_eq!(route(&app.delivery(&receipt_id, "sent").await), ["127.0.0.1 accepted"]);
    assert_eq!(app.smtp().received().len(), 1);
}

#[tokio::test]
async fn other_mail_passes_the_emails_that_wait_for_an_answer() {
    let app = App::with(&[("SEND_TIMEOUT", "4s"), ("SEND_CONCURRENCY", "2")]).await;
    app.smtp().for_domain("scans.test", Behaviour::Scan);
    queue_at(&app, MAGIC, "scans.test", 3).await;
    until("all three to be taken", async || app.smtp().received().len() == 3).await;
    app.delivery(&queue_one(&app, RESET, "acme.test").await, "sent").await;
    until("the domain to be slow", async || app.db().count("slow_domains").await == 1).await;
    assert_eq!(app.db().count("outbox WHERE state = 'sending'").await, 3);

    app.smtp().finish_scanning();
    until_all_sent(&app).await;
    assert_eq!(app.db().count("delivery_tries").await, 4);
}

#[tokio::test]
async fn waiting_for_an_answer_never_passes_the_connections_option() {
    let stage = Stage::new().await;
    let url = format!("{}?connections=1", stage.smtp.url());
    let app = stage.start(&[("SMTP_URL", &url), ("SEND_TIMEOUT", "2s")]).await;
    app.smtp().always(Behaviour::Scan);
    queue_at(&app, MAGIC, "scans.test", 2).await;
    until("the domain to be slow", async || app.db().count("slow_domains").await == 1).await;
    assert_eq!(app.smtp().traffic().greetings.len(), 1);

    app.smtp().finish_scanning();
    until_all_sent(&app).await;
}
