//! Counters of this process, written out for CloudWatch or for Prometheus.

use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use counterfoil_rules::events::{Event, EventType};
use counterfoil_rules::named_enum;
use serde_json::{Map, Value, json};

named_enum! {
    pub enum Counter {
        Requests = "requests",
        ServerErrors = "server_errors",
        RateLimited = "rate_limited",
        /// Answers with status 409, and transactions that had to start again.
        Conflicts = "conflicts",
        Consumed = "consumed",
        Replayed = "replayed",
        Rejected = "rejected",
        /// The part of `rejected` that had expired.
        Expired = "expired",
        Queued = "decision_queued",
        Suspended = "decision_suppressed_suspended",
        AlreadyVerified = "decision_suppressed_already_verified",
        EmailTaken = "decision_suppressed_email_taken",
        AddressPolicy = "decision_suppressed_address_policy",
        Undeliverable = "decision_suppressed_undeliverable",
        Cooldown = "decision_suppressed_cooldown",
        OverLimit = "decision_suppressed_rate_limit",
        Sent = "delivery_sent",
        Deferred = "delivery_deferred",
        Delivered = "delivery_delivered",
        Bounced = "delivery_bounced",
        Complained = "delivery_complained",
        Failed = "delivery_failed",
        Skipped = "delivery_skipped",
        WebhookDelivered = "webhook_delivered",
        WebhookDeferred = "webhook_deferred",
        WebhookAbandoned = "webhook_abandoned",
        PollerRuns = "poller_runs",
    }
}

/// How long the oldest unsent email has waited.
pub const OLDEST_DUE: &str = "oldest_due_seconds";

static COUNTS: [AtomicU64; Counter::ALL.len()] = [const { AtomicU64::new(0) }; Counter::ALL.len()];

pub(crate) fn count(counter: Counter) {
    COUNTS[counter as usize].fetch_add(1, Relaxed);
}

/// Called once the event has committed, so that a retried transaction counts once.
pub(crate) fn count_event(event: &Event) {
    let reason = event.reason.as_deref().unwrap_or_default();
    let Some(kind) = event.kind.known() else { return };
    let counter = match kind {
        EventType::VerificationRequested => format!("decision_{reason}").parse().ok(),
        EventType::VerificationConsumed => Some(Counter::Consumed),
        EventType::VerificationReplayed => Some(Counter::Replayed),
        EventType::VerificationRejected => {
            if reason == "expired" {
                count(Counter::Expired);
            }
            Some(Counter::Rejected)
        }
        // Delivery counters are named as their events are; user events have none.
        other => other.name().parse().ok(),
    };
    counter.into_iter().for_each(count);
}

/// What was counted since the last call, as a log line in CloudWatch's embedded metric format.
pub fn take_embedded(namespace: &str, oldest_due_seconds: Option<f64>) -> Option<Value> {
    let counted = Counter::ALL.iter().map(|&counter| {
        (counter.name(), "Count", COUNTS[counter as usize].swap(0, Relaxed) as f64)
    });
    let values: Vec<_> = counted
        .filter(|(.., value)| *value > 0.0)
        .chain(oldest_due_seconds.map(|age| (OLDEST_DUE, "Seconds", age)))
        .collect();
    if values.is_empty() {
        return None;
    }
    let definitions: Vec<_> =
        values.iter().map(|(name, unit, _)| json!({ "Name": name, "Unit": unit })).collect();
    let mut line: Map<_, _> =
        values.iter().map(|&(name, _, value)| (name.to_owned(), value.into())).collect();
    let directive = json!({ "Namespace": namespace, "Dimensions": [[]], "Metrics": definitions });
    line.insert("_aws".into(), json!({ "Timestamp": jiff::Timestamp::now().as_millisecond(), "CloudWatchMetrics": [directive] }));
    Some(line.into())
}

pub(crate) fn prometheus_text(oldest_due_seconds: Option<f64>) -> String {
    let mut text = String::new();
    let mut write = |name: &str, kind, value: f64| {
        writeln!(text, "# TYPE counterfoil_{name} {kind}\ncounterfoil_{name} {value}")
            .expect("a String takes any text");
    };
    for &counter in Counter::ALL {
        write(
            &format!("{counter}_total"),
            "counter",
            COUNTS[counter as usize].load(Relaxed) as f64,
        );
    }
    if let Some(age) = oldest_due_seconds {
        write(OLDEST_DUE, "gauge", age);
    }
    text
}
