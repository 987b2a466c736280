//! A database of its own for each test, cloned from one that `counterfoil migrate` prepared.

use counterfoil_migrations::with_version;
use tokio::sync::OnceCell;
use tokio_postgres::{Client, NoTls};
use url::Url;
use uuid::Uuid;

use super::cluster::CLUSTER;
use super::command::Launcher;
use super::wait::until;

const TEMPLATE: &str = "migrated";

pub struct Database {
    pub name: String,
    client: OnceCell<Client>,
}

impl Database {
    pub async fn migrated() -> Self {
        static PREPARED: OnceCell<()> = OnceCell::const_new();
        PREPARED.get_or_init(prepare_template).await;
        Self::copy_of(TEMPLATE).await
    }

    pub async fn empty() -> Self {
        Self::copy_of("template0").await
    }

    async fn copy_of(template: &str) -> Self {
        let name = format!("test_{}", Uuid::new_v4().simple());
        administer(&format!("CREATE DATABASE {name} TEMPLATE {template}")).await;
        Self { name, client: OnceCell::new() }
    }

    pub fn url(&self) -> Url {
        CLUSTER.product_url(&self.name)
    }

    /// A session of its own, for holding a transaction open.
    pub async fn session(&self) -> Client {
        connect(&self.name).await
    }

    pub async fn client(&self) -> &Client {
        self.client.get_or_init(|| self.session()).await
    }

    pub async fn run(&self, statements: &str) {
        self.client().await.batch_execute(&with_version(statements)).await.unwrap();
    }

    /// Runs a statement that must touch a row, so that a test cannot stage nothing.
    pub async fn change(&self, statement: &str) {
        let rows = self.client().await.execute(statement, &[]).await.unwrap();
        assert!(rows > 0, "no row matched: {statement}");
    }

    /// Moves every deadline as if an interval had passed. Receipts cannot be moved.
    pub async fn pass(&self, interval: &str) {
        let times: [(&str, &[&str]); 9] = [
            ("users", &["grants_valid_from"]),
            ("addresses", &["held_until"]),
            (
                "email_verification_tokens",
                &["created_at", "expires_at", "code_expires_at", "ended_at"],
            ),
            ("outbox", &["created_at", "due_at", "expires_at"]),
            ("suppressions", &["created_at", "expires_at"]),
            ("idempotency_records", &["expires_at"]),
            ("rate_counters", &["resets_at"]),
            ("budgets", &["resets_at"]),
            ("delivery_tries", &["at"]),
        ];
        for (table, columns) in times {
            let moves: Vec<_> =
                columns.iter().map(|it| format!("{it} = {it} - interval '{interval}'")).collect();
            let statement = format!("UPDATE {table} SET {}", moves.join(", "));
            self.client().await.batch_execute(&statement).await.unwrap();
        }
    }

    pub async fn count(&self, source: &str) -> i64 {
        let query = with_version(&format!("SELECT count(*) FROM {source}"));
        self.client().await.query_one(&query, &[]).await.unwrap().get(0)
    }

    /// Counts the other sessions on this database that meet a condition.
    pub async fn sessions(&self, condition: &str) -> i64 {
        self.count(&format!(
            "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() \
             AND backend_type = 'client backend' AND {condition}"
        ))
        .await
    }

    /// Holds a user's row until the returned session commits or is dropped.
    pub async fn lock_user(&self, user_id: &str) -> Client {
        let session = self.session().await;
        session.batch_execute("BEGIN").await.unwrap();
        let lock = "SELECT 1 FROM users WHERE user_id = $1 FOR UPDATE";
        assert_eq!(session.execute(lock, &[&user_id]).await.unwrap(), 1);
        session
    }

    pub async fn someone_waits_for_a_lock(&self) {
        until("a session to wait for a lock", async || {
            self.sessions("wait_event_type = 'Lock'").await > 0
        })
        .await;
    }

    pub async fn dump(&self) -> String {
        let output =
            tokio::process::Command::new(counterfoil::postgres::program("pg_dump").unwrap())
                .arg(CLUSTER.direct_url(&self.name).as_str())
                .output()
                .await
                .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for Database {
    /// Only saves disk space, so the test does not wait for it.
    fn drop(&mut self) {
        let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        std::thread::spawn(move || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async { connect("postgres").await.batch_execute(&statement).await })
        });
    }
}

/// Whether a dump shows a value, as text or as the hex in which `bytea` is dumped.
pub fn dump_holds(dump: &str, value: &str) -> bool {
    let hex: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
    dump.to_lowercase().contains(&value.to_lowercase()) || dump.contains(&hex)
}

pub async fn administer(statement: &str) {
    connect("postgres").await.batch_execute(statement).await.unwrap();
}

async fn prepare_template() {
    administer(&format!("CREATE DATABASE {TEMPLATE}")).await;
    // Never through PgBouncer, whose idle connection would stop the template being copied.
    let url = CLUSTER.direct_url(TEMPLATE);
    Launcher::bare().run(&["migrate"], &[("DATABASE_URL", url.as_str())]).await.succeeded();
}

async fn connect(database: &str) -> Client {
    let mut config: tokio_postgres::Config = CLUSTER.direct_url(database).as_str().parse().unwrap();
    let (client, connection) =
        config.options("-c search_path=counterfoil").connect(NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
