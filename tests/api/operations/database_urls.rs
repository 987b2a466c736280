//! The URLs that hosted databases and other drivers hand out.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use counterfoil::postgres::{PrivatePostgres, hand_over};
use openssl::symm::Cipher;
use url::Url;

use crate::harness::certificates::Identity;
use crate::harness::cluster::CLUSTER;
use crate::harness::command::{Launcher, Outcome};
use crate::harness::database::Database;
use crate::harness::*;

#[tokio::test]
async fn the_options_of_other_drivers_do_no_harm() {
    let stage = Stage::new().await;
    for query in [
        "schema=public",
        "pgbouncer=true&connection_limit=1&pool_timeout=20",
        "target_session_attrs=primary",
        "sslmode=require&supa=base-pooler.x",
        "sslmode=require&channel_binding=require",
        "ssl=true&gssencmode=disable&keepalives_count=3",
    ] {
        let mut url = CLUSTER.direct_url(&stage.db.name);
        url.set_query(Some(query));
        let server = stage.serve("api", &[("DATABASE_URL", url.as_str())]).await;
        assert_eq!(server.open("/healthz").await.status, 200, "{query}");
    }
}

#[tokio::test]
async fn pgpassword_serves_a_url_that_has_no_password() {
    let db = Database::migrated().await;
    let (whole, mut bare) = (db.url(), db.url());
    bare.set_password(None).unwrap();
    let launcher = Launcher::bare();
    let migrate = async |url: &Url, password: &str| {
        let mut command = launcher.command(&["migrate"], &[("DATABASE_URL", url.as_str())]);
        Outcome::of(command.env("PGPASSWORD", password)).await
    };
    migrate(&bare, whole.password().unwrap()).await.succeeded();
    migrate(&whole, "meant for another database").await.succeeded();
    assert!(migrate(&bare, "wrong").await.failed().to_lowercase().contains("auth"));
}

#[tokio::test]
async fn a_fault_is_reported_under_the_name_that_was_used() {
    let mut stage = Stage::new().await;
    stage.launcher.set(&[("DATABASE_URL", "")]);
    for (query, cause) in [
        ("ssl_mode=require", "ssl_mode"),
        ("sslmode=verify-full&sslrootcert=missing.pem", "sslrootcert cannot be read"),
    ] {
        for subcommand in ["serve", "migrate"] {
            let mut command = stage.launcher.command(&[subcommand], &[]);
            command.env("DATABASE_URL", format!("postgres://u:hunter2@127.0.0.1/d?{query}"));
            let said = Outcome::of(&mut command).await.failed();
            assert!(said.starts_with("DATABASE_URL ") && said.contains(cause), "{said}");
            assert!(!said.contains("hunter2"), "{said}");
        }
    }
}

#[tokio::test]
async fn a_client_certificate_is_shown_to_a_server_that_demands_one() {
    let launcher = Launcher::bare();
    fs::set_permissions(launcher.dir.path(), Permissions::from_mode(0o755)).unwrap();
    let file = |name, content: Vec<u8>| launcher.write(name, content).display().to_string();
    let authority = Identity::authority("Test authority");
    // What the authority issues is for servers only, so the client shows the authority's own.
    let (server, client) = (authority.issue("localhost"), &authority);
    let server_key = file("server.key", server.key.private_key_to_pem_pkcs8().unwrap());
    fs::set_permissions(&server_key, Permissions::from_mode(0o600)).unwrap();
    hand_over(server_key.as_ref()).unwrap();
    let rules = b"hostssl all all all scram-sha-256 clientcert=verify-ca\n";
    let settings = [
        ("fsync", "off"),
        ("ssl", "on"),
        ("ssl_cert_file", &file("server.crt", server.pem())),
        ("ssl_key_file", &server_key),
        ("ssl_ca_file", &file("root.crt", authority.pem())),
        ("hba_file", &file("hba.conf", rules.to_vec())),
    ];
    let postgres = PrivatePostgres::start(&launcher.dir.path().join("data"), &settings).unwrap();

    file("client.crt", client.pem());
    file("pkcs8.key", client.key.private_key_to_pem_pkcs8().unwrap());
    file("traditional.key", client.key.ec_key().unwrap().private_key_to_pem().unwrap());
    let locked = client.key.private_key_to_pem_pkcs8_passphrase(Cipher::aes_128_cbc(), b"open");
    file("locked.key", locked.unwrap());
    let migrate = async |options: &str| {
        let mut url: Url = postgres.url("postgres").parse().unwrap();
        url.set_query(Some(&format!("sslmode=require&sslrootcert=root.crt&{options}")));
        launcher.run(&["migrate"], &[("DATABASE_URL", url.as_str())]).await
    };
    for key in ["pkcs8.key", "traditional.key", "locked.key&sslpassword=open"] {
        migrate(&format!("sslcert=client.crt&sslkey={key}")).await.succeeded();
    }
    for (options, cause) in [
        ("", "client certificate"),
        ("sslcert=client.crt", "sslcert and sslkey together"),
        ("sslcert=client.crt&sslkey=locked.key", "sslpassword"),
        ("sslcert=pkcs8.key&sslkey=pkcs8.key", "sslcert holds no"),
    ] {
        let said = migrate(options).await.failed();
        assert!(said.contains(cause), "{said}");
    }
}
