//! Settings from files, among Kubernetes' variables, and at their edges.

use super::{assert_fault, check};
use crate::harness::command::Launcher;
use crate::harness::*;

#[tokio::test]
async fn secrets_come_from_files() {
    let mut stage = Stage::new().await;
    let second_key = "second-api-key-for-tests-0123456789abcdef";
    for (name, content) in [
        ("DATABASE_URL", format!("{}\n", stage.db.url())),
        ("SMTP_URL", format!("\u{feff}{}\r\n", stage.smtp.url())),
        ("API_KEYS", format!("{API_KEY}\r\n{second_key}\r\n")),
        ("SUPPORT_KEYS", SUPPORT_KEY.to_owned()),
        ("TOKEN_KEYS", format!("{TOKEN_KEY}\n")),
    ] {
        let file = stage.launcher.write(name, content);
        stage.launcher.set(&[(name, ""), (&format!("{name}_FILE"), file.to_str().unwrap())]);
    }
    let mut app = stage.start(&[]).await;
    let email = app.sign_up("ann").await;
    for key in [second_key, SUPPORT_KEY] {
        app.open("/v1/users/ann").bearer(key).await.is(200);
    }

    let client = Launcher::bare();
    let (url, key) = (format!("http://{}", app.address), client.write("key", API_KEY));
    let settings = [("PUBLIC_URL", url.as_str()), ("API_KEY_FILE", key.to_str().unwrap())];
    until("a clean report", async || client.run(&["doctor"], &settings).await.code == Some(0))
        .await;

    // The key is the same one, wherever it comes from.
    let coded = app.send(RESET, "ann", json!({"method": "code"})).await;
    app.restart(&[("TOKEN_KEYS_FILE", ""), ("TOKEN_KEYS", TOKEN_KEY)]).await;
    app.consume(&email.token()).await.is(200);
    app.redeem_code(RESET, "ann", coded.code()).await.is(200);
}

#[tokio::test]
async fn a_bad_file_stops_the_start_with_its_cause_and_without_its_content() {
    let stage = Stage::new().await;
    let file = |name, content: &[u8]| stage.launcher.write(name, content).display().to_string();
    for (path, also_given, cause) in [
        ("missing".to_owned(), "", "cannot be read"),
        (file("empty", b"\n"), "", "empty"),
        (file("utf16", b"h\0u\0n\0"), "", "UTF-8"),
        (file("huge", &vec![b'a'; 2 << 20]), "", "1 MiB"),
        (file("short", b"hunter2"), "", "32 characters"),
        (file("good", TOKEN_KEY.as_bytes()), TOKEN_KEY, "both"),
    ] {
        let settings = [("TOKEN_KEYS", also_given), ("TOKEN_KEYS_FILE", &path)];
        let said = stage.launcher.run(&["serve"], &settings).await.failed();
        assert!(said.contains("COUNTERFOIL_TOKEN_KEYS_FILE") && said.contains(cause), "{said}");
        assert!(said.lines().count() == 1 && !said.contains("hunter2"), "{said}");
    }
    let said = stage.launcher.run(&["serve"], &[("TOKEN_KEY_FILE", "x")]).await.failed();
    assert!(said.contains("did you mean COUNTERFOIL_TOKEN_KEYS_FILE?"), "{said}");
}

#[tokio::test]
async fn the_variables_of_a_kubernetes_service_are_ignored() {
    let stage = Stage::new().await;
    let mut given = Vec::new();
    for service in ["", "DB_"] {
        for (name, value) in [
            ("SERVICE_HOST", "10.96.0.11"),
            ("SERVICE_PORT", "8080"),
            ("SERVICE_PORT_HTTP_METRICS", "8080"),
            ("PORT", "tcp://10.96.0.11:8080"),
            ("PORT_8080_TCP", "tcp://10.96.0.11:8080"),
            ("PORT_8080_TCP_PROTO", "tcp"),
            ("PORT_8080_TCP_PORT", "8080"),
            ("PORT_8080_TCP_ADDR", "10.96.0.11"),
        ] {
            given.push((format!("{service}{name}"), value));
        }
    }
    let given: Vec<_> = given.iter().map(|(name, value)| (name.as_str(), *value)).collect();
    stage.serve("api", &given).await.open("/healthz").await.is(200);

    let guess = stage.launcher.run(&["serve"], &[("PORT", "8080")]).await.failed();
    assert!(guess.contains("COUNTERFOIL_PORT is not a setting"), "{guess}");
}

#[tokio::test]
async fn a_senders_name_needs_no_quotes() {
    let mut app = App::start().await;
    let names =
        ["Acme, Inc.", "Acme (EU)", "[staging] Acme", "Müller & Söhne, Köln", "7\" Records"];
    for (index, name) in names.into_iter().enumerate() {
        app.restart(&[("MAIL_FROM", &format!("{name} <hello@sender.test>"))]).await;
        let email = app.sign_up(&format!("user-{index}")).await;
        let from = email.header("from");
        assert!(from.ends_with("<hello@sender.test>"), "{from}");
        assert!(from.replace('\\', "").contains(name), "{from}");
    }
    for wrong in ["a@sender.test, B <b@sender.test>", "A\r\nBcc: x <a@sender.test>", "Acme"] {
        let said = app.stage.launcher.run(&["serve"], &[("MAIL_FROM", wrong)]).await.failed();
        assert!(said.contains("MAIL_FROM"), "{said}");
    }
}

#[tokio::test]
async fn a_lifetime_of_zero_is_a_warning_at_the_start_and_a_fault_for_the_doctor() {
    let stage = Stage::new().await;
    for name in ["EMAIL_VERIFICATION_TTL", "CODE_TTL"] {
        let server = stage.serve("api", &[(name, "0s")]).await;
        let warns = |line: &Value| line["level"] == "WARN" && line.to_string().contains(name);
        assert!(server.log_lines().iter().any(warns), "{}", server.log());
        assert_fault(&check(&server, "settings").await, name);
    }
}
