//! Changing the schema while it is in use.

use crate::support::command::Outcome;
use crate::support::*;

#[tokio::test]
async fn a_migration_that_waits_behind_a_dump_lets_requests_pass_and_then_finishes() {
    let app = App::start().await;
    let forget = "DELETE FROM migrations WHERE version >= 6";
    app.db().run(forget).await;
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
async fn the_previous_releases_functions_are_kept_and_older_ones_are_dropped() {
    let stage = Stage::new().await;
    let earlier = "
        CREATE FUNCTION v1_old() RETURNS integer RETURN 1;
        CREATE FUNCTION v2_old() RETURNS integer RETURN 2;
        DELETE FROM functions;
        INSERT INTO functions VALUES ('v1', '', 1), ('v2', '', 2)";
    stage.db.run(earlier).await;
    stage.launcher.run(&["migrate"], &[]).await.succeeded();
    let others = format!(
        "pg_proc WHERE pronamespace = 'counterfoil'::regnamespace AND proname !~ '^v{}_|^refuse_'",
        counterfoil_migrations::version()
    );
    assert_eq!(stage.db.count(&others).await, 1);
    assert_eq!(stage.db.count(&format!("{others} AND proname = 'v2_old'")).await, 1);
    assert_eq!(stage.db.count("functions").await, 2);
}

#[tokio::test]
async fn a_release_whose_functions_are_gone_is_not_ready_and_does_not_bring_them_back() {
    let app = App::start().await;
    let later =
        "INSERT INTO migrations (version) VALUES (9999); UPDATE functions SET version = 9999";
    app.db().run(later).await;
    app.stage.launcher.run(&["migrate"], &[]).await.succeeded();
    app.get("/healthz").await.is(503);
}
