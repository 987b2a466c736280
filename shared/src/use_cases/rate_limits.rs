//! Refusing whoever is over a limit.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use counterfoil_rules::limits::Quota;

use super::error::Error;
use crate::store::rate_counters::Count;

/// Bounds the memory that a flood from many addresses can take.
const MOST_REMEMBERED: usize = 10_000;

#[derive(Default)]
pub(crate) struct RateLimiter {
    /// Who is known to be over a limit, so that their flood costs the database nothing.
    blocked_until: Mutex<HashMap<[u8; 32], Instant>>,
}

impl RateLimiter {
    pub fn refuse_if_known(&self, quota: &Quota) -> Result<(), Error> {
        let until =
            self.blocked_until.lock().expect("no holder panics").get(&quota.bucket.0).copied();
        match until.and_then(|until| until.checked_duration_since(Instant::now())) {
            Some(wait) => Err(Error::RateLimited(wait)),
            None => Ok(()),
        }
    }

    pub fn refuse_if_over(&self, quota: Option<Quota>, count: Option<Count>) -> Result<(), Error> {
        let over = quota.zip(count).filter(|(quota, count)| count.hits > quota.most);
        let Some((quota, count)) = over else { return Ok(()) };
        Err(Error::RateLimited(self.remember(&quota, count.seconds_left)))
    }

    /// Notes that a quota is spent, and returns for how long.
    pub fn remember(&self, quota: &Quota, seconds_left: f64) -> Duration {
        let wait = Duration::from_secs_f64(seconds_left.max(0.0));
        let mut blocked = self.blocked_until.lock().expect("no holder panics");
        if blocked.len() >= MOST_REMEMBERED {
            blocked.clear();
        }
        blocked.insert(quota.bucket.0, Instant::now() + wait);
        wait
    }
}
