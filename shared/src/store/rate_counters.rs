//! Fixed windows, counted in PostgreSQL so that they hold across instances.

use std::collections::BTreeMap;

use counterfoil_rules::limits::Quota;
use serde::{Deserialize, Serialize};

use super::db;

/// A counter's state after a hit.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Count {
    pub hits: i64,
    pub seconds_left: f64,
}

/// The clients of requests that go to the database together, with one counter update for each.
pub(super) struct Clients {
    of_requests: Vec<Option<Quota>>,
    by_bucket: BTreeMap<[u8; 32], Hits>,
}

#[derive(Serialize)]
struct Hits {
    #[serde(flatten)]
    quota: Quota,
    hits: i64,
}

impl Clients {
    pub fn new(of_requests: Vec<Option<Quota>>) -> Self {
        let mut by_bucket = BTreeMap::new();
        for &quota in of_requests.iter().flatten() {
            by_bucket.entry(quota.bucket.0).or_insert(Hits { quota, hits: 0 }).hits += 1;
        }
        Self { of_requests, by_bucket }
    }

    pub fn is_empty(&self) -> bool {
        self.by_bucket.is_empty()
    }

    /// The argument of `count_requests`.
    pub fn to_json(&self) -> String {
        db::json(&self.by_bucket.values().collect::<Vec<_>>())
    }

    /// From the answer of `count_requests`, the count that each request would have seen alone.
    pub fn share_out(&self, totals: Vec<Count>) -> Vec<Option<Count>> {
        let earlier = self.by_bucket.iter().zip(totals).map(|((bucket, added), total)| {
            (bucket, Count { hits: total.hits - added.hits, ..total })
        });
        let mut running: BTreeMap<_, _> = earlier.collect();
        let counted = self.of_requests.iter().map(|quota| {
            let count = running.get_mut(&quota.as_ref()?.bucket.0)?;
            count.hits += 1;
            Some(*count)
        });
        counted.collect()
    }
}
