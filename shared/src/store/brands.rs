//! The brands that are made at run time.

use counterfoil_rules::audit::AuditEntry;
use counterfoil_rules::brands::BrandValues;
use counterfoil_rules::tokens::stored_brand_mark;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::db::{self, Db, DbError};

const AS_JSON: &str = "settings || jsonb_build_object('name', name, 'created_at', created_at, 'updated_at', updated_at)";

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Brand)]
pub(crate) struct StoredBrand {
    pub name: String,
    #[serde(flatten)]
    #[schema(inline)]
    pub values: BrandValues,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// Each leads to at most one brand.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BrandKey {
    Name(String),
    Mark(String),
    Host(String),
}

/// One answer for each key, in order.
pub(crate) async fn find(db: &Db, keys: &[BrandKey]) -> Result<Vec<Option<StoredBrand>>, DbError> {
    let by = |column| {
        format!("(SELECT {AS_JSON} FROM counterfoil.brands WHERE {column} = key->>'{column}')")
    };
    let sql = format!(
        "SELECT coalesce({}, 'null')::json
        FROM jsonb_array_elements($1::jsonb) WITH ORDINALITY AS wanted(key, place) ORDER BY place",
        ["name", "mark", "host"].map(by).join(", ")
    );
    let keys = db::json(&keys);
    db::with_retries(|| async { db.rows(&sql, &[&keys]).await }).await
}

pub(crate) async fn by_name(
    db: &Db,
    after: Option<&str>,
    most: i64,
) -> Result<Vec<StoredBrand>, DbError> {
    let sql = format!(
        "SELECT ({AS_JSON})::json FROM counterfoil.brands WHERE name > $1 ORDER BY name LIMIT $2"
    );
    db.rows(&sql, &[&after.unwrap_or_default(), &most]).await
}

pub(crate) struct NewBrand<'a> {
    pub name: &'a str,
    pub values: &'a BrandValues,
    pub host: Option<&'a str>,
    pub sender: Option<String>,
}

/// `None` if another brand has its host.
pub(crate) async fn put(
    db: &Db,
    brand: &NewBrand<'_>,
    entry: &AuditEntry,
) -> Result<Option<StoredBrand>, DbError> {
    let sql = format!(
        "WITH saved AS (
            INSERT INTO counterfoil.brands (name, mark, host, sender, settings)
            SELECT $1, $2, $3, $4, jsonb_strip_nulls($5::jsonb)
            WHERE NOT EXISTS (SELECT FROM counterfoil.brands WHERE host = $3 AND name <> $1)
            ON CONFLICT (name) DO UPDATE SET host = excluded.host, sender = excluded.sender,
                settings = excluded.settings, updated_at = now()
            RETURNING *)
        SELECT ({AS_JSON})::json FROM saved,
            counterfoil.vN_write_audit($6::jsonb || jsonb_build_object('brand', saved.name))"
    );
    let NewBrand { name, values, host, sender } = brand;
    let (mark, values, entry) = (stored_brand_mark(name), db::json(values), db::json(entry));
    let save = || async { db.rows(&sql, &[name, &mark, host, sender, &values, &entry]).await };
    Ok(db::with_retries(save).await?.pop())
}

/// Its keys go with it, or they would open whatever brand next has that name. Returns their ids, or
/// `None` if there was no such brand.
pub(crate) async fn delete(
    db: &Db,
    name: &str,
    entry: &AuditEntry,
) -> Result<Option<Vec<uuid::Uuid>>, DbError> {
    let sql = "
        WITH deleted AS (DELETE FROM counterfoil.brands WHERE name = $1 RETURNING name),
        revoked AS (
            DELETE FROM counterfoil.api_keys WHERE brand = $1 AND EXISTS (SELECT FROM deleted)
            RETURNING id, name)
        SELECT to_json(ARRAY(
            -- An entry's id keeps its time, by which the trail is ordered.
            SELECT id FROM revoked, counterfoil.vN_write_audit($2::jsonb || jsonb_build_object(
                'id', left($2::jsonb->>'id', 24) || right(revoked.id::text, 12), 'brand', $1,
                'action', 'revoke_key', 'target_key_id', revoked.id, 'target_key', revoked.name))))
        FROM deleted, counterfoil.vN_write_audit($2::jsonb || jsonb_build_object('brand', deleted.name))";
    Ok(db.rows(sql, &[&name, &db::json(entry)]).await?.pop())
}

#[derive(Deserialize)]
pub(crate) struct OwnSender {
    pub address: String,
    /// One of the brands that have it.
    pub brand: String,
    /// How many distinct senders there are in all.
    pub total: usize,
}

/// Those that were changed last come first.
pub(crate) async fn senders(db: &Db, most: i64) -> Result<Vec<OwnSender>, DbError> {
    let sql = "
        SELECT json_build_object('address', sender, 'brand', min(name), 'total', count(*) OVER ())
        FROM counterfoil.brands WHERE sender IS NOT NULL
        GROUP BY sender ORDER BY max(updated_at) DESC LIMIT $1";
    db.rows(sql, &[&most]).await
}
