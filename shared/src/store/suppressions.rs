use counterfoil_rules::addresses::Address;
use counterfoil_rules::named::Open;
use counterfoil_rules::suppressions::{SuppressionReason, address_hash};
use counterfoil_rules::users::UserId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::db::{Db, DbError};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct Suppression {
    pub id: Uuid,
    #[schema(value_type = SuppressionReason)]
    pub reason: Open<SuppressionReason>,
    /// Null for a `manual` entry.
    pub receipt_id: Option<Uuid>,
    /// Only its hash is stored, so in the list this is null unless the receipt is still there.
    pub email: Option<Address>,
    pub user_id: Option<UserId>,
    /// The brands that a complaint was about. Null for an entry that holds for all of them.
    pub brands: Option<Vec<String>>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

impl Suppression {
    fn known_as(mut self, address: &Address) -> Self {
        self.email.get_or_insert_with(|| address.clone());
        self
    }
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

/// Newest first. `email` is the receipt's spelling if there is one, and otherwise this one.
pub(crate) async fn of_address(db: &Db, address: &Address) -> Result<Vec<Suppression>, DbError> {
    let sql = format!("{IN_FORCE} AND s.address_hash = decode($1, 'hex') ORDER BY s.id DESC");
    let entries = db.rows(&sql, &[&hex::encode(address_hash(address).0)]).await?;
    Ok(entries.into_iter().map(|entry: Suppression| entry.known_as(address)).collect())
}

/// If the address has such an entry already, that one is kept and returned.
pub(crate) async fn add_manual(
    db: &Db,
    id: Uuid,
    address: &Address,
) -> Result<Suppression, DbError> {
    let sql = "
        INSERT INTO counterfoil.suppressions AS s (id, address_hash, reason, created_at)
        VALUES ($1, decode($2, 'hex'), 'manual', now())
        ON CONFLICT (address_hash, reason) DO UPDATE SET id = s.id
        RETURNING to_json(s)";
    let entry: Suppression = db.one(sql, &[&id, &hex::encode(address_hash(address).0)]).await?;
    Ok(entry.known_as(address))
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
