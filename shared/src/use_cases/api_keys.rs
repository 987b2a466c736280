//! Making and revoking stored keys.

use counterfoil_rules::audit::{AuditAction, Concerned};
use counterfoil_rules::keys::Digest;
use uuid::Uuid;

use super::app::App;
use super::caller::Caller;
use super::error::Error;
use super::key_cache::PREFIX;
use crate::entropy::generate_secret;
use crate::store::api_keys::{self, StoredKey};
use crate::store::db::DbError;

/// Returns the secret, which is stored only as a hash.
pub(crate) async fn create(
    app: &App,
    caller: Caller<'_>,
    key: &StoredKey,
) -> Result<String, DbError> {
    let secret = format!("{PREFIX}{}", generate_secret());
    let (target_key, target_key_id) = (Some(key.name.clone()), Some(key.id));
    let entry = (caller.audit(AuditAction::CreateKey)).about(Concerned {
        target_key,
        target_key_id,
        ..Concerned::default()
    });
    api_keys::create(&app.db, key, Digest::of(&secret), &entry).await?;
    Ok(secret)
}

pub(crate) async fn revoke(app: &App, caller: Caller<'_>, id: Uuid) -> Result<(), Error> {
    let existed = api_keys::delete(&app.db, id, &caller.audit(AuditAction::RevokeKey)).await?;
    app.key_cache.forget(id);
    if existed { Ok(()) } else { Err(Error::NotFound("key")) }
}
