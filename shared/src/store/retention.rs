//! Every statement here takes a small batch, and passes over rows that somebody holds.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::db::{self, Db, DbError};
use super::events::Placed;
use super::receipts::{ReceiptStatus, SELECT_STATUS_FROM};

pub(crate) const BATCH: i64 = 500;

/// Each table whose rows simply run out, and when. `$1` is the start of the retention period.
pub(crate) const PERISHABLE: &[(&str, &str)] = &[
    ("idempotency_records", "expires_at < now()"),
    ("rate_counters", "resets_at < now()"),
    ("budgets", "resets_at < now()"),
    ("suppressions", "expires_at < now()"),
    ("addresses", "held_until < now()"),
    ("former_addresses", "left_at < $1"),
    ("refusals", "created_at < $1"),
    ("external_fingerprints", "expires_at < now()"),
    ("hourly_counts", "hour < now() - interval '91 days'"),
    ("hourly_flow_counts", "hour < now() - interval '91 days'"),
];

pub(crate) async fn now(db: &Db) -> Result<Timestamp, DbError> {
    db.one("SELECT to_json(now())", &[]).await
}

pub(crate) async fn delete_perished(
    db: &Db,
    (table, perished): (&str, &str),
    cutoff: Timestamp,
) -> Result<u64, DbError> {
    let sql = format!(
        "DELETE FROM counterfoil.{table} WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM counterfoil.{table} WHERE {perished} LIMIT $2 FOR UPDATE SKIP LOCKED))
        RETURNING 1"
    );
    db.execute(&sql, &[&cutoff, &BATCH]).await
}

pub(crate) async fn finished_receipts(
    db: &Db,
    from: Timestamp,
    cutoff: Timestamp,
) -> Result<Vec<ReceiptStatus>, DbError> {
    let sql = format!(
        "{SELECT_STATUS_FROM} (
            SELECT * FROM counterfoil.finished_receipts WHERE created_at >= $1 AND created_at < $2
            ORDER BY created_at LIMIT $3) r
        ORDER BY r.created_at, r.receipt_id"
    );
    db.rows(&sql, &[&from, &cutoff, &BATCH]).await
}

pub(crate) async fn delete_receipts(db: &Db, receipt_ids: Vec<Uuid>) -> Result<(), DbError> {
    db.execute("SELECT counterfoil.vN_delete_receipts($1)", &[&receipt_ids]).await.map(drop)
}

#[derive(Deserialize)]
pub(crate) struct AgedEvent {
    #[serde(flatten)]
    pub placed: Placed,
    pub has_receipt: bool,
    pub passed_by_webhooks: bool,
}

/// By position, which is close enough to age and has an index.
pub(crate) async fn events_after(db: &Db, position: i64) -> Result<Vec<AgedEvent>, DbError> {
    let sql = "
        SELECT to_jsonb(e) || jsonb_build_object(
            'has_receipt', (SELECT count(*) > 0 FROM counterfoil.auth_email_attempts r WHERE r.receipt_id = e.receipt_id),
            'passed_by_webhooks', position <= (SELECT position FROM counterfoil.feed_positions WHERE name = 'webhooks'))
        FROM counterfoil.events e WHERE position > $1 ORDER BY position LIMIT $2";
    db.rows(sql, &[&position, &BATCH]).await
}

pub(crate) async fn delete_events(db: &Db, positions: Vec<i64>) -> Result<u64, DbError> {
    db.execute(
        "DELETE FROM counterfoil.events WHERE position = ANY ($1) RETURNING 1",
        &[&positions],
    )
    .await
}

/// Each with its cause.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SweepFailure {
    Archive(String),
    Database(String),
}

#[derive(Deserialize)]
pub(crate) struct LastSweep {
    pub has_run: bool,
    /// Until the first has run, this counts from the last migration.
    pub seconds_ago: f64,
    pub failure: Option<SweepFailure>,
}

pub(crate) async fn note_sweep(db: &Db, failure: Option<&SweepFailure>) -> Result<(), DbError> {
    let sql = "
        INSERT INTO counterfoil.heartbeats (worker, at, failure)
        VALUES ('janitor', now(), nullif($1::jsonb, 'null'))
        ON CONFLICT (worker) DO UPDATE SET at = excluded.at, failure = excluded.failure";
    db.execute(sql, &[&db::json(&failure)]).await.map(drop)
}

pub(crate) async fn last_sweep(db: &Db) -> Result<LastSweep, DbError> {
    let sql = "
        SELECT json_build_object(
            'has_run', h.at IS NOT NULL, 'failure', h.failure,
            'seconds_ago', date_part('epoch', now() - coalesce(h.at, migrated.at)))
        FROM (SELECT max(applied_at) AS at FROM counterfoil.migrations) migrated
        LEFT JOIN counterfoil.heartbeats h ON h.worker = 'janitor'";
    db.one(sql, &[]).await
}
