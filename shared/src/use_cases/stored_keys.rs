//! Recognising a stored key, nearly always without asking the database.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use counterfoil_rules::api_keys::ApiKey;
use counterfoil_rules::keys::Digest;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use crate::store::api_keys;
use crate::store::db::{Batcher, Db, DbError, Submitted};

/// Lets a secret scanner find a leaked key, and most wrong keys be refused unseen.
pub(super) const PREFIX: &str = "cfk_";
const SECRET_LENGTH: usize = PREFIX.len() + 64;
/// With the time that a look-up takes, a revoked key is refused within 10 seconds.
const TRUSTED_FOR: Duration = Duration::from_secs(8);
/// So made-up keys cost ten statements a second at most, however many there are.
const PAUSE_AFTER_A_MISS: Duration = Duration::from_millis(100);
const TIDIED_FROM: usize = 1000;

/// The stored keys that have lately called this process.
pub(crate) struct StoredKeys {
    known: Arc<Mutex<Known>>,
    lookups: Batcher<Submitted<Digest, Option<Arc<ApiKey>>>>,
}

#[derive(Default)]
struct Known {
    trusted: HashMap<[u8; 32], Trusted>,
    paused_until: Option<Instant>,
}

struct Trusted {
    key: Arc<ApiKey>,
    /// By the wall clock, which also runs while a function is frozen.
    during: std::ops::Range<Timestamp>,
}

impl Default for StoredKeys {
    fn default() -> Self {
        Self { known: Arc::default(), lookups: Batcher::new(None) }
    }
}

impl StoredKeys {
    pub fn forget(&self, id: Uuid) {
        lock(&self.known).trusted.retain(|_, it| it.key.id != Some(id));
    }

    pub async fn recognize(&self, db: &Db, secret: &str) -> Result<Option<Arc<ApiKey>>, DbError> {
        if !secret.starts_with(PREFIX) || secret.len() != SECRET_LENGTH {
            return Ok(None);
        }
        let (hash, now) = (Digest::of(secret), Timestamp::now());
        if let Some(it) =
            lock(&self.known).trusted.get(&hash.0).filter(|it| it.during.contains(&now))
        {
            return Ok(Some(Arc::clone(&it.key)));
        }
        let (db, known) = (db.clone(), Arc::clone(&self.known));
        self.lookups
            .submit(hash, move |hashes| look_up(db.clone(), Arc::clone(&known), hashes))
            .await
    }
}

async fn look_up(
    db: Db,
    known: Arc<Mutex<Known>>,
    hashes: Vec<Digest>,
) -> Result<Vec<Option<Arc<ApiKey>>>, DbError> {
    let paused_until = lock(&known).paused_until.take();
    if let Some(until) = paused_until {
        sleep_until(until).await;
    }
    let now = Timestamp::now();
    let found = api_keys::find(&db, &hashes).await?;
    let mut known = lock(&known);
    if known.trusted.len() >= TIDIED_FROM {
        known.trusted.retain(|_, it| it.during.end > now);
    }
    for hash in &hashes {
        known.trusted.remove(&hash.0);
    }
    for it in found {
        let until = it.expires_at.unwrap_or(Timestamp::MAX).min(now + TRUSTED_FOR);
        known
            .trusted
            .insert(it.secret_hash.0, Trusted { key: Arc::new(it.key), during: now..until });
    }
    let key_of = |hash: &Digest| known.trusted.get(&hash.0).map(|it| Arc::clone(&it.key));
    let keys: Vec<_> = hashes.iter().map(key_of).collect();
    known.paused_until =
        keys.iter().any(Option::is_none).then(|| Instant::now() + PAUSE_AFTER_A_MISS);
    Ok(keys)
}

fn lock(known: &Mutex<Known>) -> MutexGuard<'_, Known> {
    known.lock().expect("no holder panics")
}
