use counterfoil_rules::delivery::{Delivery, KnownReason, Ledger};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::db::{self, Db, DbError};
use crate::entropy::ENTROPY;
use crate::telemetry::metrics;

/// Which rows to lock. The argument of `open_deliveries`.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Selection<'a> {
    ReceiptIds(&'a [Uuid]),
    /// Of those that are due, the most urgent.
    Most(usize),
}

#[derive(Deserialize)]
pub(crate) struct Opened {
    now: Timestamp,
    /// Read, and locked, only for a paced claim.
    pub next_slot: Option<Timestamp>,
    #[serde(deserialize_with = "readable")]
    pub deliveries: Vec<Delivery>,
}

/// Runs `decide` with the rows locked, and commits its ledger. It may run more than once.
pub(crate) async fn transact<T>(
    db: &Db,
    selection: Selection<'_>,
    paced: bool,
    decide: impl Fn(Opened, &mut Ledger) -> T,
) -> Result<T, DbError> {
    let mut opening = serde_json::json!(selection);
    opening["paced"] = paced.into();
    let opening = opening.to_string();
    db::with_retries(|| async {
        let (transaction, opened): (_, Opened) =
            db.begin("SELECT counterfoil.open_deliveries($1::jsonb)", &[&opening]).await?;
        let mut ledger = Ledger::at(opened.now, ENTROPY);
        let decided = decide(opened, &mut ledger);
        if ledger.is_empty() {
            transaction.roll_back().await;
        } else {
            transaction
                .commit_after(
                    "SELECT counterfoil.save_deliveries($1::jsonb)",
                    &[&db::json(&ledger)],
                )
                .await?;
            ledger.events.iter().for_each(|timed| metrics::count_event(&timed.event));
        }
        Ok(decided)
    })
    .await
}

/// A message that SQS has lost is pushed again after two minutes.
pub(crate) async fn mark_pushed(db: &Db, most: i64) -> Result<Vec<Uuid>, DbError> {
    let sql = "
        WITH marked AS (
            UPDATE counterfoil.outbox SET pushed_at = now() WHERE receipt_id = ANY (ARRAY(
                SELECT receipt_id FROM counterfoil.outbox
                WHERE state IN ('pending', 'sending') AND due_at <= now()
                    AND (pushed_at IS NULL OR pushed_at < now() - interval '2 minutes')
                ORDER BY priority, due_at LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED))
            RETURNING receipt_id, priority, due_at)
        SELECT to_json(receipt_id) FROM marked ORDER BY priority, due_at";
    db.rows(sql, &[&most]).await
}

pub(crate) async fn unmark_pushed(db: &Db, receipt_ids: Vec<Uuid>) -> Result<(), DbError> {
    let sql = "
        UPDATE counterfoil.outbox SET pushed_at = NULL WHERE receipt_id = ANY (ARRAY(
            SELECT receipt_id FROM counterfoil.outbox WHERE receipt_id = ANY ($1)
            FOR NO KEY UPDATE SKIP LOCKED))";
    db.execute(sql, &[&receipt_ids]).await.map(drop)
}

/// For the doctor, which asks whether anything is looking at the outbox.
pub(crate) async fn note_poll(db: &Db) -> Result<(), DbError> {
    let sql = "INSERT INTO counterfoil.heartbeats VALUES ('poller', now()) ON CONFLICT (worker) DO UPDATE SET at = now()";
    db.execute(sql, &[]).await.map(drop)
}

#[derive(Deserialize)]
pub(crate) struct Backlog {
    pub waiting: u64,
    pub waiting_for_a_key: u64,
    /// Counted from the request, so that an email which is refused again and again shows too.
    pub oldest_due_seconds: f64,
    pub seconds_since_poll: Option<f64>,
}

pub(crate) async fn backlog(db: &Db) -> Result<Backlog, DbError> {
    let sql = "
        SELECT json_build_object(
            'waiting', count(*),
            'waiting_for_a_key', count(*) FILTER (WHERE reason = $1),
            'oldest_due_seconds', greatest(date_part('epoch', now() - min(created_at)), 0),
            'seconds_since_poll', (
                SELECT date_part('epoch', now() - at) FROM counterfoil.heartbeats WHERE worker = 'poller'))
        FROM counterfoil.outbox WHERE state IN ('pending', 'sending')";
    db.one(sql, &[&KnownReason::KeyMissing.name()]).await
}

/// A row that holds a state from a later release is left to that release, and stops no other.
fn readable<'de, D: serde::Deserializer<'de>>(rows: D) -> Result<Vec<Delivery>, D::Error> {
    let rows = Vec::<serde_json::Value>::deserialize(rows)?;
    Ok(rows.into_iter().filter_map(|row| serde_json::from_value(row).ok()).collect())
}
