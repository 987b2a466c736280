//! Fixed windows, counted in PostgreSQL so that they hold across instances.

use std::collections::BTreeMap;

use counterfoil_rules::limits::Quota;
use serde::{Deserialize, Serialize};

use super::db::{self, Db, DbError};

/// A counter's state after a hit.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Count {
    pub hits: i64,
    pub seconds_left: f64,
}

pub(crate) async fn count_together(db: &Db, quotas: Vec<Quota>) -> Result<Vec<Count>, DbError> {
    #[derive(Serialize)]
    struct Hits {
        #[serde(flatten)]
        quota: Quota,
        hits: i64,
    }

    let mut by_bucket = BTreeMap::new();
    for &quota in &quotas {
        by_bucket.entry(quota.bucket.0).or_insert(Hits { quota, hits: 0 }).hits += 1;
    }
    let request = db::json(&by_bucket.values().collect::<Vec<_>>());
    let arguments: &[&dyn db::Argument] = &[&request];
    let totals: Vec<Count> =
        db::with_retries(|| db.one("SELECT counterfoil.count_requests($1::jsonb)", arguments))
            .await?;

    // Each request gets the count that it would have seen alone.
    let mut running: BTreeMap<_, _> = by_bucket
        .iter()
        .zip(totals)
        .map(|((bucket, added), total)| (bucket, Count { hits: total.hits - added.hits, ..total }))
        .collect();
    let counted = quotas.iter().filter_map(|quota| {
        let count = running.get_mut(&quota.bucket.0)?;
        count.hits += 1;
        Some(*count)
    });
    Ok(counted.collect())
}
