//! The statements that make a restored backup safe.

use serde::Deserialize;
use uuid::Uuid;

use super::db::{self, Db, DbError};

const PAGE: i64 = 1000;

/// Moves the feed to the microseconds since 1970. No feed gives out a million positions a second,
/// so that is beyond every reader, even one who followed an earlier such move that the backup lacks.
pub(crate) async fn advance_feed(db: &Db) -> Result<i64, DbError> {
    let sql = "
        UPDATE counterfoil.feed_positions
        SET position = greatest(position, (date_part('epoch', clock_timestamp()) * 1e6)::bigint)
        WHERE name = 'feed' RETURNING to_json(position)";
    db.one(sql, &[]).await
}

/// Returns how many went, which is zero once none is left.
pub(crate) async fn delete_some_idempotency_records(db: &Db) -> Result<u64, DbError> {
    let sql = "
        DELETE FROM counterfoil.idempotency_records
        WHERE key_hash = ANY (ARRAY(SELECT key_hash FROM counterfoil.idempotency_records LIMIT $1))
        RETURNING 1";
    db.execute(sql, &[&PAGE]).await
}

#[derive(Deserialize)]
pub(crate) struct RevokedPage {
    /// The last token that was looked at; `None` past the end.
    pub last: Option<Uuid>,
    pub revoked: u64,
}

pub(crate) async fn revoke_page(
    db: &Db,
    after: Uuid,
    correlation_id: Uuid,
) -> Result<RevokedPage, DbError> {
    let sql = "SELECT counterfoil.vN_revoke_restored($1, $2::integer, $3)";
    db::with_retries(|| async { db.one(sql, &[&after, &PAGE, &correlation_id]).await }).await
}
