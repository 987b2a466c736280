//! From the outbox to the mail server, whatever that server does.

use nix::sys::signal::Signal;

use crate::harness::email::unescape;
use crate::harness::*;

const GREYLISTED: Behaviour = Behaviour::RefuseRecipient("451 4.7.1 Try again later");

fn outcomes(delivery: &Value) -> Vec<Value> {
    column(&delivery["tries"], "outcome")
}

/// Waits for a try to be refused or to time out.
async fn deferred(app: &App, receipt_id: &str, tries: usize) -> Value {
    app.delivery_when(receipt_id, |it| it["state"] == "pending" && outcomes(it).len() >= tries)
        .await
}

#[tokio::test]
async fn the_email_is_well_formed_and_its_receipt_shows_the_try() {
    let app = App::with(NO_COOLDOWN).await;
    let email = app.sign_up("ann").await;
    assert_eq!(email.recipients, ["ann@acme.test"]);
    assert!(
        email.header("to").contains("ann@acme.test")
            && email.header("from").contains("hello@sender.test")
    );
    assert!(email.header("content-type").starts_with("multipart/alternative"));
    assert!(unescape(&email.html).contains(&format!("href=\"{}\"", email.link())));
    assert!(email.text.contains("Acme") && email.find_code().is_none());
    assert_eq!(email.header("x-auto-response-suppress"), "OOF, AutoReply");
    mailparse::dateparse(email.header("date")).unwrap();

    let receipt = app.receipt(email.receipt_id()).await;
    let asked_at = time(&receipt["created_at"]).strftime("%H:%M").to_string();
    assert!(email.text.contains(&asked_at) && email.html.contains(&asked_at), "{}", email.text);
    let delivery = app.delivery(email.receipt_id(), "sent").await;
    assert_eq!(outcomes(&delivery), ["accepted"]);
    assert!(time(&delivery["tries"][0]["at"]) >= time(&receipt["created_at"]));
    assert!(delivery["tries"][0]["provider_message_id"].is_string());
    assert_eq!(app.db().count("outbox WHERE nonce IS NOT NULL").await, 0);

    let next = app.send(VERIFICATION, "ann", PLAIN).await;
    for header in ["message-id", "references"] {
        assert!(
            email.header(header).starts_with('<') && email.header(header) != next.header(header)
        );
    }
}

#[tokio::test]
async fn with_the_mail_server_down_the_request_succeeds_and_the_email_leaves_later() {
    let app = Stage::with_mail_down().await.start(&[]).await;
    let receipt_id = app.queue("ann").await;
    let delivery = deferred(&app, &receipt_id, 1).await;
    assert!(
        delivery["tries"][0]["outcome"] == "refused" && delivery["tries"][0]["reason"].is_string()
    );
    app.smtp().open();
    app.delivery(&receipt_id, "sent").await;
    app.consume(&app.email(&receipt_id).await.token()).await.is(200);
    assert_eq!(app.smtp().received().len(), 1);
    assert!(app.count_events("delivery_deferred").await >= 1);
}

#[tokio::test]
async fn a_passing_refusal_backs_off_and_holds_up_nobody_else() {
    let app = App::start().await;
    app.smtp().always(GREYLISTED);
    let receipt_id = app.queue("ann").await;
    let delivery = deferred(&app, &receipt_id, 2).await;
    let times: Vec<_> = column(&delivery["tries"], "at").iter().map(time).collect();
    assert!(times[1].duration_since(times[0]).as_millis() >= 500);
    let longer = "outbox o WHERE due_at > (SELECT min(at) FROM delivery_tries WHERE number = 2) + interval '1.2 s'";
    assert_eq!(app.db().count(longer).await, 1);

    app.smtp().always(Behaviour::Accept);
    app.sign_up("bob").await;
    assert_eq!(outcomes(&app.delivery(&receipt_id, "sent").await).last().unwrap(), "accepted");
    assert_eq!(app.suppressions().await, json!([]));
    assert!(!format!("{delivery}{}", app.log()).contains("ann@acme.test"));
}

#[tokio::test]
async fn a_token_that_died_while_waiting_is_skipped_and_does_not_count() {
    let mut app = Stage::new().await.start_as("api", NO_COOLDOWN).await;
    let expired = app.queue("late").await;
    app.db().pass("25 hours").await;
    let (superseded, live) = (app.queue("ann").await, app.queue("ann").await);
    let revoked = app.queue("bob").await;
    app.revoke("bob", json!({})).await.is(200);
    assert_eq!(
        app.receipt(&live).await["delivery"]["state"],
        "pending",
        "the api role sends nothing"
    );

    app.restart(&[("EMAIL_VERIFICATION_LIMIT", "2/1h")]).await;
    for (receipt_id, cause) in
        [(expired, "expired"), (superseded, "superseded"), (revoked, "revoked")]
    {
        let delivery = app.delivery(&receipt_id, "skipped").await;
        assert!(
            text(&delivery["reason"]).contains(cause) && outcomes(&delivery).is_empty(),
            "{delivery}"
        );
    }
    app.delivery(&live, "sent").await;
    assert_eq!(app.smtp().received().len(), 1);
    assert_eq!(app.count_events("delivery_skipped").await, 3);
    assert_eq!(app.decision(VERIFICATION, "ann", PLAIN).await, "queued");
}

#[tokio::test]
async fn refusals_are_retried_only_until_the_token_expires() {
    let app = App::start().await;
    app.smtp().always(GREYLISTED);
    let receipt_id = app.queue("ann").await;
    deferred(&app, &receipt_id, 1).await;
    app.db().pass("25 hours").await;
    assert_eq!(app.delivery(&receipt_id, "failed").await["reason"], "token_expired");
}

#[tokio::test]
async fn a_send_that_times_out_is_repeated_twice_with_the_same_link() {
    let app = App::with(&[("SEND_TIMEOUT", "500ms")]).await;
    app.smtp().always(Behaviour::HangAfterData);
    let receipt_id = app.queue("ann").await;
    let delivery = eventually("the delivery to fail", async || {
        app.db().pass("1 second").await;
        Some(app.receipt(&receipt_id).await["delivery"].take()).filter(|it| it["state"] == "failed")
    });
    let delivery = delivery.await;
    assert_eq!(outcomes(&delivery).iter().filter(|it| *it == "unknown").count(), 3);
    assert!(delivery["reason"].is_string());
    let copies = app.smtp().received();
    assert!(copies.len() <= 3 && copies.iter().all(|copy| copy.link() == copies[0].link()));
    app.consume(&copies[0].token()).await.is(200);
}

#[tokio::test]
async fn a_sender_killed_mid_send_is_recovered_when_its_lease_lapses() {
    let mut app = App::with(&[("SEND_TIMEOUT", "1m")]).await;
    app.smtp().once(Behaviour::HangAfterData);
    let first =
        app.send(VERIFICATION, "ann", json!({"email": "ann@acme.test", "method": "both"})).await;
    app.signal(Signal::SIGKILL);
    app.server.ended().await;
    app.server = app.stage.serve("all", &[]).await;
    app.sign_up("bob").await;
    assert_eq!(app.receipt(first.receipt_id()).await["delivery"]["state"], "sending");

    app.db().pass("4 minutes").await;
    assert_eq!(outcomes(&app.delivery(first.receipt_id(), "sent").await), ["unknown", "accepted"]);
    let copy = app.smtp().received().pop().unwrap();
    assert_eq!((copy.link(), copy.code()), (first.link(), first.code()));
}

#[tokio::test]
async fn several_workers_send_each_email_once() {
    let app = Stage::new().await.start_as("api", &[]).await;
    let sign_up = |n: usize| {
        app.ask(VERIFICATION, &n.to_string(), json!({"email": format!("u{n}@acme.test")}))
    };
    race(30, sign_up).await;
    let few = [("SEND_CONCURRENCY", "2")];
    let _workers = tokio::join!(app.stage.serve("all", &few), app.stage.serve("all", &few));
    race(30, |n| sign_up(30 + n)).await;
    until("all to be sent", async || app.count_events("delivery_sent").await >= 60).await;
    let mut recipients: Vec<_> =
        app.smtp().received().into_iter().flat_map(|it| it.recipients).collect();
    assert_eq!(recipients.len(), 60);
    recipients.sort();
    recipients.dedup();
    assert_eq!(recipients.len(), 60);
}

#[tokio::test]
async fn short_lived_flows_go_first() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    let verification = app.queue("ann").await;
    let magic = app.ask(MAGIC, "ann", PLAIN).await.json(201);
    app.restart(&[("SEND_CONCURRENCY", "1")]).await;
    app.email(&verification).await;
    assert_eq!(app.smtp().received()[0].receipt_id(), magic["receipt_id"]);
}

#[tokio::test]
async fn senders_share_one_pace() {
    let app = App::with(&[("SEND_RATE", "5/1s")]).await;
    let other = app.stage.serve("all", &[]).await;
    let started = std::time::Instant::now();
    race(12, |n| {
        [&app.server, &other][n % 2].ask(
            VERIFICATION,
            &n.to_string(),
            json!({"email": format!("u{n}@acme.test")}),
        )
    })
    .await;
    until("all to arrive", async || app.smtp().received().len() == 12).await;
    assert!(started.elapsed().as_millis() >= 2000, "12 emails do not fit into two seconds");
}

#[tokio::test]
async fn required_tls_never_falls_back_to_plain_text() {
    let stage = Stage::new().await;
    let url = format!("{}?tls=required", stage.smtp.url());
    let app = stage.start(&[("SMTP_URL", &url)]).await;
    let delivery = deferred(&app, &app.queue("ann").await, 1).await;
    assert_eq!(outcomes(&delivery)[0], "refused");
    assert!(app.smtp().received().is_empty());
}
