use std::time::Duration;

/// A wait that doubles with each failure, up to a ceiling.
pub struct Backoff {
    pub first: Duration,
    pub ceiling: Duration,
}

impl Backoff {
    /// `jitter`, from 0 to 1, takes up to a quarter off, so that what failed together spreads out.
    pub fn after(&self, failures: u32, jitter: f64) -> Duration {
        let doubled = self.first.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
        doubled.min(self.ceiling).mul_f64(1.0 - jitter / 4.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    #[test]
    fn waits_grow_and_stay_within_their_bounds() {
        let backoff = Backoff { first: Duration::from_secs(1), ceiling: Duration::from_secs(120) };
        let mut random = StdRng::seed_from_u64(1);
        for failures in (1..100).chain([u32::MAX - 1]) {
            let wait = backoff.after(failures, random.random());
            assert!(wait >= Duration::from_millis(750) && wait <= backoff.ceiling);
            assert!(backoff.after(failures + 1, 0.0) >= wait);
        }
        assert_eq!(backoff.after(4, 0.0), Duration::from_secs(8));
        assert_eq!(backoff.after(50, 1.0), Duration::from_secs(90));
    }
}
