//! `DELETE /v1/users/{user_id}`.

use crate::harness::database::dump_holds;
use crate::harness::*;

#[tokio::test]
async fn a_dump_holds_neither_the_addresses_nor_the_variables() {
    let app = App::with(&[("IP_LIMIT", "100/1h")]).await;
    let bystander = app.sign_up("bob").await;
    let fields = json!({"email": "First.Address@gamil.com", "variables": {"name": "Annabel Lee"}});
    app.ask(VERIFICATION, "17", fields).idempotent("a").await.is(201);
    app.resend("first.address@gamil.com").idempotent("b").await.is(202);
    app.redeem(VERIFICATION, &app.newest_email(VERIFICATION, "17").await.token())
        .idempotent("c")
        .await
        .is(200);
    let change = app.send(CHANGE, "17", json!({"new_email": "second.address@acme.test"})).await;
    app.redeem(CHANGE, &change.token()).idempotent("d").await.is(200);
    let undo = app.newest_email(UNDO, "17").await;
    app.send(CHANGE, "17", json!({"new_email": "third.address@acme.test"})).await;
    app.settle("17").await;
    let personal = ["first.address", "second.address", "third.address", "Annabel"];
    let before = app.db().dump().await;
    assert!(personal.iter().all(|value| dump_holds(&before, value)));
    let events = app.events("user_id=17").await;

    assert_eq!(app.delete("/v1/users/17").await.is(204).body, "");
    let after = app.db().dump().await;
    assert_eq!(personal.map(|value| dump_holds(&after, value)), [false; 4]);
    for path in
        ["/v1/users/17", "/v1/users/17/timeline", &format!("/v1/receipts/{}", undo.receipt_id())]
    {
        app.get(path).await.problem(404, "not_found");
    }
    assert_eq!(app.redeem(UNDO, &undo.token()).await.reason(), "unknown");
    let mut remaining = app.events("user_id=17").await;
    assert_eq!(remaining.pop().unwrap()["type"], "user_deleted");
    assert_eq!(remaining, events);
    app.consume(&bystander.token()).await.is(200);
}

#[tokio::test]
async fn a_suppression_outlives_its_user_without_the_address() {
    let app = App::start().await;
    app.bounce("ann").await;
    app.delete("/v1/users/ann").await.is(204);
    assert!(!dump_holds(&app.db().dump().await, "ann@acme.test"));
    assert!(app.suppressions().await[0]["email"].is_null());
    let again = app.decision(VERIFICATION, "new", json!({"email": "ANN@acme.test"})).await;
    assert_eq!(again, "suppressed_undeliverable");
}

#[tokio::test]
async fn erasure_during_a_send_neither_waits_for_it_nor_stops_the_sender() {
    let app = App::with(&[("SEND_TIMEOUT", "1s"), ("SEND_CONCURRENCY", "1")]).await;
    app.smtp().once(Behaviour::HangAfterData);
    let token = app.sign_up("ann").await.token();
    app.delete("/v1/users/ann").await.is(204);
    app.create("ann", PLAIN).await;
    app.consume(&token).await.is(400);
    app.sign_up("bob").await;
    assert!(app.receipts("ann").await.is_empty());
}

#[tokio::test]
async fn a_history_of_several_batches_is_erased_whole() {
    let app = App::start().await;
    app.sign_up("ann").await;
    let copies = "
        INSERT INTO auth_email_attempts SELECT copy.* FROM auth_email_attempts r, generate_series(2, 4500) n,
            jsonb_populate_record(r, jsonb_build_object('receipt_id', gen_random_uuid(), 'attempt_number', n)) copy";
    app.db().change(copies).await;
    app.delete("/v1/users/ann").await.is(204);
    assert_eq!(app.db().count("auth_email_attempts").await + app.db().count("users").await, 0);
    assert_eq!(app.count_events("user_deleted").await, 1);
}

#[tokio::test]
async fn erasure_and_a_batch_of_reports_take_their_locks_in_one_order() {
    let app = App::with(&[("STEP_UP_LIMIT", "off")]).await;
    for round in 0..8 {
        let user_id = format!("user-{round}");
        app.create_verified(&user_id).await;
        let mut events = Vec::new();
        for scope in 0..6 {
            let invitation = app.invite(&address_of(&user_id), json!({"scope": scope.to_string()}));
            let step_up = app.ask(STEP_UP, &user_id, json!({"scope": scope.to_string()}));
            for receipt in [invitation.await.json(201), step_up.await.json(201)] {
                events
                    .insert(0, json!({"event": "delivered", "receipt_id": receipt["receipt_id"]}));
            }
        }
        app.settle(&user_id).await;
        let (reported, erased) = tokio::join!(
            app.post("/v1/feedback/sendgrid", events.into()),
            app.delete(&format!("/v1/users/{user_id}"))
        );
        assert_eq!((reported.status, erased.status), (200, 204));
    }
    // A deadlock is retried, and counted as a conflict.
    assert_eq!(app.metric("conflicts").await, 0.0);
}
