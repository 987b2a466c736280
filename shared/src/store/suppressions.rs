use counterfoil_rules::addresses::Address;
use counterfoil_rules::api_keys::Confinement;
use counterfoil_rules::audit::AuditEntry;
use counterfoil_rules::named::Open;
use counterfoil_rules::suppressions::{SuppressionReason, address_hash};
use counterfoil_rules::users::UserId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::db::{self, Db, DbError};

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
    /// For a `manual` entry, the name of the key that added it.
    pub added_by: Option<String>,
    /// That request's `X-Actor` header.
    pub actor: Option<String>,
}

impl Suppression {
    fn known_as(mut self, address: &Address) -> Self {
        self.email.get_or_insert_with(|| address.clone());
        self
    }

    /// Whether it holds for the brand, without whose email or which person caused it.
    pub fn confined(self, within: &Confinement) -> Option<Self> {
        let holds = self.brands.as_ref().is_none_or(|brands| brands.contains(&within.brand));
        holds.then(|| Self {
            email: self.email.and_then(|email| email.normalized().parse().ok()),
            brands: self.brands.map(|_| vec![within.brand.clone()]),
            receipt_id: None,
            user_id: None,
            added_by: None,
            actor: None,
            ..self
        })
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
    entry: &AuditEntry,
) -> Result<Suppression, DbError> {
    let sql = "
        WITH added AS (
            INSERT INTO counterfoil.suppressions AS s (id, address_hash, reason, created_at, added_by, actor)
            VALUES ($1, decode($2, 'hex'), 'manual', now(), $3::jsonb->>'key', $3::jsonb->>'actor')
            ON CONFLICT (address_hash, reason) DO UPDATE SET id = s.id RETURNING *)
        SELECT to_json(added) FROM added, counterfoil.vN_write_audit(
            $3::jsonb || jsonb_build_object('suppression_id', added.id, 'user_id', (
                SELECT user_id FROM counterfoil.addresses WHERE normalized_email = $4 AND held_until IS NULL)))";
    let (hash, entry) = (hex::encode(address_hash(address).0), db::json(entry));
    let added: Suppression = db.one(sql, &[&id, &hash, &entry, &address.normalized()]).await?;
    Ok(added.known_as(address))
}

/// This entry, and any other for its address.
pub(crate) async fn sharing_an_address(db: &Db, id: Uuid) -> Result<Vec<Suppression>, DbError> {
    db.rows(&format!("{IN_FORCE} AND {SAME_ADDRESS}"), &[&id]).await
}

/// Says whether there was anything to lift.
pub(crate) async fn lift(db: &Db, id: Uuid, entry: &AuditEntry) -> Result<bool, DbError> {
    let sql = format!(
        "WITH lifted AS (DELETE FROM counterfoil.suppressions s WHERE {SAME_ADDRESS} RETURNING 1)
        SELECT counterfoil.vN_write_audit($2::jsonb) WHERE EXISTS (SELECT FROM lifted)"
    );
    Ok(db.execute(&sql, &[&id, &db::json(entry)]).await? > 0)
}

/// Writes the entry even if there was nothing to lift, since a provider's list may have been cleared.
pub(crate) async fn lift_address(
    db: &Db,
    address: &Address,
    entry: &AuditEntry,
) -> Result<(), DbError> {
    let sql = "
        WITH lifted AS (DELETE FROM counterfoil.suppressions WHERE address_hash = decode($1, 'hex'))
        SELECT counterfoil.vN_write_audit($2::jsonb)";
    db.execute(sql, &[&hex::encode(address_hash(address).0), &db::json(entry)]).await.map(drop)
}

#[derive(Deserialize)]
pub(crate) struct EarlierEmail {
    pub receipt_id: Uuid,
    pub user_id: Option<UserId>,
    pub email: Address,
    /// That of its stored brand, if it has one of its own.
    pub sender: Option<Address>,
}

/// The newest few, which show how a provider has seen the address.
pub(crate) async fn emails_to(db: &Db, address: &Address) -> Result<Vec<EarlierEmail>, DbError> {
    let sql = r#"
        SELECT json_build_object(
            'receipt_id', receipt_id, 'user_id', user_id, 'email', email,
            'sender', (SELECT sender FROM counterfoil.brands b WHERE b.name = r.brand COLLATE "C"))
        FROM counterfoil.auth_email_attempts r
        WHERE mailbox = counterfoil.vN_mailbox_of($1) AND decision = 'queued' AND normalized_email = $1
        ORDER BY created_at DESC LIMIT 20"#;
    db.rows(sql, &[&address.normalized()]).await
}
