//! Changing the schema while it is in use.

use counterfoil_shared::store::db::DatabaseAddress;
use counterfoil_shared::store::schema;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::command::Outcome;
use crate::harness::*;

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

/// Passes a connection on, and fails the commit of a hashed password in the words that Neon is reported to use.
async fn as_neon(client: TcpStream, port: u16) -> std::io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", port)).await?;
    let ((mut asked, mut answers), (mut answered, mut requests)) =
        (client.into_split(), server.into_split());
    tokio::spawn(async move { tokio::io::copy(&mut answered, &mut answers).await });
    let (mut kind, mut has_a_hash) = (Vec::new(), false);
    loop {
        let mut body = vec![0; asked.read_u32().await? as usize - 4];
        asked.read_exact(&mut body).await?;
        has_a_hash |= String::from_utf8_lossy(&body).contains("'SCRAM-SHA-256$");
        if body == b"COMMIT\0" && std::mem::take(&mut has_a_hash) {
            body = b"DO $$ BEGIN RAISE 'Neon only supports being given plaintext passwords' USING ERRCODE = 'XX000'; END $$\0".into();
        }
        let length = (body.len() as u32 + 4).to_be_bytes();
        requests.write_all(&[&kind[..], &length, &body].concat()).await?;
        kind = vec![asked.read_u8().await?];
    }
}

#[tokio::test]
async fn a_host_that_takes_no_hashed_password_is_given_the_plain_one() {
    let (db, listener) =
        (database::Database::empty().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let mut url = cluster::CLUSTER.direct_url(&db.name);
    let port = url.port().unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    url.set_query(Some("sslmode=disable"));
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(as_neon(client, port));
        }
    });
    let (owner, role): (DatabaseAddress, _) =
        (url.as_str().parse().unwrap(), format!("{}_app", db.name));
    schema::migrate(&owner, Some(&owner.as_user(&role, "it's a secret"))).await.unwrap();
    let made = format!("pg_authid WHERE rolname = '{role}' AND rolpassword IS NOT NULL");
    assert_eq!((db.count(&made).await, db.count("functions").await > 0), (1, true));
}
