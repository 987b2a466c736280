//! `sslmode` means what it means to libpq.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::harness::certificates::Identity;
use crate::harness::cluster::CLUSTER;
use crate::harness::*;

fn url(stage: &Stage, host: &str, query: &str) -> String {
    let mut url = CLUSTER.direct_url(&stage.db.name);
    url.set_host(Some(host)).unwrap();
    url.set_query(Some(query));
    url.into()
}

#[tokio::test]
async fn verify_full_works_with_the_right_authority_and_host() {
    let stage = Stage::new().await;
    // A bundle, as RDS publishes, with the right authority not first.
    let bundle = [Identity::authority("Another").pem(), std::fs::read(&CLUSTER.authority).unwrap()];
    let bundle = stage.launcher.write("bundle.pem", bundle.concat());
    let url =
        url(&stage, "localhost", &format!("sslmode=verify-full&sslrootcert={}", bundle.display()));
    let app = stage.start(&[("DATABASE_URL", &url)]).await;
    app.consume(&app.sign_up("ann").await.token()).await.is(200);
    let encrypted = "pid IN (SELECT pid FROM pg_stat_ssl WHERE ssl)";
    assert!(app.db().sessions(encrypted).await > 0);
    assert_eq!(app.db().sessions(&format!("NOT {encrypted}")).await, 0);
}

#[tokio::test]
async fn each_mode_checks_what_it_should() {
    let stage = Stage::new().await;
    let right = CLUSTER.authority.display();
    let wrong = stage.launcher.write("wrong.pem", Identity::authority("Test authority").pem());
    let wrong = wrong.display();
    for (host, query, connects) in [
        ("localhost", format!("sslmode=verify-full&sslrootcert={right}"), true),
        ("localhost", format!("sslmode=verify-full&sslrootcert={wrong}"), false),
        ("127.0.0.1", format!("sslmode=verify-full&sslrootcert={right}"), false),
        ("localhost", "sslmode=verify-full".into(), false),
        ("127.0.0.1", format!("sslmode=verify-ca&sslrootcert={right}"), true),
        ("127.0.0.1", format!("sslmode=verify-ca&sslrootcert={wrong}"), false),
        ("127.0.0.1", "sslmode=require".into(), true),
    ] {
        println!("trying {host} with {query}");
        let outcome =
            stage.launcher.run(&["migrate"], &[("DATABASE_URL", &url(&stage, host, &query))]).await;
        if connects {
            outcome.succeeded();
        } else {
            let said = outcome.failed();
            assert!(said.contains("certificate") || said.contains("TLS"), "{said}");
        }
    }
    let url = url(&stage, "127.0.0.1", &format!("sslmode=verify-full&sslrootcert={right}"));
    stage.serve("api", &[("DATABASE_URL", &url)]).await.open("/healthz").await.is(503);
}

#[tokio::test]
async fn a_server_without_tls_is_told_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url =
        format!("postgres://user:secret@{}/db?sslmode=verify-full", listener.local_addr().unwrap());
    let decline_tls = async {
        let (mut client, _) = listener.accept().await.unwrap();
        client.read_exact(&mut [0; 8]).await.unwrap();
        client.write_all(b"N").await.unwrap();
        client.read(&mut [0; 64]).await.unwrap()
    };
    let (launcher, settings) = (command::Launcher::bare(), [("DATABASE_URL", url.as_str())]);
    let (outcome, bytes_told) = tokio::join!(launcher.run(&["migrate"], &settings), decline_tls);
    assert!(!outcome.failed().contains("secret"));
    assert_eq!(bytes_told, 0);
}
