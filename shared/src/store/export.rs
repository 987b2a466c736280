//! What only an access request shows.

use counterfoil_rules::addresses::Address;
use counterfoil_rules::events::Event;
use counterfoil_rules::receipts::Options;
use counterfoil_rules::users::UserId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::db::{Db, DbError};
use super::receipts::{ReceiptStatus, SELECT_STATUS_FROM};

#[derive(Deserialize)]
pub(crate) struct WholeReceipt {
    #[serde(flatten)]
    pub status: ReceiptStatus,
    pub options: Options,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct FormerAddress {
    /// In lower case.
    pub email: Address,
    pub left_at: Timestamp,
}

/// Newest first.
pub(crate) async fn receipts(db: &Db, ids: &[Uuid]) -> Result<Vec<WholeReceipt>, DbError> {
    let sql = format!(
        "{SELECT_STATUS_FROM} counterfoil.auth_email_attempts r WHERE r.receipt_id = ANY ($1)
         ORDER BY r.created_at DESC, r.receipt_id DESC"
    );
    db.rows(&sql, &[&ids.to_vec()]).await
}

pub(crate) async fn former_addresses(
    db: &Db,
    user: &UserId,
) -> Result<Vec<FormerAddress>, DbError> {
    let sql = "
        SELECT json_build_object('email', f.normalized_email, 'left_at', f.left_at)
        FROM counterfoil.former_addresses f JOIN counterfoil.users u USING (user_id)
        WHERE user_id = $1 AND f.normalized_email <> u.normalized_email ORDER BY f.left_at DESC";
    db.rows(sql, &[&user.as_str()]).await
}

pub(crate) async fn events_without_a_receipt(
    db: &Db,
    user: &UserId,
) -> Result<Vec<Event>, DbError> {
    let sql = "
        SELECT to_json(e) FROM counterfoil.events e
        WHERE user_id = $1 AND position IS NOT NULL AND receipt_id IS NULL ORDER BY position";
    db.rows(sql, &[&user.as_str()]).await
}
