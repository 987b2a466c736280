//! Each event that is to be pushed gets a row of its own, with its own retries.

use std::time::Duration;

use counterfoil_rules::events::{Event, EventType};
use serde::Deserialize;

use super::db::{Db, DbError};
use crate::telemetry::metrics::{self, Counter};

const TAKEN_AT_ONCE: i64 = 1000;
const RETRIED_FOR: &str = "interval '3 days'";

#[derive(Deserialize)]
pub(crate) struct Push {
    position: i64,
    pub event: Event,
    pub tries: u32,
    pub is_last_try: bool,
}

/// Follows the feed one step, and returns whether it has further to go. Older events are passed
/// over, so that turning webhooks on does not replay months.
pub(crate) async fn take_from_feed(db: &Db, wanted: &[EventType]) -> Result<bool, DbError> {
    let sql = format!(
        "WITH next AS (
            SELECT * FROM counterfoil.events WHERE position > (
                SELECT position FROM counterfoil.feed_positions WHERE name = 'webhooks')
            ORDER BY position LIMIT $2
        ), moved AS (
            UPDATE counterfoil.feed_positions SET position = (SELECT max(position) FROM next)
            WHERE name = 'webhooks' AND position < (SELECT min(position) FROM next)
            RETURNING position
        ), taken AS (
            INSERT INTO counterfoil.webhook_deliveries (position, event, created_at, due_at)
            SELECT next.position, to_jsonb(next), now(), now() FROM next, moved
            WHERE type::text = ANY ($1) AND created_at > now() - {RETRIED_FOR}
        )
        SELECT to_json(count(*) = $2) FROM next"
    );
    let names: Vec<&str> = wanted.iter().map(|kind| kind.name()).collect();
    db.one(&sql, &[&names, &TAKEN_AT_ONCE]).await
}

/// First tries go first, so that events which keep failing hold up no new one.
pub(crate) async fn lease(db: &Db, most: usize) -> Result<Vec<Push>, DbError> {
    let sql = format!(
        "UPDATE counterfoil.webhook_deliveries w SET tries = tries + 1, due_at = now() + interval '20 seconds'
        WHERE position = ANY (ARRAY(
            SELECT position FROM counterfoil.webhook_deliveries WHERE due_at <= now()
            ORDER BY tries, due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
        RETURNING to_jsonb(w) || jsonb_build_object('is_last_try', created_at < now() - {RETRIED_FOR})"
    );
    db.rows(&sql, &[&(most as i64)]).await
}

pub(crate) async fn remove(db: &Db, push: &Push) -> Result<(), DbError> {
    db.execute("DELETE FROM counterfoil.webhook_deliveries WHERE position = $1", &[&push.position])
        .await
        .map(drop)
}

pub(crate) async fn put_off(db: &Db, push: &Push, wait: Duration) -> Result<(), DbError> {
    let sql = "UPDATE counterfoil.webhook_deliveries SET due_at = now() + make_interval(secs => $2) WHERE position = $1";
    db.execute(sql, &[&push.position, &wait.as_secs_f64()]).await.map(drop)
}

/// Drops up to `most` that are past their three days, whether or not anything still sends them.
pub(crate) async fn sweep(db: &Db, most: i64) -> Result<u64, DbError> {
    // Rows are made in the order of their positions, so the oldest are at the start of the key.
    let sql = format!(
        "DELETE FROM counterfoil.webhook_deliveries WHERE position = ANY (ARRAY(
            SELECT position FROM (
                SELECT position, created_at FROM counterfoil.webhook_deliveries
                ORDER BY position LIMIT $1) oldest
            WHERE created_at < now() - {RETRIED_FOR}))
        RETURNING 1"
    );
    let swept = db.execute(&sql, &[&most]).await?;
    (0..swept).for_each(|_| metrics::count(Counter::WebhookAbandoned));
    Ok(swept)
}

pub(crate) async fn count_failing(db: &Db) -> Result<u64, DbError> {
    db.one("SELECT to_json(count(*)) FROM counterfoil.webhook_deliveries WHERE tries > 1", &[])
        .await
}
