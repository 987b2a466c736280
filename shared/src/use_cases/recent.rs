//! Small records that are read on most requests and rarely change, such as keys and brands.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use crate::store::db::{Batcher, DbError, Submitted};

/// With the time that a look-up takes, a change shows within 10 seconds.
const TRUSTED_FOR: Duration = Duration::from_secs(8);
/// So made-up keys cost ten statements a second at most, however many there are.
const PAUSE_AFTER_A_MISS: Duration = Duration::from_millis(100);
const TIDIED_FROM: usize = 1000;

/// A record, and when it ends if it does.
pub(super) type Lasting<V> = (V, Option<Timestamp>);

/// Those that this process has lately needed. What was not found is looked for again each time, so
/// a new record works at once.
pub(super) struct Recent<K, V> {
    known: Arc<Mutex<Known<K, V>>>,
    lookups: Batcher<Submitted<K, Option<V>>>,
}

struct Known<K, V> {
    /// Each is trusted for a time by the wall clock, which also runs while a function is frozen.
    records: HashMap<K, (V, Range<Timestamp>)>,
    tidy_at: usize,
    paused_until: Option<Instant>,
}

impl<K, V> Recent<K, V>
where
    K: Clone + Eq + Hash + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    pub fn new() -> Self {
        let known = Known { records: HashMap::new(), tidy_at: TIDIED_FROM, paused_until: None };
        Self { known: Arc::new(Mutex::new(known)), lookups: Batcher::new(None) }
    }

    /// `read` gives one answer for each key, in order.
    pub async fn get<F>(
        &self,
        key: K,
        read: impl Fn(Vec<K>) -> F + Clone + Send + 'static,
    ) -> Result<Option<V>, DbError>
    where
        F: Future<Output = Result<Vec<Option<Lasting<V>>>, DbError>> + Send,
    {
        let now = Timestamp::now();
        if let Some((record, _)) =
            lock(&self.known).records.get(&key).filter(|it| it.1.contains(&now))
        {
            return Ok(Some(record.clone()));
        }
        let known = Arc::clone(&self.known);
        self.lookups.submit(key, move |keys| look_up(Arc::clone(&known), keys, read.clone())).await
    }

    /// However old it is.
    pub fn last_seen(&self, key: &K) -> Option<V> {
        lock(&self.known).records.get(key).map(|(record, _)| record.clone())
    }

    pub fn forget(&self, has_changed: impl Fn(&K, &V) -> bool) {
        lock(&self.known).records.retain(|key, (record, _)| !has_changed(key, record));
    }
}

async fn look_up<K: Clone + Eq + Hash, V: Clone, F>(
    known: Arc<Mutex<Known<K, V>>>,
    keys: Vec<K>,
    read: impl Fn(Vec<K>) -> F,
) -> Result<Vec<Option<V>>, DbError>
where
    F: Future<Output = Result<Vec<Option<Lasting<V>>>, DbError>>,
{
    let paused_until = lock(&known).paused_until.take();
    if let Some(until) = paused_until {
        sleep_until(until).await;
    }
    let (now, reading) = (Timestamp::now(), read(keys.clone()));
    let found = reading.await?;
    let mut known = lock(&known);
    if known.records.len() >= known.tidy_at {
        known.records.retain(|_, (_, trusted)| trusted.end > now);
        known.tidy_at = TIDIED_FROM.max(2 * known.records.len());
    }
    known.paused_until =
        found.iter().any(Option::is_none).then(|| Instant::now() + PAUSE_AFTER_A_MISS);
    let keep = |(key, found): (K, Option<Lasting<V>>)| {
        known.records.remove(&key);
        let (record, ends_at) = found?;
        let until = ends_at.unwrap_or(Timestamp::MAX).min(now + TRUSTED_FOR);
        known.records.insert(key, (record.clone(), now..until));
        Some(record)
    };
    Ok(keys.into_iter().zip(found).map(keep).collect())
}

fn lock<T>(known: &Mutex<T>) -> MutexGuard<'_, T> {
    known.lock().expect("no holder panics")
}
