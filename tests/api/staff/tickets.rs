//! Cases in which a summary, a search or the overview could mislead.

use crate::harness::*;

async fn advice(app: &App, user_id: &str) -> Value {
    app.timeline(user_id).await["advice"].take()
}

#[tokio::test]
async fn a_right_code_under_another_scope_is_in_the_timeline() {
    let app = App::start().await;
    let email = app.send(STEP_UP, "ann", json!({"email": "ann@acme.test", "scope": "pay"})).await;
    let redeem =
        json!({"flow": STEP_UP, "user_id": "ann", "code": email.code(), "scope": "delete"});
    let reference = app.post(REDEEM, redeem).await.is(400).request_id().to_owned();
    assert_eq!(column(&app.timeline("ann").await["refusals"], "correlation_id"), [reference]);
    assert!(app.summary("ann").await.contains("on record in that flow and scope"));
}

#[tokio::test]
async fn whoever_has_spent_a_limit_is_told_until_when_to_wait() {
    let app = App::with(&[("CODE_LIMIT", "2/1h"), ("MAGIC_LINK_LIMIT", "1/2h")]).await;
    let email =
        app.send(RESET, "guessing", json!({"email": "g@acme.test", "method": "code"})).await;
    race(2, |n| app.redeem_code(RESET, "guessing", &email.wrong_code(n))).await;
    app.send(MAGIC, "asking", json!({"email": "a@acme.test"})).await;
    app.revoke("asking", json!({})).await.is(200);
    for (user_id, setting, minutes) in
        [("guessing", "CODE_LIMIT", 60), ("asking", "MAGIC_LINK_LIMIT", 120)]
    {
        let timeline = app.timeline(user_id).await;
        let until = time(&timeline["advice"][0]["not_before"]);
        let waited = until.duration_since(time(&app.receipts(user_id).await[0]["created_at"]));
        assert_eq!((waited.as_secs() + 1) / 60, minutes);
        let told = prose(&timeline["summary"]);
        assert!(
            told.contains(&format!("must wait until {}", until.strftime("%F %T")))
                && told.contains(setting),
            "{told}"
        );
    }
}

#[tokio::test]
async fn an_undo_link_is_never_recommended_and_a_former_address_shows_its_block() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let change = app.send(CHANGE, "ann", json!({"new_email": "new@acme.test"})).await;
    app.redeem(CHANGE, &change.token()).await.is(200);
    let undo = app.newest_email(UNDO, "ann").await;
    app.settle("ann").await;
    let told = app.summary("ann").await;
    assert!(
        told.contains("only for someone who did not make") && !told.contains("one to use"),
        "{told}"
    );
    assert_eq!(advice(&app, "ann").await, json!([]));

    app.report(undo.receipt_id(), "bounced", "").await;
    assert_eq!(app.search("ann@acme.test").await, json!(["ann"]));
    assert!(app.summary("ann").await.contains("ann@acme.test is blocked now"));
    assert_eq!(column(&app.timeline("ann").await["suppressions"], "email"), ["ann@acme.test"]);
}

#[tokio::test]
async fn a_change_to_an_address_that_was_taken_is_not_said_to_work() {
    let app = App::start().await;
    app.create_verified("ann").await;
    app.send(CHANGE, "ann", json!({"new_email": "bob@acme.test"})).await;
    app.settle("ann").await;
    app.create("bob", PLAIN).await;
    let told = app.summary("ann").await;
    assert!(
        told.contains("another user had taken the new address") && !told.contains("works until"),
        "{told}"
    );
    assert_eq!(advice(&app, "ann").await, json!([]));
}

#[tokio::test]
async fn an_expired_external_link_and_a_withdrawn_invitation_each_get_their_own_advice() {
    let app = App::start().await;
    let fields = json!({"external_link": LANDING, "external_user_id": "u-7"});
    let external = app.mailed(app.ask_address(RESET, "ann@acme.test", fields)).await;
    app.press(&external.token()).await.is(303);
    let invitation = app.mailed(app.invite("bob@acme.test", PLAIN)).await;
    app.delivery(invitation.receipt_id(), "sent").await;
    app.post(&format!("/v1/receipts/{}/revoke", invitation.receipt_id()), json!({})).await.is(200);
    app.db().pass("2 hours").await;

    let ann = app.address_timeline("ann@acme.test").await;
    let told = prose(&ann["summary"]);
    assert!(told.contains("was opened") && told.contains("ask for a new email"), "{told}");
    assert!(told.contains("the auth library's user u-7") && !told.contains("no user"), "{told}");
    assert_eq!(ann["library_user"], json!({"external_user_ids": ["u-7"]}));
    let bob = app.address_timeline("bob@acme.test").await;
    assert!(prose(&bob["summary"]).ends_with("take it up with whoever sent it."), "{bob}");
    assert_eq!((&bob["advice"], &bob["library_user"]), (&json!([]), &Value::Null));
}

#[tokio::test]
async fn a_manual_suppression_says_who_added_it() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    app.post("/v1/suppressions", json!({"email": "ann@acme.test"}))
        .header("X-Actor", "Sam")
        .await
        .is(201);
    let entry = app.suppressions().await[0].take();
    assert_eq!([&entry["added_by"], &entry["actor"]], ["API_KEYS[1]", "Sam"]);
    assert!(app.summary("ann").await.contains("by hand, by Sam, at"));
}

#[tokio::test]
async fn the_overview_counts_emails_and_not_reports() {
    let app = App::start().await;
    let stats = async || app.get("/v1/stats").await.json(200);
    for (user_id, is_read_between) in [("ann", true), ("bob", false)] {
        let id = app.queue(user_id).await;
        app.delivery(&id, "sent").await;
        app.report(&id, "failed", "").await;
        if is_read_between {
            stats().await;
        }
        app.report(&id, "bounced", "").await;
    }
    assert_eq!(column(&stats().await["flows"], "undelivered"), [2]);
}

#[tokio::test]
async fn everything_in_a_ticket_is_found_and_an_address_comes_before_a_number() {
    let app = App::start().await;
    let (ann, bob) = (app.queue("ann").await, app.queue("bob").await);
    for user_id in ["1", "42"] {
        app.create(user_id, PLAIN).await;
    }
    for (query, expected) in [
        ("Ticket: 1\nann@acme.test".into(), &["ann", "1"][..]),
        ("ann@acme.test Ticket: 1".into(), &["ann", "1"]),
        ("bob@acme.test, ann@acme.test, BOB@acme.test".into(), &["bob", "ann"]),
        (format!("{ann} and {bob}"), &["ann", "bob"]),
        ("请联系ann@acme.test谢谢".into(), &["ann"]),
        ("メールはann@acme.testです".into(), &["ann"]),
        ("🙏ann@acme.test🙏".into(), &["ann"]),
        ("ann%40acme.test".into(), &["ann"]),
        ("user 42".into(), &["42"]),
        ("It still does not work.\n".repeat(900) + "ann@acme.test", &["ann"]),
    ] {
        let found = app.post("/v1/search", json!({"query": query})).await.json(200);
        assert_eq!(found["user_ids"], json!(expected), "{query:.80}");
        assert_eq!(
            (found["matches"].as_array().unwrap().len(), &found["notes"]),
            (expected.len(), &json!([])),
            "{query:.80}"
        );
    }
    let found =
        app.post("/v1/search", json!({"query": "ann@acme.test or eve@acme.test"})).await.json(200);
    assert!(
        prose(&found["notes"]).starts_with("Nothing is on record for eve@acme.test"),
        "{found}"
    );
}

#[tokio::test]
async fn the_summary_says_how_many_scopes_it_leaves_out() {
    let app = App::start().await;
    app.create_verified("ann").await;
    race(7, |n| app.ask(STEP_UP, "ann", json!({"scope": format!("order:{n}")}))).await;
    let told = app.summary("ann").await;
    assert!(
        told.matches("About “").count() == 5 && told.contains("leaves out 2 more scopes"),
        "{told}"
    );
}
