//! Remembering an answer, so that a retry gets it again.

use std::time::Duration;

use counterfoil_rules::accounts::IdempotencyRecord;
use counterfoil_rules::keys::{Digest, Key, KeyRing};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::error::Error;
use crate::store::db;

/// A request that came with an `Idempotency-Key`.
pub(crate) struct Idempotency {
    pub key_hash: Digest,
    /// Holds credentials and addresses, so only its keyed hash is ever stored.
    request: String,
}

/// An answer, and whether an earlier request was given it first.
pub(crate) struct Answer<T> {
    pub value: T,
    pub replayed: bool,
}

impl<T> Answer<T> {
    pub fn first(value: T) -> Self {
        Self { value, replayed: false }
    }

    pub fn again(value: T) -> Self {
        Self { value, replayed: true }
    }
}

impl Idempotency {
    pub fn new(route: &str, header: &[u8], request: &impl Serialize) -> Result<Self, Error> {
        let key =
            header.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(header);
        if !(1..=255).contains(&key.len()) || !key.iter().all(u8::is_ascii_graphic) {
            return Err(Error::Invalid(
                "Idempotency-Key",
                "must be 1 to 255 visible ASCII characters",
            ));
        }
        let key_hash = Digest::of(&format!("{route} {}", String::from_utf8_lossy(key)));
        Ok(Self { key_hash, request: db::json(request) })
    }

    /// Covers the key too, so that a dump does not show which requests were alike.
    fn fingerprint(&self, key: &Key) -> Digest {
        key.hash("request", &[&self.key_hash.0, self.request.as_bytes()].concat())
    }

    pub fn record(
        &self,
        keys: &KeyRing,
        outcome: &impl Serialize,
        receipt_id: Option<Uuid>,

        life: Duration,
    ) -> IdempotencyRecord {
        let key = keys.current();
        IdempotencyRecord {
            key_hash: self.key_hash,
            key_id: key.id.clone(),
            fingerprint: self.fingerprint(key),
            outcome: serde_json::json!(outcome),
            receipt_id,
            life_seconds: life.as_secs_f64(),
        }
    }

    pub fn recall<T: DeserializeOwned>(
        &self,
        keys: &KeyRing,
        record: &IdempotencyRecord,
    ) -> Result<T, Error> {
        if keys.find(&record.key_id).is_none_or(|key| self.fingerprint(key) != record.fingerprint) {
            return Err(Error::IdempotencyConflict);
        }
        T::deserialize(&record.outcome).map_err(|_| Error::Internal)
    }
}
