//! The public consume and resend routes.

use std::time::{Duration, Instant};

use crate::harness::*;

fn verified() -> Value {
    json!({"status": "verified", "message": "Email verification completed"})
}

#[tokio::test]
async fn the_link_verifies_once_and_keeps_saying_so() {
    let app = App::start().await;
    let email = app.sign_up("ann").await;
    assert_eq!(app.consume(&format!(" {}\n", email.token())).await.json(200), verified());
    let user = app.user("ann").await;
    assert_eq!(user["state"], "verified");
    assert_eq!(app.token_state(email.receipt_id()).await, "used");

    assert_eq!(app.consume(&email.token()).await.json(200), verified());
    assert_eq!(app.user("ann").await, user);
    assert_eq!(app.count_events("verification_replayed").await, 1);
}

#[tokio::test]
async fn of_32_concurrent_consumes_all_succeed_and_one_acts() {
    let app = App::start().await;
    let other = app.stage.serve("api", &[]).await;
    let token = app.sign_up("ann").await.token();
    for answer in race(32, |n| [&app.server, &other][n % 2].consume(&token)).await {
        assert_eq!(answer.json(200), verified());
    }
    assert_eq!(app.count_events("verification_consumed").await, 1);
    assert_eq!(app.count_events("user_verified").await, 1);
}

#[tokio::test]
async fn every_refusal_looks_the_same_and_its_event_has_the_true_reason() {
    let app = App::with(NO_COOLDOWN).await;
    let expired = app.sign_up("late").await.token();
    app.db().pass("25 hours").await;
    let superseded = app.sign_up("twice").await.token();
    app.send(VERIFICATION, "twice", PLAIN).await;
    let revoked = app.sign_up("moved").await.token();
    app.update("moved", json!({"email": "elsewhere@acme.test"})).await;
    let suspended = app.sign_up("banned").await.token();
    app.consume(&suspended).await.is(200);
    app.update("banned", json!({"suspended": true})).await;
    let reset = app.send(RESET, "twice", PLAIN).await.token();

    let model = app.consume("not a token").await;
    model.problem(400, "invalid_token");
    for (token, reason) in [
        (&forged(&expired), "unknown"),
        (&expired, "expired"),
        (&superseded, "superseded"),
        (&revoked, "revoked"),
        (&suspended, "user_suspended"),
        (&reset, "wrong_flow"),
    ] {
        let answer = app.consume(token).await;
        assert_eq!(answer.appearance(), model.appearance());
        assert_eq!(app.rejection(answer.request_id()).await, reason);
    }
    for token in [String::new(), "a".repeat(129), "é".repeat(40)] {
        assert_eq!(app.consume(&token).await.appearance(), model.appearance());
    }
    assert_eq!(app.count_events("user_verified").await, 1);
    app.redeem(RESET, &reset).await.is(200);
}

#[tokio::test]
async fn resend_answers_alike_whoever_the_address_belongs_to() {
    let app = App::start().await;
    app.create("fresh", PLAIN).await;
    app.create_verified("done").await;
    app.create("banned", json!({"suspended": true})).await;
    app.sign_up("cooling").await;

    let unknown = app.resend("nobody@acme.test").await;
    let message = "If that address needs verifying, a new email is on its way";
    assert_eq!(unknown.json(202), json!({"status": "accepted", "message": message}));
    for (user_id, decision) in [
        ("fresh", "queued"),
        ("done", "suppressed_already_verified"),
        ("banned", "suppressed_suspended"),
        ("cooling", "suppressed_cooldown"),
    ] {
        assert_eq!(app.resend(&address_of(user_id)).await.appearance(), unknown.appearance());
        assert_eq!(app.decisions(user_id).await.last().unwrap(), decision);
    }
    assert_eq!(app.db().count("users").await, 4);
}

#[tokio::test]
async fn resend_reuses_the_options_of_the_last_request() {
    let app = App::with(NO_COOLDOWN).await;
    let english = app.sign_up("ann").await;
    let options = json!({"method": "both", "locale": "fr", "link_url": LANDING, "redirect_url": "acme://signed-in"});
    let french = app.send(VERIFICATION, "ann", options).await;
    app.send(RESET, "ann", json!({"locale": "de"})).await;
    app.revoke("ann", json!({})).await.is(200);
    app.resend("ann@acme.test").await.is(202);

    let again = app.newest_email(VERIFICATION, "ann").await;
    assert_ne!(again.token(), french.token());
    assert!(again.subject() == french.subject() && again.subject() != english.subject());
    assert!(again.link().starts_with(LANDING) && again.find_code().is_some());
    assert!(
        app.press(&again.token()).await.is(303).header("location").starts_with("acme://signed-in")
    );
}

#[tokio::test]
async fn finding_a_user_by_address_takes_at_least_the_floor() {
    let app = App::with(&[("RESPONSE_FLOOR", "")]).await;
    app.create("ann", PLAIN).await;
    let calls = ["ann@acme.test", "nobody@acme.test"].map(|email| {
        [
            app.resend(email),
            app.consume_code(email, "123456"),
            app.submit("/confirm/resend", &[("email", email)]),
            app.post(AUTH_EMAILS, json!({"flow": RESET, "email": email, "redirect_url": LANDING})),
            app.post(REDEEM, json!({"flow": RESET, "email": email, "code": "123456"})),
            app.post("/v1/users/lookup", json!({"email": email})),
        ]
    });
    let timed = calls.into_iter().flatten().enumerate().map(async |(index, call)| {
        let started = Instant::now();
        let answer = call.await;
        assert!(
            started.elapsed() >= Duration::from_millis(250),
            "call {index} was early: {answer:?}"
        );
    });
    futures_util::future::join_all(timed).await;
}

#[tokio::test]
async fn the_floor_holds_no_database_connection() {
    let app = App::with(&[("RESPONSE_FLOOR", "1h"), ("DATABASE_POOL_SIZE", "1")]).await;
    app.create("ann", PLAIN).await;
    tokio::select! {
        answers = race(3, |_| app.resend("ann@acme.test")) => panic!("early: {answers:?}"),
        () = until("three receipts", async || app.receipts("ann").await.len() == 3) => {}
    }
}

#[tokio::test]
async fn consume_racing_a_resend_has_one_of_two_outcomes() {
    let app = App::with(NO_COOLDOWN).await;
    for round in 0..20 {
        let user_id = format!("user-{round}");
        let token = app.sign_up(&user_id).await.token();
        let consumer = round % 2;
        let answers = race(2, |n| {
            if n == consumer { app.consume(&token) } else { app.resend(&address_of(&user_id)) }
        })
        .await;
        answers[1 - consumer].is(202);
        let outcome = json!([
            answers[consumer].status,
            app.user(&user_id).await["state"],
            app.decisions(&user_id).await[1]
        ]);
        let allowed = [
            json!([200, "verified", "suppressed_already_verified"]),
            json!([400, "unverified", "queued"]),
        ];
        assert!(allowed.contains(&outcome), "{outcome}");
    }
    assert_eq!(app.metric("conflicts").await, 0.0, "a deadlock was retried");
}

#[tokio::test]
async fn consume_racing_an_address_change_never_verifies_the_new_address() {
    let app = App::start().await;
    for round in 0..20 {
        let user_id = format!("user-{round}");
        let token = app.sign_up(&user_id).await.token();
        let new = json!({"email": format!("new-{round}@acme.test")});
        let consumer = round % 2;
        let change = || app.put(&format!("/v1/users/{user_id}"), new.clone());
        let answers = race(2, |n| if n == consumer { app.consume(&token) } else { change() }).await;
        answers[1 - consumer].is(200);
        assert!(matches!(answers[consumer].status, 200 | 400));
        let user = app.user(&user_id).await;
        assert!(user["state"] == "unverified" && user["email"] == new["email"], "{user}");
    }
    assert_eq!(app.metric("conflicts").await, 0.0, "a deadlock was retried");
}

#[tokio::test]
async fn a_consume_that_waited_behind_an_address_change_sees_the_change() {
    let app = App::start().await;
    let token = app.sign_up("ann").await.token();
    let lock = app.db().lock_user("ann").await;
    let change =
        tokio::spawn(app.put("/v1/users/ann", json!({"email": "new@acme.test"})).into_future());
    app.db().someone_waits_for_a_lock().await;
    let consume = tokio::spawn(app.consume(&token).into_future());
    until("both to wait", async || app.db().sessions("wait_event_type = 'Lock'").await == 2).await;
    lock.batch_execute("COMMIT").await.unwrap();

    change.await.unwrap().is(200);
    consume.await.unwrap().is(400);
    assert_eq!(app.user("ann").await["state"], "unverified");
}
