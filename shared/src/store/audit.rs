//! The audit trail. A change writes its entry in its own statement, through `write_audit`.

use counterfoil_rules::audit::{AuditAction, AuditEntry};
use counterfoil_rules::users::UserId;
use jiff::Timestamp;
use uuid::Uuid;

use super::db::{self, Db, DbError};
use super::retention::BATCH;

pub(crate) struct AuditFilter<'a> {
    pub key: Option<&'a str>,
    pub action: Option<AuditAction>,
    pub user_id: Option<UserId>,
}

pub(crate) async fn write(db: &Db, entry: &AuditEntry) -> Result<(), DbError> {
    let (sql, entry) = ("SELECT counterfoil.vN_write_audit($1::jsonb)", db::json(entry));
    db::with_retries(|| async { db.execute(sql, &[&entry]).await }).await.map(drop)
}

pub(crate) async fn newest_first(
    db: &Db,
    filter: &AuditFilter<'_>,
    before: Option<Uuid>,
    most: i64,
) -> Result<Vec<AuditEntry>, DbError> {
    let sql = "
        SELECT to_json(a) FROM counterfoil.audit_entries a
        WHERE ($1 IS NULL OR key = $1) AND ($2 IS NULL OR action = $2)
            AND ($3 IS NULL OR user_id = $3) AND ($4 IS NULL OR id < $4)
        ORDER BY id DESC LIMIT $5";
    let (action, user_id) =
        (filter.action.map(AuditAction::name), filter.user_id.as_ref().map(UserId::as_str));
    db.rows(sql, &[&filter.key, &action, &user_id, &before, &most]).await
}

/// One batch, oldest first.
pub(crate) async fn older_than(db: &Db, cutoff: Timestamp) -> Result<Vec<AuditEntry>, DbError> {
    let sql = "
        SELECT to_json(a) FROM counterfoil.audit_entries a WHERE created_at < $1
        ORDER BY created_at, id LIMIT $2";
    db.rows(sql, &[&cutoff, &BATCH]).await
}

pub(crate) async fn delete(db: &Db, ids: Vec<Uuid>) -> Result<(), DbError> {
    db.execute("SELECT counterfoil.vN_delete_audit_entries($1)", &[&ids]).await.map(drop)
}
