//! The labelled series, and what the probes say while the database is down.

use crate::harness::*;

#[tokio::test]
async fn series_are_labelled_by_flow_transport_and_outcome_beside_the_plain_totals() {
    let app = App::start().await;
    app.consume(&app.sign_up("ann").await.token()).await.is(200);
    app.send(RESET, "ann", PLAIN).await;
    app.ask(RESET, "ann", PLAIN).await.is(201);
    app.get("/v1/users/nobody").await.is(404);
    until("both to be counted", async || app.metric("delivery_sent").await == 2.0).await;

    for (series, value) in [
        ("decision_queued", 2.0),
        (r#"decisions_total{flow="password_reset",outcome="queued"}"#, 1.0),
        (r#"decisions_total{flow="password_reset",outcome="suppressed_cooldown"}"#, 1.0),
        (r#"presentations_total{flow="email_verification",outcome="consumed"}"#, 1.0),
        (r#"deliveries_total{flow="password_reset",outcome="sent"}"#, 1.0),
        (r#"tries_total{transport="127.0.0.1",outcome="accepted"}"#, 2.0),
        (r#"try_duration_seconds_count{transport="127.0.0.1"}"#, 2.0),
        (r#"time_to_send_seconds_count{flow="password_reset",transport="127.0.0.1"}"#, 1.0),
        (r#"responses_total{route="/v1/users/{user_id}",status="404"}"#, 1.0),
        (r#"request_duration_seconds_count{route="/v1/auth-emails"}"#, 3.0),
    ] {
        until(series, async || app.get("/metrics").await.body.contains(series)).await;
        assert_eq!(app.metric(series).await, value, "{series}");
    }
    let page = app.get("/metrics").await.body;
    assert!(!page.contains("nobody"), "{page}");
    assert_eq!(page.matches("# HELP ").count(), page.matches("# TYPE ").count());
}

#[tokio::test]
async fn every_role_is_alive_and_gives_metrics_while_the_database_is_down() {
    let stage = Stage::new().await;
    let down = format!("postgres://user:secret@{}/db", smtp::closed_port());
    for role in ["all", "api", "worker"] {
        let server = stage.serve(role, &[("DATABASE_URL", &down)]).await;
        server.open("/livez").await.is(200);
        server.open("/healthz").await.is(503);
        assert_eq!(server.metric("database_up").await, 0.0);
    }
}
