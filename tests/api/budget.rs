//! `SEND_BUDGET`, and the daily way back in after a bounce.

use crate::harness::*;

#[tokio::test]
async fn the_budget_caps_mail_to_unverified_addresses_exactly_and_nothing_else() {
    let app = App::with(&[("SEND_BUDGET", "5/24h")]).await;
    app.create_verified("ann").await;
    let change = app.send(CHANGE, "ann", json!({"new_email": "new@acme.test"})).await;
    let answers = race(12, |n| app.invite(&format!("guest{n}@acme.test"), PLAIN)).await;
    let receipts: Vec<_> = answers.iter().map(|answer| answer.json(201)).collect();
    let (queued, held): (Vec<_>, Vec<_>) =
        receipts.iter().partition(|it| it["decision"] == "queued");
    assert_eq!(queued.len(), 4);
    for receipt in held {
        assert_eq!(receipt["decision"], "suppressed_budget");
        assert!(receipt["retry_after_seconds"].as_u64().unwrap() > 86_000);
    }

    let report = app.get("/v1/doctor").await.json(200);
    let check = report["checks"].as_array().unwrap().iter().find(|it| it["name"] == "send_budget");
    assert_eq!(check.unwrap()["status"], "failed");
    // A crash empties the unlogged tables.
    let unlogged = "pg_class WHERE relpersistence = 'u' AND relname = 'budgets'";
    assert_eq!(app.db().count(unlogged).await, 0);
    app.db().run("TRUNCATE rate_counters").await;
    assert_eq!(app.invite("more@acme.test", PLAIN).decision().await, "suppressed_budget");

    assert!(app.user("ann").await["undo_until"].is_null());
    app.redeem(CHANGE, &change.token()).await.is(200);
    time(&app.user("ann").await["undo_until"]);
    app.newest_email(UNDO, "ann").await;
    app.send(RESET, "ann", PLAIN).await;
    app.db().pass("24 hours").await;
    assert_eq!(app.invite("late@acme.test", PLAIN).decision().await, "queued");
}

#[tokio::test]
async fn a_day_after_a_bounce_a_verified_user_can_get_back_in_and_that_lifts_it() {
    let app = App::start().await;
    for user_id in ["ann", "unverified"] {
        app.bounce(user_id).await;
    }
    app.update("ann", json!({"verified": true})).await;
    assert_eq!(app.decision(RESET, "ann", PLAIN).await, "suppressed_undeliverable");

    app.db().pass("24 hours").await;
    for (flow, user_id) in [(RESET, "unverified"), ("password_changed", "ann")] {
        assert_eq!(app.decision(flow, user_id, PLAIN).await, "suppressed_undeliverable");
    }
    let token = app.send(MAGIC, "ann", PLAIN).await.token();
    app.post("/v1/suppressions", json!({"email": "ann@acme.test"})).await.is(201);
    app.redeem(MAGIC, &token).await.is(200);
    let left = app.post("/v1/suppressions/lookup", json!({"email": "ann@acme.test"})).await;
    assert_eq!(column(&left.json(200)["suppressions"], "reason"), ["manual"]);
    assert_eq!(app.decision(RESET, "ann", PLAIN).await, "suppressed_undeliverable");
}
