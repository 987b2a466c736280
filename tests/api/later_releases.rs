//! Rows that a later release wrote, as during an upgrade or after a rollback.

use crate::harness::*;

const PLANT: &str = "
    WITH receipt AS (
        INSERT INTO auth_email_attempts (
            receipt_id, user_id, flow, attempt_number, decision, email, normalized_email, mailbox,
            policy_snapshot, options, correlation_id, created_at)
        SELECT gen_random_uuid(), user_id, 'hologram', 1, 'queued', email, email, email,
            '{\"novel\": 1}', '{\"novel\": 1}', gen_random_uuid(), now()
        FROM users RETURNING *
    ), waiting AS (
        INSERT INTO outbox (receipt_id, priority, created_at, due_at, expires_at, domain)
        SELECT receipt_id, 1, now(), now(), now() + interval '1 day', 'acme.test' FROM receipt
    ), counted AS (
        UPDATE users SET attempts = attempts || '{\"hologram\": 1}'
    )
    INSERT INTO events (id, type, created_at, user_id, flow, receipt_id, correlation_id)
    SELECT receipt_id, 'hologram_shown', now(), user_id, flow, receipt_id, correlation_id FROM receipt";

#[tokio::test]
async fn an_unknown_flow_event_and_counter_stop_nothing_and_are_kept() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    let client = app.db().client().await;
    client.batch_execute("ALTER TYPE flow ADD VALUE 'hologram'").await.unwrap();
    client.batch_execute("ALTER TYPE event_type ADD VALUE 'hologram_shown'").await.unwrap();
    app.db().change(PLANT).await;

    app.sign_up("bob").await;
    app.consume(&app.send(VERIFICATION, "ann", PLAIN).await.token()).await.is(200);
    assert_eq!(app.db().count("users WHERE attempts->'hologram' = '1'").await, 1);

    assert!(
        column(&app.events("user_id=ann").await.into(), "type").contains(&json!("hologram_shown"))
    );
    let planted = app.receipts("ann").await.remove(0);
    assert_eq!(
        (&planted["flow"], &planted["policy_snapshot"]),
        (&json!("hologram"), &json!({"novel": 1}))
    );
    assert!(prose(&planted["story"]).contains("hologram_shown"));
    let waiting =
        app.delivery_when(text(&planted["receipt_id"]), |it| it["reason"] == "flow_unknown").await;
    assert_eq!(waiting["tries"], json!([]));
    app.get("/v1/stats").await.is(200);
}
