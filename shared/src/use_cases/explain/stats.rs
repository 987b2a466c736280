//! The overview. It reads hourly sums, so its cost does not grow with the number of receipts.

use std::collections::BTreeMap;

use counterfoil_rules::delivery::TryOutcome;
use counterfoil_rules::events::EventType;
use counterfoil_rules::receipts::Decision;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::reasons;
use crate::store::db::DbError;
use crate::store::deliveries::{backlog, circuits};
use crate::store::stats::{FlowSum, Sum};
use crate::store::{events, stats};
use crate::use_cases::app::App;

/// The bounds by which `place_events` sorts delays.
const DELAY_BOUNDS: [u32; 7] = [1, 2, 5, 10, 30, 60, 300];

#[derive(Default, Serialize, ToSchema)]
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
    /// In order of preference.
    transports: Vec<TransportState>,
    /// Over the whole period.
    flows: Vec<Funnel>,
    /// Over the whole period. The emails without a brand have a null name. Past the hundred
    /// busiest, brands are summed as `(all others)`.
    brands: Vec<Funnel>,
    /// False while the newest events have yet to be counted.
    complete: bool,
}

#[derive(Serialize, ToSchema)]
struct LastRefusal {
    at: Timestamp,
    reason: Option<String>,
    /// The reason in words, which may change.
    description: String,
    transport: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct TransportState {
    name: String,
    /// Null unless it is paused.
    paused_since: Option<Timestamp>,
    /// Why it is paused, in words that may change.
    reason: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
struct Funnel {
    name: Option<String>,
    asked: u64,
    queued: u64,
    sent: u64,
    delivered: u64,
    /// Bounced or failed.
    undelivered: u64,
    /// External links whose button was pressed.
    opened: u64,
    used: u64,
}

#[derive(Default, Serialize, ToSchema)]
struct Hour {
    hour: Timestamp,
    decisions: BTreeMap<String, u64>,
    deliveries: BTreeMap<String, u64>,
    uses: BTreeMap<String, u64>,
    /// The rejected uses, by reason.
    rejections: BTreeMap<String, u64>,
    /// The requests for an email that got an error, by its code.
    refusals: BTreeMap<String, u64>,
}

#[derive(Serialize, ToSchema)]
struct Bucket {
    /// Null for the last, which has no bound.
    up_to_seconds: Option<u32>,
    count: u64,
}

/// A `brand` is shown nothing of the transports, which it shares with others.
pub(crate) async fn over(app: &App, hours: i64, brand: Option<&str>) -> Result<Stats, DbError> {
    let db = &app.db;
    let complete = events::place(db).await?;
    let flow_sums = stats::flow_sums(db, hours, brand).await?;
    let (flows, brands) =
        (funnels(&flow_sums, |sum| Some(&sum.flow)), funnels(&flow_sums, |sum| sum.brand.as_ref()));
    if let Some(brand) = brand {
        let hours = by_hour(&stats::sums_of_brand(db, hours, brand).await?);
        let (waiting, oldest_due_seconds) = stats::backlog_of_brand(db, brand).await?;
        return Ok(Stats {
            hours,
            waiting,
            oldest_due_seconds,
            flows,
            brands,
            complete,
            ..Stats::default()
        });
    }
    let sums = stats::sums(db, hours).await?;
    let backlog = backlog(db).await?;
    Ok(Stats {
        hours: by_hour(&sums),
        time_to_send: delays(&sums, EventType::DeliverySent),
        time_to_delivery: delays(&sums, EventType::DeliveryDelivered),
        waiting: backlog.waiting,
        oldest_due_seconds: backlog.oldest_due_seconds,
        last_acceptance_at: stats::last_try(db, TryOutcome::Accepted).await?.map(|last| last.at),
        last_refusal: stats::last_try(db, TryOutcome::Refused).await?.map(|last| LastRefusal {
            at: last.at,
            description: reasons::provider(last.reason.as_ref()),
            reason: last.reason.map(|reason| reason.to_string()),
            transport: last.transport,
        }),
        transports: transports(app).await?,
        flows,
        brands,
        complete,
    })
}

async fn transports(app: &App) -> Result<Vec<TransportState>, DbError> {
    let names = app.settings.transports.names();
    let paused = circuits::paused(&app.db, &names).await?;
    let state = |name: &str| {
        let pause = paused.iter().find(|pause| pause.name == name);
        TransportState {
            name: name.to_owned(),
            paused_since: pause.map(|pause| pause.paused_at),
            reason: pause.map(|pause| reasons::provider(Some(&pause.reason))),
        }
    };
    Ok(names.into_iter().map(state).collect())
}

fn funnels(sums: &[FlowSum], name_of: impl Fn(&FlowSum) -> Option<&String>) -> Vec<Funnel> {
    let mut funnels = BTreeMap::new();
    for sum in sums {
        let name = name_of(sum);
        let funnel = funnels
            .entry(name)
            .or_insert_with(|| Funnel { name: name.cloned(), ..Funnel::default() });
        if sum.reason == Decision::Queued.name() {
            funnel.queued += sum.count;
        }
        let step = match sum.kind.known() {
            Some(EventType::VerificationRequested) => &mut funnel.asked,
            Some(EventType::DeliverySent) => &mut funnel.sent,
            Some(EventType::DeliveryDelivered) => &mut funnel.delivered,
            Some(EventType::DeliveryBounced | EventType::DeliveryFailed) => &mut funnel.undelivered,
            Some(EventType::LinkOpened) => &mut funnel.opened,
            Some(EventType::VerificationConsumed) => &mut funnel.used,
            _ => continue,
        };
        *step += sum.count;
    }
    funnels.into_values().collect()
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
            Some(("verification" | "link", name)) => add(&mut hour.uses, name),
            Some(("request", "refused")) => add(&mut hour.refusals, &sum.reason),
            Some(("delivery", name)) => add(&mut hour.deliveries, name),
            _ => {}
        }
        if sum.kind == EventType::VerificationRejected && !sum.reason.is_empty() {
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
