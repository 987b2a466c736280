//! Recognising a stored key, nearly always without asking the database.

use std::collections::HashMap;
use std::sync::Arc;

use counterfoil_rules::api_keys::ApiKey;
use counterfoil_rules::keys::Digest;
use uuid::Uuid;

use super::recent::{Lasting, Recent};
use crate::store::api_keys;
use crate::store::db::{Db, DbError};

/// Lets a secret scanner find a leaked key, and most wrong keys be refused unseen.
pub(super) const PREFIX: &str = "cfk_";
const SECRET_LENGTH: usize = PREFIX.len() + 64;

/// By the hash of the secret.
pub(crate) struct KeyCache(Recent<[u8; 32], Arc<ApiKey>>);

impl KeyCache {
    pub fn new() -> Self {
        Self(Recent::new())
    }

    pub fn forget(&self, id: Uuid) {
        self.0.forget(|_, key| key.id == Some(id));
    }

    pub async fn recognize(&self, db: &Db, secret: &str) -> Result<Option<Arc<ApiKey>>, DbError> {
        if !secret.starts_with(PREFIX) || secret.len() != SECRET_LENGTH {
            return Ok(None);
        }
        let db = db.clone();
        self.0.get(Digest::of(secret).0, move |hashes| read(db.clone(), hashes)).await
    }
}

async fn read(db: Db, hashes: Vec<[u8; 32]>) -> Result<Vec<Option<Lasting<Arc<ApiKey>>>>, DbError> {
    let found = api_keys::find(&db, &hashes).await?.into_iter();
    let found: HashMap<_, _> =
        found.map(|it| (it.secret_hash.0, (Arc::new(it.key), it.expires_at))).collect();
    Ok(hashes.iter().map(|hash| found.get(hash).cloned()).collect())
}
