//! Putting what a provider reports on the receipt of the email.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use counterfoil_rules::addresses::Address;
use counterfoil_rules::delivery::feedback::DeliveryReport;
use jiff::Timestamp;
use serde::Serialize;
use tokio::time::timeout;
use utoipa::ToSchema;
use uuid::Uuid;

pub use crate::mail::reports::MOST_REPORT_BYTES;
use crate::mail::reports::{Reports, ses};
use crate::store::db::{Db, DbError};
use crate::store::deliveries::{self, Selection};
use crate::store::reports::{self, Mishap, SentEmail};

/// So that a large batch holds no lock for long. If it fails halfway, its retry applies the rest.
const RECEIPTS_AT_ONCE: usize = 100;

type ByReceipt<'a> = BTreeMap<Uuid, Vec<&'a DeliveryReport>>;

#[derive(Serialize, ToSchema)]
pub(crate) struct FeedbackCounts {
    pub applied: usize,
    /// Repeats, events of other kinds, and reports about other mail.
    pub ignored: usize,
}

/// Applies one SNS notification, and returns whether it changed anything.
pub async fn receive(
    db: &Db,
    our_topic: &str,
    topic: &str,
    message: &str,
) -> Result<bool, DbError> {
    apply_from_ses(db, ses::parse(message).filter(|_| topic == our_topic)).await
}

/// Applies one message of a queue that is subscribed to the topic.
pub(crate) async fn receive_queued(
    db: &Db,
    our_topic: Option<&str>,
    body: &str,
) -> Result<bool, DbError> {
    match serde_json::from_str(body) {
        Ok(ses::Envelope { topic_arn, message }) => {
            receive(db, our_topic.unwrap_or(&topic_arn), &topic_arn, &message).await
        }
        Err(_) => apply_from_ses(db, ses::parse(body)).await,
    }
}

async fn apply_from_ses(db: &Db, report: Option<DeliveryReport>) -> Result<bool, DbError> {
    let Some((receipt_id, report)) = report.and_then(|it| Some((it.receipt_id?, it))) else {
        tracing::info!(outcome = "unrelated", "feedback");
        return Ok(false);
    };
    Ok(record(db, &ByReceipt::from([(receipt_id, vec![&report])])).await?.applied > 0)
}

/// Each report finds its receipt by the id that we put in the email, or else by the provider's. One
/// that has neither goes by its address, among the emails that left through `transports`.
pub(crate) async fn apply(
    db: &Db,
    reports: Reports,
    transports: &[&str],
) -> Result<FeedbackCounts, DbError> {
    let relevant = || reports.iter().flatten();
    let by_ours = record(db, &grouped(relevant(), |report| report.receipt_id)).await?;
    let unplaced =
        relevant().filter(|it| it.receipt_id.is_none_or(|id| !by_ours.found.contains(&id)));
    let mut placed = by_message_id(db, unplaced.clone().collect()).await?;
    let known: BTreeSet<_> = placed.values().flatten().map(|it| &it.message_id).collect();
    let without_ids: Vec<_> = unplaced
        .filter(|it| it.last_sent_before.is_some() && !known.contains(&it.message_id))
        .collect();
    for (report, receipt_id) in
        without_ids.iter().zip(by_address(db, &without_ids, transports).await?)
    {
        receipt_id.into_iter().for_each(|id| placed.entry(id).or_default().push(report));
    }
    let by_theirs = record(db, &placed).await?;
    if relevant().next().is_some() && by_ours.found.is_empty() && by_theirs.found.is_empty() {
        note(db, Mishap::NoReceipt).await;
    }
    let applied = by_ours.applied + by_theirs.applied;
    Ok(FeedbackCounts { applied, ignored: reports.len() - applied })
}

/// For `doctor --send-to`. Anybody can cause one, so a process writes each kind once a second at most.
pub(crate) async fn note(db: &Db, mishap: Mishap) {
    static LAST_NOTED: [AtomicI64; 2] = [const { AtomicI64::new(0) }; 2];
    let second = Timestamp::now().as_second();
    if LAST_NOTED[mishap as usize].swap(second, Relaxed) != second {
        timeout(Duration::from_secs(1), reports::note(db, mishap)).await.ok();
    }
}

async fn by_address(
    db: &Db,
    reports: &[&DeliveryReport],
    transports: &[&str],
) -> Result<Vec<Option<Uuid>>, DbError> {
    if reports.is_empty() {
        return Ok(Vec::new());
    }
    let wanted = reports.iter().map(|report| {
        let address = report.recipients.iter().flatten().find_map(|it| it.parse::<Address>().ok());
        let before = report.last_sent_before.unwrap_or_default();
        (
            address.map(|it| it.normalized()).unwrap_or_default(),
            before.clamp(Timestamp::UNIX_EPOCH, Timestamp::now()),
        )
    });
    reports::last_sent(db, &wanted.collect::<Vec<_>>(), transports).await
}

fn grouped<'a>(
    reports: impl IntoIterator<Item = &'a DeliveryReport>,
    receipt_of: impl Fn(&DeliveryReport) -> Option<Uuid>,
) -> ByReceipt<'a> {
    let mut groups = ByReceipt::new();
    for report in reports {
        if let Some(receipt_id) = receipt_of(report) {
            groups.entry(receipt_id).or_default().push(report);
        }
    }
    groups
}

async fn by_message_id<'a>(
    db: &Db,
    reports: Vec<&'a DeliveryReport>,
) -> Result<ByReceipt<'a>, DbError> {
    let message_ids: Vec<_> = reports.iter().filter_map(|it| it.message_id.as_deref()).collect();
    if message_ids.is_empty() {
        return Ok(ByReceipt::new());
    }
    let mut sent = BTreeMap::<_, Vec<SentEmail>>::new();
    for email in reports::sent_as(db, message_ids).await? {
        sent.entry(email.message_id.clone()).or_default().push(email);
    }
    // A guess between two receipts could suppress the wrong address.
    Ok(grouped(reports, |report| {
        let candidates = sent.get(report.message_id.as_ref()?)?.iter();
        let mut fitting = candidates.filter(|sent| report.meaning_for(&sent.email).is_some());
        let receipt_id = fitting.next()?.receipt_id;
        fitting.all(|other| other.receipt_id == receipt_id).then_some(receipt_id)
    }))
}

#[derive(Default)]
struct Recorded {
    found: BTreeSet<Uuid>,
    applied: usize,
}

async fn record(db: &Db, reports: &ByReceipt<'_>) -> Result<Recorded, DbError> {
    let mut recorded = Recorded::default();
    let receipt_ids: Vec<_> = reports.keys().copied().collect();
    for chunk in receipt_ids.chunks(RECEIPTS_AT_ONCE) {
        let outcomes =
            deliveries::transact(db, Selection::ReceiptIds(chunk), false, |opened, ledger| {
                let mut outcomes = Vec::new();
                for mut delivery in opened.deliveries {
                    for report in &reports[&delivery.receipt_id] {
                        let applied = delivery.apply_feedback(ledger, report);
                        outcomes.push((delivery.receipt_id, report.kind, applied));
                    }
                }
                outcomes
            })
            .await?;
        for (receipt_id, kind, applied) in outcomes {
            let outcome = if applied { "applied" } else { "ignored" };
            tracing::info!(%receipt_id, kind = kind.name(), outcome, "feedback");
            recorded.found.insert(receipt_id);
            recorded.applied += usize::from(applied);
        }
    }
    Ok(recorded)
}
