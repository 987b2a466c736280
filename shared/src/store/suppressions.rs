use counterfoil_rules::addresses::Address;
use counterfoil_rules::named::Open;
use counterfoil_rules::suppressions::SuppressionReason;
use counterfoil_rules::users::UserId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::db::{Db, DbError};

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct Suppression {
    pub id: Uuid,
    #[schema(value_type = SuppressionReason)]
    reason: Open<SuppressionReason>,
    receipt_id: Uuid,
    /// Read from the receipt, so null once that has been erased or has passed retention.
    pub email: Option<Address>,
    user_id: Option<UserId>,
    created_at: Timestamp,
    expires_at: Option<Timestamp>,
}

const IN_FORCE: &str = "
    SELECT to_jsonb(s) || jsonb_build_object('email', r.email, 'user_id', r.user_id)
    FROM counterfoil.suppressions s LEFT JOIN counterfoil.auth_email_attempts r USING (receipt_id)
    WHERE (s.expires_at IS NULL OR s.expires_at > now())";

const SAME_ADDRESS: &str =
    "s.address_hash = (SELECT address_hash FROM counterfoil.suppressions WHERE id = $1)";

pub(crate) async fn newest_first(
    db: &Db,
    before: Option<Uuid>,
    most: i64,
) -> Result<Vec<Suppression>, DbError> {
    db.rows(
        &format!("{IN_FORCE} AND ($1 IS NULL OR s.id < $1) ORDER BY s.id DESC LIMIT $2"),
        &[&before, &most],
    )
    .await
}

/// This entry, and any other for its address.
pub(crate) async fn sharing_an_address(db: &Db, id: Uuid) -> Result<Vec<Suppression>, DbError> {
    db.rows(&format!("{IN_FORCE} AND {SAME_ADDRESS}"), &[&id]).await
}

pub(crate) async fn lift(db: &Db, id: Uuid) -> Result<(), DbError> {
    db.execute(&format!("DELETE FROM counterfoil.suppressions s WHERE {SAME_ADDRESS}"), &[&id])
        .await
        .map(drop)
}
