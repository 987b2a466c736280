//! The overview. It reads hourly sums, so its cost does not grow with the number of receipts.

use std::collections::BTreeMap;

use counterfoil_rules::delivery::TryOutcome;
use counterfoil_rules::events::EventType;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::store::db::{Db, DbError};
use crate::store::deliveries::backlog;
use crate::store::stats::{LastRefusal, Sum};
use crate::store::{events, stats};

/// The bounds by which `place_events` sorts delays.
const DELAY_BOUNDS: [u32; 7] = [1, 2, 5, 10, 30, 60, 300];

#[derive(Serialize, ToSchema)]
pub(crate) struct Stats {
    /// Oldest first. An hour in which nothing happened is left out.
    hours: Vec<Hour>,
    /// From the request until the provider took the email.
    time_to_send: Vec<Bucket>,
    /// From the request until the provider reported delivery.
    time_to_delivery: Vec<Bucket>,
    /// Emails that are queued and not yet sent.
    waiting: u64,
    /// How long the oldest of those has waited since its request.
    oldest_due_seconds: f64,
    last_acceptance_at: Option<Timestamp>,
    last_refusal: Option<LastRefusal>,
}

#[derive(Default, Serialize, ToSchema)]
struct Hour {
    hour: Timestamp,
    decisions: BTreeMap<String, u64>,
    deliveries: BTreeMap<String, u64>,
    uses: BTreeMap<String, u64>,
    /// The rejected uses, by reason.
    rejections: BTreeMap<String, u64>,
}

#[derive(Serialize, ToSchema)]
struct Bucket {
    /// Null for the last, which has no bound.
    up_to_seconds: Option<u32>,
    count: u64,
}

pub(crate) async fn over(db: &Db, hours: i64) -> Result<Stats, DbError> {
    events::place(db).await?;
    let sums = stats::sums(db, hours).await?;
    let backlog = backlog(db).await?;
    Ok(Stats {
        hours: by_hour(&sums),
        time_to_send: delays(&sums, EventType::DeliverySent),
        time_to_delivery: delays(&sums, EventType::DeliveryDelivered),
        waiting: backlog.waiting,
        oldest_due_seconds: backlog.oldest_due_seconds,
        last_acceptance_at: stats::last_try(db, TryOutcome::Accepted).await?.map(|last| last.at),
        last_refusal: stats::last_try(db, TryOutcome::Refused).await?,
    })
}

fn by_hour(sums: &[Sum]) -> Vec<Hour> {
    let mut hours = BTreeMap::new();
    for sum in sums {
        let hour =
            hours.entry(sum.hour).or_insert_with(|| Hour { hour: sum.hour, ..Hour::default() });
        let add = |counts: &mut BTreeMap<String, u64>, name: &str| {
            *counts.entry(name.to_owned()).or_default() += sum.count
        };
        match sum.kind.to_string().split_once('_') {
            Some(("verification", "requested")) => add(&mut hour.decisions, &sum.reason),
            Some(("verification", name)) => add(&mut hour.uses, name),
            Some(("delivery", name)) => add(&mut hour.deliveries, name),
            _ => {}
        }
        if sum.kind == EventType::VerificationRejected {
            add(&mut hour.rejections, &sum.reason);
        }
    }
    hours.into_values().collect()
}

fn delays(sums: &[Sum], kind: EventType) -> Vec<Bucket> {
    let count = |bucket| {
        sums.iter()
            .filter(|sum| sum.kind == kind && sum.delay_bucket == bucket)
            .map(|sum| sum.count)
            .sum()
    };
    let bounds = DELAY_BOUNDS.map(Some).into_iter().chain([None]);
    bounds
        .zip(0..)
        .map(|(up_to_seconds, bucket)| Bucket { up_to_seconds, count: count(bucket) })
        .collect()
}
