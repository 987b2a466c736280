//! What the audit trail records, and that nothing is done without its entry.

use crate::harness::*;
use crate::retention::unzip_all;

const BREAK: &str = "
    CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE read_only_sql_transaction; END';
    CREATE TRIGGER broken BEFORE INSERT ON audit_entries EXECUTE FUNCTION fail()";

/// Every audited request about `ann`, whose email has bounced, with its action.
async fn requests(app: &App) -> Vec<(&'static str, String, Value)> {
    let id = app.bounce("ann").await;
    let block = app.suppressions().await[0]["id"].take();
    let key = json!({"name": "Sam", "role": "support"});
    let key_id = app.with_key(ADMIN_KEY, "POST /v1/keys", key.clone()).await.json(201)["id"].take();
    let ann = json!({"email": "ann@acme.test"});
    vec![
        ("search", "POST /v1/search".into(), json!({"query": "ann@acme.test"})),
        ("read_user", "GET /v1/users/ann".into(), PLAIN),
        ("read_user", "POST /v1/users/lookup".into(), ann.clone()),
        ("read_timeline", "GET /v1/users/ann/timeline".into(), PLAIN),
        ("read_receipt", format!("GET /v1/receipts/{id}"), PLAIN),
        ("preview", format!("GET /v1/receipts/{id}/preview"), PLAIN),
        ("read_events", "GET /v1/events?user_id=ann".into(), PLAIN),
        ("read_suppressions", "POST /v1/suppressions/lookup".into(), ann.clone()),
        ("export", "GET /v1/users/ann/export".into(), PLAIN),
        (
            "lift_suppression",
            format!("DELETE /v1/suppressions/{}", text(&block)),
            json!({"reason": "Ticket 123456 from ann@acme.test"}),
        ),
        ("resend", format!("POST /v1/receipts/{id}/resend"), PLAIN),
        ("suppress", "POST /v1/suppressions".into(), ann.clone()),
        ("erase", "DELETE /v1/users/ann".into(), PLAIN),
        ("read_timeline", "POST /v1/addresses/timeline".into(), ann.clone()),
        ("read_suppressions", "GET /v1/suppressions".into(), PLAIN),
        ("look_up_domain", "POST /v1/domains/lookup".into(), json!({"domain": "acme.test"})),
        ("export", "POST /v1/addresses/export".into(), ann.clone()),
        ("erase", "POST /v1/addresses/erase".into(), ann),
        ("create_key", "POST /v1/keys".into(), key),
        ("revoke_key", format!("DELETE /v1/keys/{}", text(&key_id)), PLAIN),
    ]
}

#[tokio::test]
async fn each_reading_and_change_has_one_entry_which_outlives_erasure_and_names_no_address() {
    let app = App::start().await;
    let requests = requests(&app).await;
    for (action, route, body) in &requests {
        let answer = app.with_key(ADMIN_KEY, route, body.clone()).header("X-Actor", "Zoë").await;
        let newest = app.audit("limit=1").await[0].take();
        let expected = [action, "ADMIN_KEYS[1]", "Zoë", answer.request_id()];
        assert_eq!(
            ["action", "key", "actor", "correlation_id"].map(|it| text(&newest[it])),
            expected,
            "{}",
            answer.body
        );
    }
    let all = app.audit("").await;
    assert_eq!(all.as_array().unwrap().len(), requests.len() + 1);
    assert!(!all.to_string().contains('@'), "{all}");
    let about_ann: Vec<_> = requests[..13].iter().rev().map(|it| it.0).collect();
    assert_eq!(column(&app.audit("user_id=ann").await, "action"), about_ann);
    assert_eq!(
        column(&app.audit("action=lift_suppression").await, "reason"),
        ["Ticket 123456 from [address]"]
    );
    assert_eq!(app.audit("key=Sam").await, json!([]));
}

#[tokio::test]
async fn nothing_is_shown_or_changed_unless_its_entry_is_written() {
    let app = App::start().await;
    let requests = requests(&app).await;
    app.db().run(BREAK).await;
    let state = async || {
        let keys = app.with_key(ADMIN_KEY, "GET /v1/keys", PLAIN).await.json(200);
        (app.timeline("ann").await["receipts"].take(), app.suppressions().await, keys)
    };
    let before = state().await;
    for (_, route, body) in requests {
        let answer = app.with_key(ADMIN_KEY, &route, body).await;
        assert!(answer.status == 503 && !answer.body.contains("acme"), "{route}: {}", answer.body);
    }
    assert_eq!(state().await, before);
}

#[tokio::test]
async fn an_application_is_audited_only_for_exports_and_changes() {
    let app = App::start().await;
    app.queue("ann").await;
    app.timeline("ann").await;
    app.get("/v1/users/ann/export").await.is(200);
    app.with_key(SUPPORT_KEY, "GET /v1/users/nobody", PLAIN).await.is(404);
    app.with_key(SUPPORT_KEY, "GET /v1/stats", PLAIN).await.is(200);
    assert_eq!(column(&app.audit("").await, "key"), ["SUPPORT_KEYS[1]", "API_KEYS[1]"]);
}

#[tokio::test]
async fn behind_a_proxy_neither_another_site_nor_a_second_actor_gets_through() {
    let app = App::start().await;
    let id = app.queue("ann").await;
    app.resend_receipt(&id).header("Sec-Fetch-Site", "cross-site").await.is(403);
    app.resend_receipt(&id)
        .header("X-Actor", "Sam")
        .header("X-Actor", "Kim")
        .await
        .blames("X-Actor");
    app.resend_receipt(&id).header("Sec-Fetch-Site", "same-origin").await.is(201);
}

#[tokio::test]
async fn entries_cannot_change_and_are_archived_after_their_own_retention() {
    let mut app = App::start().await;
    app.delete("/v1/users/ann").await.is(204);
    let entries = app.audit("").await;
    for change in
        ["UPDATE audit_entries SET key = ''", "DELETE FROM audit_entries", "TRUNCATE audit_entries"]
    {
        let error = app.db().client().await.batch_execute(change).await.unwrap_err();
        assert!(error.as_db_error().unwrap().message().contains("immutable"), "{change}");
    }
    app.restart(&[("RETENTION", "1ms")]).await;
    until("the sweep", async || app.log_lines().iter().any(|line| line["message"] == "sweep"))
        .await;
    assert_eq!(app.audit("").await, entries);

    let dir = app.stage.launcher.dir.path().join("archive");
    app.restart(&[
        ("AUDIT_RETENTION", "1ms"),
        ("ARCHIVE_URL", &format!("file://{}", dir.display())),
    ])
    .await;
    until("the entry to go", async || app.audit("").await == json!([])).await;
    assert_eq!(unzip_all(&dir.join("audit")).parse::<Value>().unwrap(), entries[0]);
}
