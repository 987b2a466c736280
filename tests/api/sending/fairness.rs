//! Stuck mail must not hold up anybody else's.

use super::*;

fn place_of(app: &App, receipt_id: &str) -> usize {
    app.smtp().received().iter().position(|email| email.receipt_id() == receipt_id).unwrap()
}

#[tokio::test]
async fn a_domain_that_has_timed_out_gets_a_quarter_of_the_connections() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    app.smtp().for_domain("hangs.test", Behaviour::HangAtRecipient);
    let stuck = queue_at(&app, MAGIC, "hangs.test", 30).await;
    app.restart(&[("SEND_TIMEOUT", "1s"), ("SEND_CONCURRENCY", "8")]).await;
    until("a timeout", async || app.db().count("slow_domains").await == 1).await;

    // From here on nothing times out, so whatever takes a connection keeps it.
    app.restart(&[("SEND_TIMEOUT", "10m"), ("SEND_CONCURRENCY", "8")]).await;
    let under_way = async || app.db().count("outbox WHERE state = 'sending'").await;
    until("the domain's share to be taken", async || under_way().await >= 2).await;
    app.delivery(&queue_one(&app, RESET, "acme.test").await, "sent").await;
    assert_eq!(under_way().await, 2);
    assert_eq!(app.receipt(&stuck[29]).await["delivery"]["reason"], "domain_slow");
    assert_eq!(app.db().count("circuits WHERE paused_at IS NOT NULL").await, 0);

    app.smtp().for_domain("hangs.test", Behaviour::Accept);
    app.db().change("UPDATE slow_domains SET slow_at = now() - interval '1 hour'").await;
    until("the rest", async || app.db().count("outbox WHERE state <> 'sent'").await == 2).await;
    assert_eq!(app.db().count("slow_domains").await, 0);
}

#[tokio::test]
async fn a_first_try_goes_before_more_urgent_retries_and_they_keep_a_share() {
    let mut app = App::start().await;
    app.smtp().always(GREYLISTED);
    queue_at(&app, MAGIC, "grey.test", 12).await;
    until("each first try", async || app.db().count("outbox WHERE lane = 'retry'").await == 12)
        .await;
    app.server.stop().await;
    app.server = app.stage.serve("api", &[]).await;
    let fresh = queue_at(&app, VERIFICATION, "acme.test", 12).await;
    app.db().change("UPDATE outbox SET due_at = now() WHERE lane = 'retry'").await;

    app.smtp().always(Behaviour::Accept);
    app.restart(&[("SEND_CONCURRENCY", "1")]).await;
    until_all_sent(&app).await;
    assert_eq!((place_of(&app, &fresh[0]), place_of(&app, &fresh[11])), (0, 14));
}

#[tokio::test]
async fn urgent_mail_goes_first_but_starves_no_flow() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    let verification = queue_one(&app, VERIFICATION, "acme.test").await;
    let magic = queue_at(&app, MAGIC, "acme.test", 12).await;
    app.db().pass("1 minute").await;
    app.restart(&[("SEND_CONCURRENCY", "1")]).await;
    until_all_sent(&app).await;
    assert_eq!((place_of(&app, &magic[0]), place_of(&app, &verification)), (0, 3));
}

#[tokio::test]
async fn an_undo_email_is_urgent_although_its_link_lasts_a_week() {
    let mut app = App::start().await;
    app.create_verified("ann").await;
    let change = app.send(CHANGE, "ann", json!({"new_email": "new@acme.test"})).await;
    app.delivery(change.receipt_id(), "sent").await;
    app.server.stop().await;
    app.server = app.stage.serve("api", &[]).await;
    queue_at(&app, VERIFICATION, "acme.test", 3).await;
    app.redeem(CHANGE, &change.token()).await.is(200);
    app.restart(&[("SEND_CONCURRENCY", "1")]).await;
    let undo = app.newest_email(UNDO, "ann").await;
    assert_eq!(place_of(&app, undo.receipt_id()), 1);
}

#[tokio::test]
async fn earlier_tries_are_kept_but_not_read_again() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    let receipt_id = app.queue("ann").await;
    // As the previous release left them, with no transport.
    app.db()
        .change(
            "INSERT INTO delivery_tries (receipt_id, number, at, outcome, reason)
             SELECT receipt_id, n, now(), 'refused', 'smtp_451' FROM outbox, generate_series(1, 5000) n",
        )
        .await;
    let opened = format!(
        "json_array_elements(counterfoil.vN_open_outbox('{}')->'deliveries'->0->'tries')",
        json!({"receipt_ids": [receipt_id]})
    );
    assert_eq!(app.db().count(&opened).await, 0);

    app.restart(&[]).await;
    until_all_sent(&app).await;
    assert_eq!(app.db().count("delivery_tries").await, 5001);
    assert_eq!(
        app.db().count("delivery_tries WHERE number = 5001 AND outcome = 'accepted'").await,
        1
    );
}

#[tokio::test]
async fn a_claim_that_knows_the_heads_reads_no_sent_email_and_still_finds_a_new_queue() {
    let app = Stage::new().await.start_as("api", &[]).await;
    let waiting = queue_at(&app, VERIFICATION, "acme.test", 40).await;
    app.db().pass("1 minute").await;
    let open_transaction = app.db().session().await;
    open_transaction
        .batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        .await
        .unwrap();
    app.db()
        .change(&format!("UPDATE outbox SET state = 'sent' WHERE receipt_id < '{}'", waiting[38]))
        .await;

    let client = app.db().client().await;
    let claim = async |heads: &Value| {
        let claim = json!({"most": 2, "domain_share": 1, "busy_domains": [], "slow_seconds": 1, "heads": heads});
        let sql = format!("SELECT counterfoil.vN_open_outbox('{}')", json!({"claim": claim}));
        let sql = counterfoil_migrations::with_version(&sql);
        let count = "SELECT pg_stat_get_xact_tuples_returned('outbox_lanes'::regclass)";
        let entries_read = async || client.query_one(count, &[]).await.unwrap().get::<_, i64>(0);
        client.batch_execute("BEGIN").await.unwrap();
        let before = entries_read().await;
        let opened: Value = client.query_one(&sql, &[]).await.unwrap().get(0);
        let read = entries_read().await - before;
        client.batch_execute("ROLLBACK").await.unwrap();
        (opened, read)
    };
    let (first, read_at_first) = claim(&json!([])).await;
    assert!(read_at_first > 38, "{read_at_first}");
    let urgent = queue_one(&app, MAGIC, "acme.test").await;
    let (second, read) = claim(&first["heads"]).await;
    assert_eq!(column(&second["deliveries"], "receipt_id"), [&*urgent, &*waiting[38]]);
    assert!(read < 10, "{read}");
}
