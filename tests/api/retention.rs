//! The sweep that `serve` makes at start.

use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::harness::*;

const AT_ONCE: (&str, &str) = ("RETENTION", "1ms");

/// Leaves `ann` verified, with two finished receipts, and returns the second one's id.
async fn finished_history(app: &App) -> String {
    app.send(
        VERIFICATION,
        "ann",
        json!({"email": "Ann@gamil.com", "variables": {"name": "Annabel"}}),
    )
    .await;
    let email = app.send(VERIFICATION, "ann", PLAIN).await;
    app.consume(&email.token()).await.is(200);
    app.settle("ann").await;
    email.receipt_id().to_owned()
}

async fn swept(app: &App) {
    until("the sweep", async || {
        app.receipts("ann").await.is_empty() && app.events("user_id=ann").await.is_empty()
    })
    .await;
}

pub fn unzip_all(dir: &Path) -> String {
    let mut lines = String::new();
    for entry in std::fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            lines += &unzip_all(&path);
        } else {
            MultiGzDecoder::new(std::fs::File::open(path).unwrap())
                .read_to_string(&mut lines)
                .unwrap();
        }
    }
    lines
}

#[tokio::test]
async fn old_receipts_go_but_numbers_and_cursors_carry_on() {
    let mut app = App::with(NO_COOLDOWN).await;
    let receipt_id = finished_history(&app).await;
    let cursor = app.get("/v1/events").await.json(200)["next_cursor"].take();
    app.restart(&[AT_ONCE]).await;
    swept(&app).await;
    app.get(&format!("/v1/receipts/{receipt_id}")).await.problem(404, "not_found");
    for table in ["email_verification_tokens", "outbox", "delivery_tries"] {
        assert_eq!(app.db().count(table).await, 0, "{table}");
    }
    assert_eq!(app.user("ann").await["state"], "verified");

    app.restart(&[]).await;
    assert_eq!(app.ask(VERIFICATION, "ann", PLAIN).await.json(201)["attempt_number"], 3);
    assert_eq!(app.events(&format!("after={}", text(&cursor))).await.len(), 1);
}

#[tokio::test]
async fn a_live_token_an_unfinished_delivery_and_a_suppression_are_kept() {
    let mut app = App::with(NO_COOLDOWN).await;
    finished_history(&app).await;
    let live = app.sign_up("bob").await;
    app.bounce("dan").await;
    app.revoke("dan", json!({})).await.is(200);
    app.smtp().always(Behaviour::RefuseRecipient("451 4.7.1 Try again later"));
    let unsent = app.queue("cat").await;
    app.server.stop().await;
    app.db()
        .change(&format!(
            "UPDATE outbox SET due_at = now() + interval '1 hour' WHERE receipt_id = '{unsent}'"
        ))
        .await;
    app.db()
        .change("UPDATE email_verification_tokens SET expires_at = now() WHERE user_id = 'cat'")
        .await;

    app.server = app.stage.serve("all", &[AT_ONCE]).await;
    swept(&app).await;
    assert_eq!(app.receipt(&unsent).await["delivery"]["state"], "pending");
    app.consume(&live.token()).await.is(200);
    assert_eq!(app.decision(VERIFICATION, "dan", PLAIN).await, "suppressed_undeliverable");
}

#[tokio::test]
async fn expired_records_and_counters_go_while_recent_receipts_stay() {
    let mut app = App::with(&[("IP_LIMIT", "5/1m")]).await;
    app.create_verified("ann").await;
    app.resend("ann@acme.test").idempotent("old").await.is(202);
    assert!(app.db().count("rate_counters").await > 0);
    app.db().pass("2 hours").await;
    app.ask(VERIFICATION, "ann", PLAIN).idempotent("new").await.is(201);
    app.restart(&[]).await;
    until("the sweep", async || {
        app.db().count("rate_counters").await == 0
            && app.db().count("idempotency_records").await == 1
    })
    .await;
    assert_eq!(app.receipts("ann").await.len(), 2);
}

#[tokio::test]
async fn a_failed_archive_deletes_nothing_and_a_good_one_holds_nothing_personal() {
    let mut app = App::with(NO_COOLDOWN).await;
    finished_history(&app).await;
    let (receipts, events) = (app.receipts("ann").await, app.events("").await);
    let obstacle = app.stage.launcher.write("archive", "a file where the folder should be");
    let dir = obstacle.join("mail");
    let url = format!("file://{}", dir.display());
    let settings = [AT_ONCE, ("ARCHIVE_URL", &url)];
    app.restart(&settings).await;
    until("the failure to be logged", async || {
        app.log_lines().iter().any(|line| {
            line["level"] != "INFO" && line.to_string().to_lowercase().contains("archive")
        })
    })
    .await;
    assert_eq!(
        (app.receipts("ann").await, app.events("").await),
        (receipts.clone(), events.clone())
    );

    std::fs::remove_file(obstacle).unwrap();
    app.restart(&settings).await;
    swept(&app).await;
    let archive = unzip_all(&dir);
    let lines: Vec<Value> =
        archive.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for receipt in receipts {
        assert!(lines.iter().any(
            |line| line["receipt_id"] == receipt["receipt_id"] && line["decision"] == "queued"
        ));
    }
    assert!(events.iter().all(|event| lines.iter().any(|line| line["id"] == event["id"])));
    assert!(!archive.contains('@') && !archive.contains("Annabel"), "{archive}");
}
