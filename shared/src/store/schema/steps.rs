//! Applying one migration without holding requests up. A statement that waits for a table's lock
//! makes everything behind it wait too, so it gives up at once and tries again a little later.

use std::time::Duration;

use counterfoil_migrations::Migration;
use tokio::time::{Instant, sleep};
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::MigrationError;

/// A request may wait this long for each table that a migration alters.
const LOCK_TIMEOUT: &str = "100ms";
const PAUSE: Duration = Duration::from_millis(500);
/// Within the ten minutes that the stack gives its migration.
const PATIENCE: Duration = Duration::from_mins(9);

/// An index that is built `CONCURRENTLY` cannot be in a transaction, and nor can a `DO $batches$`,
/// which commits as it goes. So the rest of the file commits first, each of those follows by itself,
/// and the version is recorded last. All of such a file therefore has to be safe to run again.
pub(super) async fn apply(client: &Client, migration: &Migration) -> Result<(), MigrationError> {
    let (together, apart) = set_apart(migration.sql);
    let record =
        format!("INSERT INTO counterfoil.migrations (version) VALUES ({})", migration.version);
    if apart.is_empty() {
        return between_requests(client, &format!("{together}\n{record}")).await;
    }
    between_requests(client, &together).await?;
    for statement in &apart {
        if is_an_index(statement) {
            drop_if_half_built(client, statement).await?;
        }
        client.batch_execute(statement).await?;
    }
    Ok(client.batch_execute(&record).await?)
}

pub(super) fn lost_to_a_lock(error: &tokio_postgres::Error) -> bool {
    matches!(error.code(), Some(&SqlState::LOCK_NOT_AVAILABLE | &SqlState::T_R_DEADLOCK_DETECTED))
}

async fn between_requests(client: &Client, sql: &str) -> Result<(), MigrationError> {
    let give_up_at = Instant::now() + PATIENCE;
    let transaction = format!("BEGIN; SET LOCAL lock_timeout = '{LOCK_TIMEOUT}';\n{sql}\n; COMMIT");
    loop {
        match client.batch_execute(&transaction).await {
            Err(error) if lost_to_a_lock(&error) => client.batch_execute("ROLLBACK").await?,
            finished => return Ok(finished?),
        }
        if Instant::now() > give_up_at {
            return Err(MigrationError(
                "another session, such as pg_dump, has held a table for nine minutes; migrate again when it has ended".into(),
            ));
        }
        sleep(PAUSE).await;
    }
}

fn is_an_index(statement: &str) -> bool {
    statement.starts_with("CREATE") && statement.contains("INDEX CONCURRENTLY")
}

fn set_apart(sql: &str) -> (String, Vec<String>) {
    let (mut together, mut apart) = (String::new(), Vec::<String>::new());
    let has_ended =
        |it: &str| it.trim_end().ends_with(if is_an_index(it) { ";" } else { "$batches$;" });
    for line in sql.split_inclusive('\n') {
        match apart.last_mut() {
            Some(open) if !has_ended(open) => open.push_str(line),
            _ if is_an_index(line) || line.starts_with("DO $batches$") => {
                apart.push(line.to_owned())
            }
            _ => together.push_str(line),
        }
    }
    (together, apart)
}

/// A build that was interrupted leaves an invalid index, which `IF NOT EXISTS` would take for done.
async fn drop_if_half_built(client: &Client, statement: &str) -> Result<(), MigrationError> {
    let name =
        statement.split_whitespace().take_while(|&word| word != "ON").last().unwrap_or_default();
    let invalid = format!(
        "SELECT FROM pg_index WHERE indexrelid = to_regclass('counterfoil.{name}') AND NOT indisvalid"
    );
    if !client.query_typed(&invalid, &[]).await?.is_empty() {
        client.batch_execute(&format!("DROP INDEX CONCURRENTLY counterfoil.{name}")).await?;
    }
    Ok(())
}
