//! Changing the schema while it is in use.

use crate::support::command::Outcome;
use crate::support::*;

const COUNT_HITS: &str = "pg_proc WHERE proname = 'count_hits' AND prosrc LIKE '%a later text%'";

#[tokio::test]
async fn a_migration_that_waits_behind_a_dump_lets_requests_pass_and_then_finishes() {
    let app = App::start().await;
    let forget = "DELETE FROM migrations WHERE version >= 6";
    app.db().client().await.batch_execute(forget).await.unwrap();
    let dump = app.db().session().await;
    let locks = "BEGIN; LOCK users, auth_email_attempts, email_verification_tokens, outbox IN ACCESS SHARE MODE";
    dump.batch_execute(locks).await.unwrap();

    let mut command = app.stage.launcher.command(&["migrate"], &[]);
    let migration = tokio::spawn(async move { Outcome::of(&mut command).await });
    // A request gives up on a lock after two seconds, so each of these would fail behind it.
    for n in 0..5 {
        app.db().someone_waits_for_a_lock().await;
        app.consume(&app.sign_up(&format!("user-{n}")).await.token()).await.is(200);
    }
    assert!(!migration.is_finished());
    dump.batch_execute("COMMIT").await.unwrap();
    migration.await.unwrap().succeeded();
    app.get("/healthz").await.is(200);
}

#[tokio::test]
async fn a_changed_function_is_replaced_but_never_by_an_older_release() {
    let stage = Stage::new().await;
    let later = "
        CREATE OR REPLACE FUNCTION count_hits(quota jsonb, added bigint) RETURNS json
        LANGUAGE sql AS $$ SELECT to_json('a later text'::text) $$;
        UPDATE functions SET checksum = 'other' WHERE name = 'count_hits';
        INSERT INTO migrations (version) VALUES (9999)";
    stage.db.client().await.batch_execute(later).await.unwrap();
    stage.launcher.run(&["migrate"], &[]).await.succeeded();
    assert_eq!(stage.db.count(COUNT_HITS).await, 1);

    stage.db.change("DELETE FROM migrations WHERE version = 9999").await;
    stage.launcher.run(&["migrate"], &[]).await.succeeded();
    assert_eq!(stage.db.count(COUNT_HITS).await, 0);
}
