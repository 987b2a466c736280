//! The first-day faults, each named with a remedy.

use crate::harness::database::Database;
use crate::harness::*;

/// The names of the checks that are not `ok`.
async fn complaints(server: &Server) -> Vec<String> {
    let report = server.get("/v1/doctor").await.json(200);
    let faults =
        report["checks"].as_array().unwrap().iter().filter(|check| check["status"] != "ok");
    faults
        .inspect(|check| assert!(!text(&check["remedy"]).is_empty(), "{check}"))
        .map(|check| text(&check["name"]).to_owned())
        .collect()
}

#[tokio::test]
async fn a_healthy_service_passes_with_a_key_and_without() {
    let app = App::start().await;
    app.sign_up("ann").await;
    until("a clean report", async || complaints(&app).await.is_empty()).await;
    for said in [app.cli(&["doctor"]).await, app.stage.launcher.run(&["doctor"], &[]).await] {
        let said = said.succeeded().to_lowercase();
        for subject in ["settings", "database", "schema", "mail", "backlog"] {
            assert!(said.contains(subject), "no {subject} in {said}");
        }
    }
}

#[tokio::test]
async fn a_mail_server_that_is_down_and_a_missing_worker_are_named() {
    let app = Stage::with_mail_down().await.start_as("api", &[]).await;
    app.queue("ann").await;
    app.db().pass("1 hour").await;
    let named = complaints(&app).await.join(" ");
    assert!(
        named.contains("mail") && named.contains("backlog") && named.contains("poller"),
        "{named}"
    );
    assert!(app.cli(&["doctor"]).await.failed().contains("SMTP_URL"));
}

#[tokio::test]
async fn a_schema_that_is_behind_is_named_with_the_command_that_mends_it() {
    let (stage, empty) = (Stage::new().await, Database::empty().await);
    let app = stage.start(&[("DATABASE_URL", empty.url().as_str())]).await;
    assert!(complaints(&app).await.contains(&"schema".to_owned()));
    assert!(
        app.stage.launcher.run(&["doctor"], &[]).await.failed().contains("counterfoil migrate")
    );
}

#[tokio::test]
async fn without_a_key_it_names_local_faults() {
    let stage = Stage::new().await;
    assert!(
        stage
            .launcher
            .run(&["doctor"], &[("CODE_TTL", "soon")])
            .await
            .failed()
            .contains("CODE_TTL")
    );
    let down = format!("postgres://user:hunter2@{}/db", smtp::closed_port());
    let said = stage.launcher.run(&["doctor"], &[("DATABASE_URL", &down)]).await.failed();
    assert!(said.contains("DATABASE_URL") && !said.contains("hunter2"), "{said}");
}

#[tokio::test]
async fn a_slow_mail_server_is_given_as_long_as_a_send_would_be() {
    let app = App::with(&[("SEND_TIMEOUT", "20s")]).await;
    app.smtp().greet_after(std::time::Duration::from_secs(5));
    let hasty = app.stage.launcher.run(&["doctor"], &[("SEND_TIMEOUT", "1s")]);
    let (patient, hasty) = tokio::join!(app.cli(&["doctor"]), hasty);
    assert!(patient.succeeded().contains("The sender is accepted"));
    assert!(hasty.failed().contains("no answer came in time"));
}
