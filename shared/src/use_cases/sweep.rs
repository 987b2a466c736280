//! Removing what has run out or passed `RETENTION`. A batch is archived before it is deleted.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::settings::Settings;
use crate::store::archive::ArchiveError;
use crate::store::db::{Db, DbError};
use crate::store::receipts::ReceiptStatus;
use crate::store::retention::SweepFailure;
use crate::store::{audit, events, retention, webhooks};
use crate::telemetry::logs::millis_since;
use crate::telemetry::metrics::{self, Counter};

/// Named one by one, so that a field added to receipts later stays out until someone has thought.
const ARCHIVED_FIELDS: &[&str] = &[
    "receipt_id",
    "user_id",
    "flow",
    "attempt_number",
    "decision",
    "supersedes_receipt_id",
    "policy_snapshot",
    "created_at",
    "retry_after_seconds",
    "correlation_id",
    "scope",
    "brand",
    "language",
    "finished",
    "token",
    "delivery",
];

#[derive(Debug, thiserror::Error)]
pub enum SweepError {
    #[error(transparent)]
    Database(#[from] DbError),
    #[error("the archive cannot be written, so nothing more was deleted: {0}")]
    Archive(#[from] ArchiveError),
}

/// How many rows went.
#[derive(Default, Serialize)]
pub struct Swept {
    expired: u64,
    receipts: u64,
    events: u64,
}

/// Stops at `deadline`, and leaves the rest to the next sweep.
pub async fn sweep(db: &Db, settings: &Settings, deadline: Instant) -> Result<Swept, SweepError> {
    let swept = remove_what_is_due(db, settings, deadline).await;
    let failure = swept.as_ref().err().map(|error| {
        metrics::count(Counter::SweepFailures);
        match error {
            SweepError::Database(cause) => SweepFailure::Database(cause.to_string()),
            SweepError::Archive(cause) => {
                metrics::count(Counter::ArchiveFailures);
                SweepFailure::Archive(cause.to_string())
            }
        }
    });
    let noted = retention::note_sweep(db, failure.as_ref()).await;
    let swept = swept?;
    noted?;
    Ok(swept)
}

async fn remove_what_is_due(
    db: &Db,
    settings: &Settings,
    deadline: Instant,
) -> Result<Swept, SweepError> {
    let (db, started) = (db.patient(), Instant::now());
    while !events::place(&db).await? && Instant::now() < deadline {}
    let now = retention::now(&db).await?;
    let cutoff = now - settings.retention.period;
    let mut sweep = Sweep { settings, db, cutoff, deadline, swept: Swept::default() };
    sweep.remove_perished().await?;
    sweep.remove_stale_webhooks().await?;
    sweep.remove_receipts().await?;
    sweep.remove_events().await?;
    sweep.remove_audit_entries(now - settings.retention.audit_period).await?;
    let Swept { expired, receipts, events } = sweep.swept;
    tracing::info!(expired, receipts, events, latency_ms = millis_since(started), "sweep");
    Ok(sweep.swept)
}

struct Sweep<'a> {
    settings: &'a Settings,
    db: Db,
    cutoff: Timestamp,
    deadline: Instant,
    swept: Swept,
}

impl Sweep<'_> {
    fn goes_on_after(&self, rows: u64) -> bool {
        rows >= retention::BATCH as u64 && Instant::now() < self.deadline
    }

    async fn remove_perished(&mut self) -> Result<(), DbError> {
        for &table in retention::PERISHABLE {
            loop {
                let deleted = retention::delete_perished(&self.db, table, self.cutoff).await?;
                self.swept.expired += deleted;
                if !self.goes_on_after(deleted) {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn remove_stale_webhooks(&self) -> Result<(), DbError> {
        while self.goes_on_after(webhooks::sweep(&self.db, retention::BATCH).await?) {}
        Ok(())
    }

    async fn remove_receipts(&mut self) -> Result<(), SweepError> {
        let mut from = Timestamp::UNIX_EPOCH;
        loop {
            let batch = retention::finished_receipts(&self.db, from, self.cutoff).await?;
            let Some(last) = batch.last() else { return Ok(()) };
            from = last.receipt.created_at;
            self.archive("receipts", from, batch.iter().map(without_personal_data)).await?;
            retention::delete_receipts(
                &self.db,
                batch.iter().map(|status| status.receipt.receipt_id).collect(),
            )
            .await?;
            self.swept.receipts += batch.len() as u64;
            if !self.goes_on_after(batch.len() as u64) {
                return Ok(());
            }
        }
    }

    /// An event stays while its receipt does, and until webhooks have taken it.
    async fn remove_events(&mut self) -> Result<(), SweepError> {
        let (mut after, has_webhooks) = (0, self.settings.webhook.is_some());
        loop {
            let mut batch = retention::events_after(&self.db, after).await?;
            let Some(last) = batch.last() else { return Ok(()) };
            after = last.placed.position;
            let read = batch.len() as u64;
            batch.retain(|aged| aged.placed.event.created_at < self.cutoff);
            let reached_the_recent = batch.is_empty();
            batch.retain(|aged| !aged.has_receipt && (aged.passed_by_webhooks || !has_webhooks));
            if let Some(last) = batch.last() {
                self.archive(
                    "events",
                    last.placed.event.created_at,
                    batch.iter().map(|aged| json!(aged.placed.event)),
                )
                .await?;
                self.swept.events += retention::delete_events(
                    &self.db,
                    batch.iter().map(|aged| aged.placed.position).collect(),
                )
                .await?;
            }
            if reached_the_recent || !self.goes_on_after(read) {
                return Ok(());
            }
        }
    }

    async fn remove_audit_entries(&self, cutoff: Timestamp) -> Result<(), SweepError> {
        loop {
            let batch = audit::older_than(&self.db, cutoff).await?;
            let Some(last) = batch.last() else { return Ok(()) };
            self.archive("audit", last.created_at, batch.iter().map(|entry| json!(entry))).await?;
            audit::delete(&self.db, batch.iter().map(|entry| entry.id).collect()).await?;
            if !self.goes_on_after(batch.len() as u64) {
                return Ok(());
            }
        }
    }

    fn archive(
        &self,
        kind: &'static str,
        day: Timestamp,
        rows: impl Iterator<Item = Value>,
    ) -> impl Future<Output = Result<(), SweepError>> {
        let wanted = self
            .settings
            .retention
            .archive
            .as_ref()
            .map(|archive| (archive, rows.collect::<Vec<_>>()));
        async move {
            match wanted {
                Some((archive, rows)) => Ok(archive.write(kind, day, &rows).await?),
                None => Ok(()),
            }
        }
    }
}

fn without_personal_data(status: &ReceiptStatus) -> Value {
    let mut whole = json!(status);
    if let Value::Object(delivery) = &mut whole["delivery"] {
        delivery.remove("diagnostic");
        for tried in delivery["tries"].as_array_mut().into_iter().flatten() {
            tried.as_object_mut().map(|tried| tried.remove("diagnostic"));
        }
    }
    ARCHIVED_FIELDS
        .iter()
        .filter_map(|&field| Some((field, whole.get_mut(field)?.take())))
        .collect()
}
