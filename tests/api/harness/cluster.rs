//! The one PostgreSQL server that every test shares.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use counterfoil::postgres::{PrivatePostgres, hand_over};
use url::Url;

use super::certificates::Identity;
use super::pgbouncer::PgBouncer;

pub static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);

pub struct Cluster {
    /// Signed the server's certificate, which names `localhost` and no IP address.
    pub authority: PathBuf,
    postgres: PrivatePostgres,
    pgbouncer: Option<PgBouncer>,
    _sweeper: Child,
}

impl Cluster {
    fn start() -> Self {
        let dir = tempfile::Builder::new().prefix("counterfoil-api-").tempdir().unwrap().keep();
        fs::set_permissions(&dir, Permissions::from_mode(0o755)).unwrap();
        // A static is never dropped. The pause lets PostgreSQL stop first.
        let sweeper = outlive_by(r#"read -r _; sleep 3; rm -rf "$1""#, &dir);

        let authority = Identity::authority("Test authority");
        let server = authority.issue("localhost");
        let [root, certificate, key] =
            ["root.crt", "server.crt", "server.key"].map(|it| dir.join(it));
        fs::write(&root, authority.pem()).unwrap();
        fs::write(&certificate, server.pem()).unwrap();
        fs::write(&key, server.key.private_key_to_pem_pkcs8().unwrap()).unwrap();
        fs::set_permissions(&key, Permissions::from_mode(0o600)).unwrap();
        hand_over(&key).unwrap();

        let settings = [
            ("fsync", "off"),
            ("full_page_writes", "off"),
            ("autovacuum", "off"),
            ("max_connections", "500"),
            ("ssl", "on"),
            ("ssl_cert_file", certificate.to_str().unwrap()),
            ("ssl_key_file", key.to_str().unwrap()),
            // Not UTC, and not a whole hour, so that leaning on the server's zone shows.
            ("timezone", "Asia/Kathmandu"),
        ];
        let postgres = PrivatePostgres::start(&dir.join("postgres"), &settings).unwrap();
        let pgbouncer = std::env::var("TEST_PGBOUNCER")
            .is_ok_and(|value| value == "1")
            .then(|| PgBouncer::start(&dir, &postgres.url("postgres").parse().unwrap()));
        Self { authority: root, postgres, pgbouncer, _sweeper: sweeper }
    }

    pub fn direct_url(&self, database: &str) -> Url {
        let mut url: Url = self.postgres.url(database).parse().unwrap();
        url.set_query(Some("sslmode=disable"));
        url
    }

    /// What the product is given: through PgBouncer when `TEST_PGBOUNCER=1`.
    pub fn product_url(&self, database: &str) -> Url {
        let mut url = self.direct_url(database);
        if let Some(pgbouncer) = &self.pgbouncer {
            url.set_port(Some(pgbouncer.port)).unwrap();
        }
        url
    }
}

/// Runs a script whose `read` returns when this process ends, however it ends.
pub fn outlive_by(script: &str, argument: &Path) -> Child {
    Command::new("sh")
        .args(["-c", script, "sh"])
        .arg(argument)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}
