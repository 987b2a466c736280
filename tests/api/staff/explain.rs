//! Support tickets, and the story that `counterfoil explain` tells for each.

use crate::harness::*;

/// The story on one line, so that wrapping does not matter.
async fn explain(app: &App, query: &str) -> String {
    let story = app.cli(&["explain", query]).await.succeeded();
    for email in app.smtp().received() {
        assert!(!story.contains(&email.token()), "{story}");
    }
    story.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_tells(story: &str, said: &[&str], unsaid: &[&str]) {
    for phrase in said {
        assert!(story.contains(phrase), "{phrase:?} is missing from: {story}");
    }
    for phrase in unsaid {
        assert!(!story.contains(phrase), "{phrase:?} is wrongly in: {story}");
    }
}

#[tokio::test]
async fn two_emails_from_two_requests() {
    let app = App::with(NO_COOLDOWN).await;
    app.sign_up("ann").await;
    app.settle("ann").await;
    app.send(VERIFICATION, "ann", PLAIN).await;
    app.settle("ann").await;
    let said = [
        "asked for 2 times, and sent for 2 separate requests",
        "a newer email replaced it",
        "The one to use",
    ];
    assert_tells(&explain(&app, "ANN@acme.test").await, &said, &["retried"]);
}

#[tokio::test]
async fn two_emails_from_a_send_that_timed_out() {
    let app = App::with(&[("SEND_TIMEOUT", "2s")]).await;
    app.smtp().once(Behaviour::HangAfterData);
    app.delivery(&app.queue("ann").await, "sent").await;
    assert_eq!(app.smtp().received().len(), 2);
    let said = [
        "asked for once",
        "unknown result: no answer came in time",
        "one request whose send was retried",
        "up to 2 copies",
    ];
    assert_tells(&explain(&app, "ann").await, &said, &["separate requests"]);
}

#[tokio::test]
async fn no_email_because_of_the_cooldown() {
    let app = App::start().await;
    app.sign_up("ann").await;
    let receipt = app.ask(VERIFICATION, "ann", PLAIN).await.json(201);
    let receipt_id = text(&receipt["receipt_id"]);
    let marked = format!("{receipt_id} <- the one you asked about");
    let said = [
        "The latest request sent nothing",
        "within the cooldown of 1m (EMAIL_VERIFICATION_COOLDOWN)",
        "later would have worked",
        &marked,
    ];
    assert_tells(&explain(&app, receipt_id).await, &said, &["bounced"]);
}

#[tokio::test]
async fn no_email_because_of_a_bounce() {
    let app = App::start().await;
    app.bounce("ann").await;
    app.resend("ann@acme.test").await.is(202);
    let said = [
        "it bounced: no such mailbox",
        "the mail server answered 550 5.1.1",
        "No email was sent, because an earlier email to this address bounced",
    ];
    assert_tells(&explain(&app, "ann@acme.test").await, &said, &["cooldown", "accepted it"]);
}

#[tokio::test]
async fn an_old_link_after_a_resend() {
    let app = App::with(NO_COOLDOWN).await;
    let old = app.sign_up("ann").await;
    app.resend("ann@acme.test").await.is(202);
    app.press(&old.token()).await.page(400);
    let said = [
        "presented and refused, because a newer email had replaced it",
        "has not been used, and expires",
    ];
    assert_tells(&explain(&app, "ann").await, &said, &["had expired"]);
}

#[tokio::test]
async fn a_link_after_an_address_change() {
    let app = App::start().await;
    let old = app.sign_up("ann").await;
    app.update("ann", json!({"email": "ann@new.test"})).await;
    app.consume(&old.token()).await.is(400);
    let said = [
        "has the address ann@new.test",
        "because the user's address changed",
        "refused, because it had been revoked",
    ];
    assert_tells(&explain(&app, "ann@acme.test").await, &said, &["newer email"]);
}

#[tokio::test]
async fn an_expired_link_is_found_by_the_reference_on_its_error_page() {
    let app = App::start().await;
    let email = app.sign_up("ann").await;
    app.sign_up("bob").await;
    app.db().pass("25 hours").await;
    let page = app.press(&email.token()).await;
    let reference = page.request_id();
    assert!(page.page(400).contains(reference));
    let refusal = format!("refused, because it had expired (correlation id {reference})");
    let said = ["User ann", "expired unused", &refusal, "the one you asked about"];
    assert_tells(&explain(&app, reference).await, &said, &["bob"]);

    let told: Value =
        serde_json::from_str(&app.cli(&["explain", reference, "--json"]).await.succeeded())
            .unwrap();
    assert_eq!(told["users"][0]["receipts"][0]["receipt_id"], email.receipt_id());
    assert_eq!(told["events"][0]["reason"], "expired");
}

#[tokio::test]
async fn a_link_of_nobodys_is_explained_and_an_unknown_address_is_a_failure() {
    let app = App::start().await;
    let refused = app.consume(&forged(&app.sign_up("ann").await.token())).await;
    assert_tells(&explain(&app, refused.request_id()).await, &["matched no email"], &["ann"]);
    assert!(app.cli(&["explain", "nobody@acme.test"]).await.failed().contains("Nothing matches"));
}
