//! Refusing whoever is over a limit.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use counterfoil_rules::limits::Quota;

use super::error::Error;
use crate::store::db::{Batcher, Db};
use crate::store::rate_counters;
use crate::store::rate_counters::Count;

/// Bounds the memory that a flood from many addresses can take.
const MOST_REMEMBERED: usize = 10_000;

#[derive(Default)]
pub(crate) struct RateLimiter {
    /// Who is known to be over a limit, so that their flood costs the database nothing.
    blocked_until: Mutex<HashMap<[u8; 32], Instant>>,
    counting: Batcher<Quota, Count>,
}

impl RateLimiter {
    /// The count commits by itself, before any other work, so that one busy network address makes
    /// nobody wait for a lock.
    pub async fn admit(&self, db: &Db, quota: Quota) -> Result<(), Error> {
        self.refuse_if_known(&quota)?;
        let count =
            self.counting.submit(quota, |quotas| rate_counters::count_together(db, quotas)).await?;
        self.refuse_if_over(&quota, count)
    }

    pub fn refuse_if_known(&self, quota: &Quota) -> Result<(), Error> {
        let until =
            self.blocked_until.lock().expect("no holder panics").get(&quota.bucket.0).copied();
        match until.and_then(|until| until.checked_duration_since(Instant::now())) {
            Some(wait) => Err(Error::RateLimited(wait)),
            None => Ok(()),
        }
    }

    pub fn refuse_if_over(&self, quota: &Quota, count: Count) -> Result<(), Error> {
        if count.hits <= quota.most {
            return Ok(());
        }
        let wait = Duration::from_secs_f64(count.seconds_left.max(0.0));
        let mut blocked = self.blocked_until.lock().expect("no holder panics");
        if blocked.len() >= MOST_REMEMBERED {
            blocked.clear();
        }
        blocked.insert(quota.bucket.0, Instant::now() + wait);
        Err(Error::RateLimited(wait))
    }
}
