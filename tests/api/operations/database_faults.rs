//! A database that answers, but is locked, read-only, full or unusually set up.

use std::cell::Cell;

use super::{assert_fault, check};
use crate::harness::cluster::CLUSTER;
use crate::harness::command::Launcher;
use crate::harness::database::{Database, administer};
use crate::harness::*;

/// A database's settings reach only sessions that begin afterwards.
async fn alter(db: &Database, change: &str) {
    db.client().await;
    administer(&format!("ALTER DATABASE {} {change}", db.name)).await;
    db.sessions(
        "CASE WHEN pid <> pg_backend_pid() AND datname = current_database() \
         THEN pg_terminate_backend(pid) END",
    )
    .await;
}

#[tokio::test]
async fn statements_that_were_given_up_on_end_and_leave_no_backends_behind() {
    let app = Stage::new().await.start_as("api", &[("DATABASE_POOL_SIZE", "4")]).await;
    app.create("ann", PLAIN).await;
    let lock = app.db().session().await;
    lock.batch_execute("BEGIN; LOCK users").await.unwrap();

    let (most, finished) = (Cell::new(0), Cell::new(false));
    let waiting = async || app.db().sessions("wait_event_type = 'Lock'").await;
    let read = async {
        for _ in 0..3 {
            assert_eq!(count_status(&race(8, |_| app.get("/v1/users/ann")).await, 503), 8);
        }
        finished.set(true);
    };
    let watch = until("the readers to give up", async || {
        most.set(most.get().max(waiting().await));
        finished.get()
    });
    tokio::join!(read, watch);
    assert!((4..=8).contains(&most.get()), "{} backends waited at once", most.get());
    until("the statements to end", async || waiting().await == 0).await;

    lock.batch_execute("ROLLBACK").await.unwrap();
    assert_eq!(app.user("ann").await["state"], "unverified");
}

#[tokio::test]
async fn a_read_only_database_fails_the_health_check_and_the_doctor_until_it_takes_writes() {
    let app = Stage::new().await.start_as("api", &[]).await;
    app.create("ann", PLAIN).await;
    assert_eq!(app.metric("database_up").await, 1.0);

    alter(app.db(), "SET default_transaction_read_only = on").await;
    until("the health check to say so", async || {
        let answer = app.open("/healthz").await;
        answer.status == 503 && answer.body.contains("read-only")
    })
    .await;
    app.ask(RESET, "ann", PLAIN).await.problem(503, "unavailable");
    assert_fault(&check(&app, "database").await, "read-only");
    assert_eq!(app.metric("database_up").await, 0.0);
    app.open("/livez").await.is(200);

    alter(app.db(), "RESET default_transaction_read_only").await;
    until("health to return", async || app.open("/healthz").await.status == 200).await;
    assert_eq!(check(&app, "database").await["status"], "ok");
}

/// Each table that has no page yet is put on `/dev/full`, so PostgreSQL itself gets ENOSPC.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_fails_the_doctor() {
    let stage = Stage::new().await;
    let empty_tables = "
        SELECT current_setting('data_directory') || '/' || pg_relation_filepath(oid) FROM pg_class
        WHERE relnamespace = 'counterfoil'::regnamespace AND relkind = 'r' AND pg_relation_size(oid) = 0";
    for row in stage.db.client().await.query(empty_tables, &[]).await.unwrap() {
        let file: &str = row.get(0);
        std::fs::remove_file(file).unwrap();
        std::os::unix::fs::symlink("/dev/full", file).unwrap();
    }
    let app = stage.start_as("api", &[]).await;
    let refused = app.put("/v1/users/ann", json!({"email": "ann@acme.test"})).await;
    refused.problem(503, "unavailable");
    assert_fault(&check(&app, "database").await, "disk is full");
    assert!(app.cli(&["doctor"]).await.failed().contains("disk is full"));
}

#[tokio::test]
async fn the_output_formats_of_the_database_make_no_difference() {
    let stage = Stage::new().await;
    for setting in [
        "bytea_output = escape",
        "datestyle = 'SQL, DMY'",
        "intervalstyle = sql_standard",
        "extra_float_digits = -3",
    ] {
        alter(&stage.db, &format!("SET {setting}")).await;
    }
    let app = stage.start(&[]).await;
    app.consume(&app.sign_up("ann").await.token()).await.is(200);
    let email = app.send(RESET, "ann", json!({"method": "code"})).await;
    for replayed in [false, true] {
        let answer = app.redeem_code(RESET, "ann", email.code()).idempotent("key").await;
        assert_eq!((answer.status, answer.replayed()), (200, replayed));
    }
    let email = app.send(MAGIC, "ann", json!({"binding": BINDING})).await;
    app.redeem_bound(MAGIC, &email.token(), BINDING).await.is(200);
}

#[tokio::test]
async fn a_database_that_is_not_utf8_is_named_by_migrate_the_doctor_and_the_request() {
    let name = format!("latin_{}", uuid::Uuid::new_v4().simple());
    administer(&format!("CREATE DATABASE {name} TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'"))
        .await;
    let url = CLUSTER.product_url(&name);
    let settings = [("DATABASE_URL", url.as_str())];
    let migrated = Launcher::bare().run(&["migrate"], &settings).await;
    assert!(migrated.stderr.contains("LATIN1") && migrated.stderr.contains("UTF8"), "{migrated:?}");
    migrated.succeeded();

    let app = Stage::new().await.start(&settings).await;
    assert_fault(&check(&app, "encoding").await, "LATIN1");
    let named = |name| json!({"email": "ann@acme.test", "variables": {"name": name}});
    app.ask(VERIFICATION, "ann", named("山田")).await.blames("encoding");
    app.send(VERIFICATION, "ann", named("Zoë")).await;
}

#[tokio::test]
async fn an_archive_that_cannot_be_written_is_counted_and_fails_the_doctor_of_any_process() {
    let mut app = App::start().await;
    app.consume(&app.sign_up("ann").await.token()).await.is(200);
    app.settle("ann").await;
    let obstacle = app.stage.launcher.write("archive", "a file where the folder should be");
    let url = format!("file://{}/mail", obstacle.display());
    let settings = [("RETENTION", "1ms"), ("ARCHIVE_URL", &url)];
    app.restart(&settings).await;
    until("the failure to be counted", async || app.metric("archive_failures").await > 0.0).await;
    assert!(app.metric("sweep_failures").await > 0.0);
    let api = app.stage.serve("api", &[]).await;
    let fault = check(&api, "retention").await;
    assert_fault(&fault, "archive");
    assert!(text(&fault["remedy"]).contains("ARCHIVE_URL"));

    std::fs::remove_file(obstacle).unwrap();
    app.restart(&settings).await;
    until("the fault to clear", async || check(&api, "retention").await["status"] == "ok").await;
}

#[tokio::test]
async fn a_sweep_that_never_comes_is_a_warning_after_an_hour() {
    let app = Stage::new().await.start_as("api", &[]).await;
    assert_eq!(check(&app, "retention").await["status"], "ok");
    app.db().change("UPDATE migrations SET applied_at = now() - interval '61 minutes'").await;
    assert_eq!(check(&app, "retention").await["status"], "warning");
}
