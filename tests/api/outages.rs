//! A database that is down, silent or locked, and clients that hang up.
//!
//! That an answer comes at all while the fault lasts is what is checked here, and not how soon.

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::harness::proxy::{Link, Proxy};
use crate::harness::*;

async fn behind_a_proxy(role: &str) -> (App, Proxy) {
    let stage = Stage::new().await;
    let proxy = Proxy::to(stage.db.url()).await;
    (stage.start_as(role, &[("DATABASE_URL", proxy.url.as_str())]).await, proxy)
}

async fn recovery(app: &App) {
    until("health to return", async || app.open("/healthz").await.status == 200).await;
}

#[tokio::test]
async fn with_the_database_down_the_answer_is_503_until_it_returns() {
    let (app, proxy) = behind_a_proxy("all").await;
    let token = app.sign_up("ann").await.token();
    app.settle("ann").await;
    proxy.set(Link::Cut);
    let calls = [
        app.open("/healthz"),
        app.consume(&token),
        app.resend("ann@acme.test"),
        app.get("/v1/events"),
        app.ask(RESET, "ann", PLAIN),
    ];
    for answer in futures_util::future::join_all(calls.map(IntoFuture::into_future)).await {
        answer.problem(503, "unavailable");
    }
    app.press(&token).await.page(503);

    // None of these needs the database.
    app.open(&format!("/confirm?token={token}")).await.page(200);
    app.consume(&"a".repeat(129)).await.problem(400, "invalid_token");
    app.consume(&"a".repeat(3000)).await.problem(413, "payload_too_large");
    app.resend("not an address").await.problem(400, "invalid_email");

    proxy.set(Link::Up);
    recovery(&app).await;
    app.consume(&token).await.is(200);
    app.send(RESET, "ann", PLAIN).await;
}

#[tokio::test]
async fn a_database_that_stops_answering_is_given_up_on() {
    let (app, proxy) = behind_a_proxy("api").await;
    app.create("ann", PLAIN).await;
    proxy.set(Link::Silent);
    for answer in race(20, |_| app.get("/v1/users/ann")).await {
        answer.problem(503, "unavailable");
    }
    proxy.set(Link::Up);
    recovery(&app).await;
    assert_eq!(app.update("ann", json!({"verified": true})).await["state"], "verified");
}

#[tokio::test]
async fn serve_starts_before_its_database() {
    let stage = Stage::new().await;
    let proxy = Proxy::to(stage.db.url()).await;
    proxy.set(Link::Cut);
    let app = stage.start(&[("DATABASE_URL", proxy.url.as_str())]).await;
    app.open("/healthz").await.problem(503, "unavailable");
    proxy.set(Link::Up);
    recovery(&app).await;
    app.sign_up("ann").await;
}

#[tokio::test]
async fn connections_that_the_server_ended_are_replaced_unnoticed() {
    let app = Stage::new().await.start_as("api", &[]).await;
    race(8, |n| app.put(&format!("/v1/users/{n}"), json!({"email": format!("u{n}@acme.test")})))
        .await;
    assert!(app.db().sessions("CASE WHEN pid <> pg_backend_pid() AND datname = current_database() THEN pg_terminate_backend(pid) END").await > 0);
    until("them to end", async || app.db().sessions("true").await == 0).await;
    app.queue("ann").await;
}

#[tokio::test]
async fn a_stuck_row_costs_only_its_own_requests() {
    let app = App::with(&[("DATABASE_POOL_SIZE", "4")]).await;
    let token = app.sign_up("ann").await.token();
    app.settle("ann").await;
    let lock = app.db().lock_user("ann").await;
    for answer in race(4, |_| app.consume(&token)).await {
        answer.problem(503, "unavailable");
    }
    app.consume(&app.sign_up("bob").await.token()).await.is(200);
    lock.batch_execute("ROLLBACK").await.unwrap();
    assert_eq!(app.user("ann").await["state"], "unverified");
    app.consume(&token).await.is(200);
}

#[tokio::test]
async fn a_client_that_hangs_up_leaves_no_transaction_open() {
    let app = Stage::new().await.start_as("api", &[("DATABASE_POOL_SIZE", "1")]).await;
    app.create("ann", PLAIN).await;
    let lock = app.db().lock_user("ann").await;
    let body = json!({"flow": VERIFICATION, "user_id": "ann"}).to_string();
    let request = format!(
        "POST {AUTH_EMAILS} HTTP/1.1\r\nhost: test\r\nauthorization: Bearer {API_KEY}\r\n\
         idempotency-key: key\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut client = TcpStream::connect(&app.address).await.unwrap();
    client.write_all(request.as_bytes()).await.unwrap();
    app.db().someone_waits_for_a_lock().await;
    drop(client);
    // A whole exchange later, the server has seen the hang-up.
    app.open("/openapi.json").await.is(200);
    lock.batch_execute("COMMIT").await.unwrap();

    // The pool's only connection serves these, so an open transaction would hide their work.
    app.create("bob", PLAIN).await;
    assert_eq!(app.db().count("users").await, 2);
    app.ask(VERIFICATION, "ann", PLAIN).idempotent("key").await.is(201);
    assert_eq!(app.db().count("auth_email_attempts").await, 1);
    assert_eq!(app.db().sessions("state LIKE 'idle in transaction%'").await, 0);
}
