//! Which failures move an email on to the next transport.

use super::*;

#[tokio::test]
async fn a_refusal_that_is_not_the_recipients_moves_on_with_no_wait() {
    let spare = Smtp::opened();
    let app = with_spare(Stage::new().await, &spare).await;
    for (user_id, behaviour) in [
        ("ann", Behaviour::RefuseSender("530 5.7.0 Authentication required")),
        ("bob", Behaviour::RefuseRecipient("550 5.7.1 Unable to relay")),
        ("cat", OVER_QUOTA),
        ("dan", Behaviour::RefuseMessage("554 5.7.1 Message rejected as spam")),
    ] {
        app.smtp().once(behaviour);
        let delivery = app.delivery(&app.queue(user_id).await, "sent").await;
        assert_eq!(route(&delivery), ["main refused", "spare accepted"], "{behaviour:?}");
    }
    assert_eq!(app.count_events("delivery_deferred").await, 0);
    assert_eq!(route(&app.delivery(&app.queue("eve").await, "sent").await), ["main accepted"]);
}

#[tokio::test]
async fn a_refusal_of_the_recipient_stays_with_its_transport() {
    let spare = Smtp::opened();
    let app = with_spare(Stage::new().await, &spare).await;
    for (user_id, behaviour, state, tries) in [
        ("ann", Behaviour::RefuseRecipient("550 5.1.1 No such user"), "bounced", 1),
        ("bob", Behaviour::RefuseRecipient("552 5.2.2 Mailbox full"), "failed", 1),
        ("cat", GREYLISTED, "sent", 2),
    ] {
        app.smtp().once(behaviour);
        let delivery = app.delivery(&app.queue(user_id).await, state).await;
        assert_eq!(column(&delivery["tries"], "transport"), vec!["main"; tries]);
    }
    assert!(spare.traffic().greetings.is_empty());
}

#[tokio::test]
async fn an_email_fails_only_when_every_transport_has_blocked_it() {
    const SPAM: Behaviour = Behaviour::RefuseMessage("554 5.7.1 Message rejected as spam");
    let spare = Smtp::opened();
    let app = with_spare(Stage::new().await, &spare).await;
    app.smtp().always(SPAM);
    spare.once(OVER_QUOTA);
    spare.once(SPAM);
    let receipt_id = app.queue("ann").await;
    app.delivery_when(&receipt_id, |it| it["tries"][2]["outcome"] == "refused").await;
    app.smtp().always(Behaviour::Accept);
    app.sign_up("bob").await;
    let delivery = app.delivery(&receipt_id, "failed").await;
    assert_eq!(route(&delivery), ["main refused", "spare refused", "spare refused"]);
}

#[tokio::test]
async fn mail_does_not_wait_for_the_rate_of_a_paused_transport() {
    let (stage, spare) = (Stage::with_mail_down().await, Smtp::opened());
    let transports = format!("{}?name=main&rate=1/1h,{}?name=spare", stage.smtp.url(), spare.url());
    let app = stage.start(&[("SMTP_URL", ""), ("TRANSPORTS", &transports)]).await;
    app.delivery(&app.queue("ann").await, "sent").await;
    app.db().change("UPDATE circuits SET paused_at = now(), probe_at = now()").await;
    assert_eq!(route(&app.delivery(&app.queue("bob").await, "sent").await), ["spare accepted"]);
}

#[tokio::test]
async fn a_paused_transport_is_passed_by_and_gets_its_mail_back() {
    let spare = Smtp::opened();
    let app = with_spare(Stage::with_mail_down().await, &spare).await;
    queue_at(&app, VERIFICATION, "acme.test", 40).await;
    until_all_sent(&app).await;
    assert_eq!(spare.received().len(), 40);
    assert!(app.db().count("delivery_tries WHERE transport = 'main'").await < 35);
    assert_eq!(check_named(&app, "mail:main").await["status"], "failed");
    assert_eq!(check_named(&app, "mail:spare").await["status"], "ok");

    app.smtp().open();
    app.db().change("UPDATE circuits SET probe_at = now()").await;
    for user_id in ["probe", "next"] {
        assert_eq!(
            route(&app.delivery(&app.queue(user_id).await, "sent").await),
            ["main accepted"]
        );
    }
}

#[tokio::test]
async fn each_transport_has_its_own_rate() {
    let (stage, spare) = (Stage::new().await, Smtp::opened());
    stage.smtp.always(OVER_QUOTA);
    let transports = format!("{}?name=main&rate=off,{}?rate=2/1h", stage.smtp.url(), spare.url());
    let settings = [("SMTP_URL", ""), ("TRANSPORTS", &transports), ("SEND_RATE", "1/1h")];
    let app = stage.start(&settings).await;
    app.delivery(&app.queue("ann").await, "sent").await;
    let waiting = app.queue("bob").await;
    app.delivery_when(&waiting, |it| it["tries"][0]["outcome"] == "refused").await;

    app.smtp().always(Behaviour::Accept);
    app.sign_up("cat").await;
    assert_eq!(spare.received().len(), 1);
}

#[tokio::test]
async fn the_doctors_email_goes_through_each_transport_and_no_other() {
    let spare = Smtp::opened();
    let app = with_spare(Stage::with_mail_down().await, &spare).await;
    let trials = app.post("/v1/doctor/emails", json!({"email": "ann@acme.test"})).await.json(200);
    assert_eq!(route(&app.delivery(text(&trials[1]), "sent").await), ["spare accepted"]);
    let stuck =
        app.delivery_when(text(&trials[0]), |it| it["tries"][1]["outcome"] == "refused").await;
    assert_eq!(route(&stuck)[..2], ["main refused"; 2]);
    let trial = app.get(&format!("/v1/doctor/emails/{}", text(&trials[0]))).await.json(200);
    assert_eq!(column(&trial["checks"], "status"), ["failed"]);
}
