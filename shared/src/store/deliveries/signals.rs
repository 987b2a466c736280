//! Which SQS messages are on their way, so that no more are pushed than are needed.

use std::time::Duration;

use serde::Deserialize;
use uuid::Uuid;

use crate::store::db::{Db, DbError};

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

#[derive(Deserialize)]
pub(crate) struct Wakeup {
    pub receipt_id: Uuid,
    pub in_seconds: f64,
}

/// When the next email is due, within these bounds. `None` if none waits, or if a message that is
/// already on its way comes soon enough.
pub(crate) async fn book_wakeup(
    db: &Db,
    soonest: Duration,
    latest: Duration,
) -> Result<Option<Wakeup>, DbError> {
    let head = "SELECT receipt_id, priority, due_at FROM counterfoil.outbox WHERE state IN ('pending', 'sending')";
    let sql = format!(
        "WITH RECURSIVE heads AS (
            ({head} ORDER BY priority, due_at LIMIT 1)
            UNION ALL SELECT later.* FROM heads, LATERAL (
                {head} AND priority > heads.priority ORDER BY priority, due_at LIMIT 1) later
        ), next AS (
            SELECT receipt_id, least(
                greatest(due_at, now() + make_interval(secs => $1)), now() + make_interval(secs => $2)) AS at
            FROM heads ORDER BY due_at LIMIT 1
        )
        UPDATE counterfoil.sender_wakeup booked SET at = next.at FROM next
        WHERE booked.at <= now() OR booked.at > next.at + interval '1 second'
        RETURNING json_build_object('receipt_id', receipt_id, 'in_seconds', date_part('epoch', next.at - now()))"
    );
    Ok(db.rows(&sql, &[&soonest.as_secs_f64(), &latest.as_secs_f64()]).await?.pop())
}
