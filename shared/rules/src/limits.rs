//! How often something may happen.

use std::net::IpAddr;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::keys::{Digest, KeyRing};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub count: i64,
    pub window: Duration,
}

impl Limit {
    /// When enough of `times` will have left the window to make room; `None` if there is room now.
    pub fn full_until(self, times: &[Timestamp]) -> Option<Timestamp> {
        let mut times = times.to_vec();
        times.sort_unstable();
        times.iter().nth_back(usize::try_from(self.count - 1).ok()?).map(|&time| time + self.window)
    }
}

/// One counter. Its name is a keyed hash, since addresses of either kind are easy to guess.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Quota {
    pub bucket: Digest,
    pub most: i64,
    window_seconds: f64,
}

impl Quota {
    /// For a counter of the whole installation, which outlasts a change of keys.
    pub fn named(name: &str, limit: Limit) -> Self {
        Self {
            bucket: Digest::of(name),
            most: limit.count,
            window_seconds: limit.window.as_secs_f64(),
        }
    }

    pub fn new(keys: &KeyRing, limit: Option<Limit>, purpose: &str, subject: &str) -> Option<Self> {
        limit.map(|limit| Self {
            bucket: keys.current().hash(purpose, subject.as_bytes()),
            most: limit.count,
            window_seconds: limit.window.as_secs_f64(),
        })
    }
}

/// What counts as one client. One subscriber has a whole IPv6 /64 to pick addresses from.
pub fn network_of(client: IpAddr) -> String {
    match client.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("{:x}/64", address.to_bits() >> 64),
    }
}
