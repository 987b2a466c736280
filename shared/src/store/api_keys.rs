//! The keys that are made at run time.

use counterfoil_rules::api_keys::{ApiKey, KeyRole};
use counterfoil_rules::audit::AuditEntry;
use counterfoil_rules::keys::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::db::{self, Db, DbError};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct StoredKey {
    pub id: Uuid,
    pub name: String,
    pub role: KeyRole,
    pub brand: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    /// To within a minute.
    pub last_used_at: Option<Timestamp>,
}

#[derive(Deserialize)]
pub(crate) struct FoundKey {
    pub secret_hash: Digest,
    pub expires_at: Option<Timestamp>,
    #[serde(flatten)]
    pub key: ApiKey,
}

pub(crate) async fn create(
    db: &Db,
    key: &StoredKey,
    secret_hash: Digest,
    entry: &AuditEntry,
) -> Result<(), DbError> {
    let sql = "
        WITH created AS (
            INSERT INTO counterfoil.api_keys (id, name, role, brand, created_at, expires_at, secret_hash)
            SELECT id, name, role, brand, created_at, expires_at, decode($2, 'hex')
            FROM jsonb_populate_record(NULL::counterfoil.api_keys, $1::jsonb))
        SELECT counterfoil.vN_write_audit($3::jsonb)";
    db.execute(sql, &[&db::json(key), &hex::encode(secret_hash.0), &db::json(entry)])
        .await
        .map(drop)
}

/// Says whether there was such a key.
pub(crate) async fn delete(db: &Db, id: Uuid, entry: &AuditEntry) -> Result<bool, DbError> {
    let sql = "
        WITH deleted AS (DELETE FROM counterfoil.api_keys WHERE id = $1 RETURNING id, name)
        SELECT counterfoil.vN_write_audit(
            $2::jsonb || jsonb_build_object('target_key_id', id, 'target_key', name))
        FROM deleted";
    Ok(db.execute(sql, &[&id, &db::json(entry)]).await? > 0)
}

pub(crate) async fn newest_first(
    db: &Db,
    before: Option<Uuid>,
    most: i64,
) -> Result<Vec<StoredKey>, DbError> {
    let sql = "
        SELECT to_json(k) FROM counterfoil.api_keys k WHERE $1 IS NULL OR id < $1
        ORDER BY id DESC LIMIT $2";
    db.rows(sql, &[&before, &most]).await
}

/// Those that have not expired. Also notes that they are in use.
pub(crate) async fn find(db: &Db, hashes: &[[u8; 32]]) -> Result<Vec<FoundKey>, DbError> {
    let sql = "
        WITH found AS (
            SELECT * FROM counterfoil.api_keys
            WHERE secret_hash = ANY ($1) AND (expires_at IS NULL OR expires_at > now())
        ), used AS (
            UPDATE counterfoil.api_keys SET last_used_at = now() WHERE id IN (
                SELECT id FROM counterfoil.api_keys
                WHERE id IN (SELECT id FROM found)
                    AND (last_used_at IS NULL OR last_used_at < now() - interval '1 minute')
                FOR UPDATE SKIP LOCKED))
        SELECT to_json(found) FROM found";
    let hashes: Vec<_> = hashes.iter().map(|hash| &hash[..]).collect();
    db::with_retries(|| async { db.rows(sql, &[&hashes]).await }).await
}
