//! One pace for all senders. Each reserves evenly spaced moments from a row that they share.

use std::time::Duration;

use jiff::Timestamp;

use crate::limits::Limit;

/// How far ahead a moment can be reserved. A sender that dies loses what it had reserved, and an
/// urgent email waits behind it, so this is short.
const HORIZON: Duration = Duration::from_secs(1);
/// Requests that leave evenly do not arrive evenly. This keeps them under the limit all the same.
const SLACK: f64 = 1.05;

pub struct Pace {
    interval: Duration,
    pub next_slot: Timestamp,
}

impl Pace {
    pub fn new(rate: Limit, next_slot: Timestamp, now: Timestamp) -> Self {
        let interval = rate.window.mul_f64(SLACK / rate.count as f64);
        // No reservation at this rate reaches further. One that does was made at a slower rate, or
        // before the clock was stepped back.
        let is_current = (now..=now + HORIZON + interval).contains(&next_slot);
        Self { interval, next_slot: if is_current { next_slot } else { now } }
    }

    pub fn has_room(&self, now: Timestamp) -> bool {
        self.next_slot <= now + HORIZON
    }

    pub fn reserve(&mut self, now: Timestamp) -> Option<Timestamp> {
        let slot = self.next_slot;
        self.has_room(now).then(|| {
            self.next_slot = slot + self.interval;
            slot
        })
    }

    /// How long until it is worth asking again.
    pub fn wait(&self, now: Timestamp) -> Duration {
        self.next_slot.duration_since(now).unsigned_abs().saturating_sub(HORIZON / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    #[test]
    fn no_second_holds_more_than_the_rate_however_senders_arrive() {
        let rate = Limit { count: 14, window: Duration::from_secs(1) };
        let mut random = StdRng::seed_from_u64(2);
        let (mut now, mut stored, mut slots) =
            (Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH, Vec::new());
        for _ in 0..500 {
            now += Duration::from_millis(random.random_range(0..1500));
            let mut pace = Pace::new(rate, stored, now);
            let reserved: Vec<_> =
                (0..random.random_range(0..30)).filter_map(|_| pace.reserve(now)).collect();
            assert!(reserved.iter().all(|&slot| slot >= now && slot <= now + HORIZON));
            slots.extend(reserved);
            stored = pace.next_slot;
        }
        assert!(slots.len() > 2000);
        assert!(slots.windows(15).all(|run| run[0] + rate.window < run[14]));
    }
}
