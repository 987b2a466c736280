use counterfoil_rules::limits::Quota;
use jiff::Timestamp;

use super::db::{self, Db, DbError};

/// `None` while some of it is left.
pub(crate) async fn spent_until(db: &Db, budget: Quota) -> Result<Option<Timestamp>, DbError> {
    let sql = "
        SELECT to_json(b.resets_at)
        FROM counterfoil.budgets b, jsonb_to_record($1::jsonb) AS quota(bucket bytea, most bigint)
        WHERE b.bucket = quota.bucket AND b.hits >= quota.most AND b.resets_at > now()";
    Ok(db.rows(sql, &[&db::json(&budget)]).await?.pop())
}
