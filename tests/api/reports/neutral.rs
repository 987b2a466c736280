//! `POST /v1/feedback`, and the rules that hold for reports from every source.

use super::*;

#[tokio::test]
async fn only_a_bounce_or_a_complaint_suppresses() {
    let app = App::with(HEARING).await;
    for (kind, state, event) in [
        ("delivered", "delivered", "delivery_delivered"),
        ("delayed", "sent", "delivery_deferred"),
        ("failed", "failed", "delivery_failed"),
        ("bounced", "bounced", "delivery_bounced"),
        ("complained", "complained", "delivery_complained"),
    ] {
        let email = app.sent(kind).await;
        assert_eq!(app.report(NEUTRAL, neutral(&email, kind)).await, (1, 0));
        assert_eq!(app.report(NEUTRAL, neutral(&email, kind)).await, (0, 1));
        assert_eq!(app.state(&email).await, state);
        assert_eq!(app.count_events(event).await, 1);
    }
    assert_eq!(app.suppressed().await, ["complained", "bounced"]);
    assert_eq!(app.decision(VERIFICATION, "bounced", PLAIN).await, "suppressed_undeliverable");
    assert_eq!(app.decision(VERIFICATION, "failed", PLAIN).await, "queued");

    let stats = app.get("/v1/stats").await.json(200);
    let hours = stats["hours"].as_array().unwrap();
    let bounced: u64 = hours.iter().filter_map(|it| it["deliveries"]["bounced"].as_u64()).sum();
    assert_eq!(bounced, 1);
}

#[tokio::test]
async fn the_weightiest_report_decides_in_either_order() {
    let app = App::with(HEARING).await;
    for (lighter, weightier) in [
        ("delayed", "delivered"),
        ("delivered", "failed"),
        ("failed", "bounced"),
        ("bounced", "complained"),
    ] {
        for order in [[lighter, weightier], [weightier, lighter]] {
            let email = app.sent(&order.join("-")).await;
            for kind in order {
                assert_eq!(app.report(NEUTRAL, neutral(&email, kind)).await, (1, 0));
            }
            assert_eq!(app.state(&email).await, weightier, "{order:?}");
        }
    }
}

#[tokio::test]
async fn a_providers_id_finds_the_receipt_unless_two_emails_share_it() {
    let app = App::with(HEARING).await;
    let ann = app.sent("ann").await;
    let id =
        app.receipt(ann.receipt_id()).await["delivery"]["tries"][0]["provider_message_id"].take();
    let by_id = |kind| json!({"provider_message_id": id, "type": kind});
    assert_eq!(app.report(NEUTRAL, by_id("delivered")).await, (1, 0));
    assert_eq!(app.state(&ann).await, "delivered");

    // As Postfix does, when it uses a queue id again.
    app.sent("bob").await;
    app.db()
        .change(&format!("UPDATE delivery_tries SET provider_message_id = '{}'", text(&id)))
        .await;
    assert_eq!(app.report(NEUTRAL, by_id("bounced")).await, (0, 1));
    let named = merged(by_id("bounced"), json!({"email": "Bob@acme.test"}));
    assert_eq!(app.report(NEUTRAL, named).await, (1, 0));
    assert_eq!(app.suppressed().await, ["bob"]);
}

#[tokio::test]
async fn a_report_about_other_mail_changes_nothing() {
    let app = App::with(HEARING).await;
    let email = app.sent("ann").await;
    for report in [
        json!({"receipt_id": "0190a7c2-5b1e-7c3d-8f00-0123456789ab"}),
        json!({"provider_message_id": "never-seen-1"}),
        json!({"receipt_id": email.receipt_id(), "email": "bob@acme.test"}),
    ] {
        assert_eq!(app.report(NEUTRAL, merged(report, json!({"type": "bounced"}))).await, (0, 1));
    }
    assert_eq!(app.state(&email).await, "sent");
}

#[tokio::test]
async fn an_email_that_cannot_have_left_takes_no_report() {
    let app = Stage::new().await.start_as("api", HEARING).await;
    let receipt_id = app.queue("ann").await;
    let report = json!({"receipt_id": receipt_id, "type": "bounced"});
    assert_eq!(app.report(NEUTRAL, report.clone()).await, (0, 1));

    app.smtp().always(Behaviour::RefuseRecipient("552 5.2.2 Mailbox full"));
    let _worker = app.stage.serve("all", &[]).await;
    app.delivery(&receipt_id, "failed").await;
    assert_eq!(app.report(NEUTRAL, report).await, (0, 1));
    assert_eq!(app.suppressions().await, json!([]));
}

#[tokio::test]
async fn a_report_may_come_before_the_servers_answer() {
    let app = App::with(&[HEARING, &[("SEND_TIMEOUT", "60s")]].concat()).await;
    app.smtp().once(Behaviour::HangAfterData);
    let email = app.sign_up("ann").await;
    assert_eq!(app.report(NEUTRAL, neutral(&email, "delivered")).await, (1, 0));
    let delivery = app.delivery(email.receipt_id(), "delivered").await;
    assert_eq!(column(&delivery["tries"], "outcome"), ["accepted"]);
}

#[tokio::test]
async fn of_many_copies_at_once_one_is_applied() {
    let app = App::with(HEARING).await;
    let email = app.sent("ann").await;
    let answers = race(8, |_| app.post(NEUTRAL, neutral(&email, "bounced"))).await;
    assert_eq!(answers.iter().map(|it| counts(&it.json(200)).0).sum::<u64>(), 1);
    assert_eq!(app.count_events("delivery_bounced").await, 1);
}
