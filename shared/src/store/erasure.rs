//! Erasure goes in batches, so that no statement grows with a person's history. What one batch has
//! done stays done, and so a call that is cut short can be repeated until it ends.

use counterfoil_rules::events::Event;
use counterfoil_rules::users::UserId;

use super::addressed::Addressed;
use super::db::{self, Argument, Db, DbError};

const BATCH: i64 = 2000;

/// Writes `event` if there was such a user.
pub(crate) async fn user(db: &Db, user_id: &UserId, event: Event) -> Result<(), DbError> {
    let sql = "SELECT to_json(counterfoil.vN_erase_user($1, $2::jsonb, $3))";
    let arguments: &[&dyn Argument] = &[&user_id.as_str(), &db::json(&[event]), &BATCH];
    while !db::with_retries(|| db.one::<bool>(sql, arguments)).await? {}
    Ok(())
}

pub(crate) async fn addressed(db: &Db, addressed: &Addressed) -> Result<(), DbError> {
    let sql = "SELECT to_json(counterfoil.vN_erase_address($1, $2, $3, $5))";
    while db::with_retries(|| addressed.rows::<bool>(db, sql, &[&BATCH])).await? == [false] {}
    Ok(())
}
