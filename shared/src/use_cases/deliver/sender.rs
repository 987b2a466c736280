//! Claim, send, record. No transaction is open while the provider is called.

use std::sync::Arc;
use std::time::Duration;

use counterfoil_rules::delivery::{Claim, Job, LEASE_TIMEOUTS, Pace, SendResult, SendingRules};
use futures_util::future::join_all;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::mail::email::{Email, Origin};
use crate::mail::transports::Transport;
use crate::store::db::{Batcher, DbError};
use crate::store::deliveries;
use crate::store::deliveries::Selection;
use crate::telemetry::logs::millis_since;
use crate::use_cases::app::App;
use crate::use_cases::found::Found;

const RECORD_AGAIN_AFTER: Duration = Duration::from_millis(300);

pub struct Sender {
    app: Arc<App>,
    origin: Origin,
    transport: Box<dyn Transport>,
    recording: Batcher<Finished, ()>,
}

#[derive(Clone)]
struct Finished {
    receipt_id: Uuid,
    try_number: u32,
    result: SendResult,
}

#[derive(Default)]
struct Claimed {
    jobs: Vec<Job>,
    /// Those that the pace had no room for, and how long until it may have.
    waiting: Vec<Uuid>,
    pause: Duration,
    examined: usize,
}

impl Sender {
    pub async fn new(app: Arc<App>, origin: Origin) -> Self {
        let transports = &app.settings.transports;
        Self {
            transport: transports.choice.connect(transports.send_timeout).await,
            origin,
            app,
            recording: Batcher::default(),
        }
    }

    /// Sends those of these emails that are due. What the pace has no room for before `deadline`
    /// stays in the outbox, for the poller to bring back.
    pub async fn send_named(
        &self,
        mut receipt_ids: Vec<Uuid>,
        deadline: Instant,
    ) -> Result<(), DbError> {
        let settings = &self.app.settings.transports;
        while !receipt_ids.is_empty() {
            let later = receipt_ids.split_off(receipt_ids.len().min(settings.send_concurrency));
            let claimed = self.claim(Selection::ReceiptIds(&receipt_ids)).await?;
            let resume = Instant::now() + claimed.pause;
            join_all(claimed.jobs.into_iter().map(|job| self.send(job))).await;
            if resume.max(Instant::now()) + settings.send_timeout * LEASE_TIMEOUTS > deadline {
                break;
            }
            tokio::time::sleep_until(resume).await;
            receipt_ids = [claimed.waiting, later].concat();
        }
        Ok(())
    }

    /// Leases up to `most` of the emails that are due.
    pub(crate) async fn find(&self, most: usize) -> Result<Found<Job>, DbError> {
        let claimed = self.claim(Selection::Most(most)).await?;
        Ok(Found { jobs: claimed.jobs, more: claimed.examined == most, pause: claimed.pause })
    }

    fn rules(&self) -> SendingRules<'_> {
        SendingRules {
            flows: self.app.flows(),
            keys: &self.app.keys,
            send_timeout: self.app.settings.transports.send_timeout,
            expects_feedback: self.transport.confirms_sends(),
        }
    }

    async fn claim(&self, selection: Selection<'_>) -> Result<Claimed, DbError> {
        let settings = &self.app.settings.transports;
        let rate = match settings.send_rate {
            Some(chosen) => chosen,
            None => self.transport.rate().await,
        };
        deliveries::transact(&self.app.db, selection, rate.is_some(), |opened, ledger| {
            let mut pace =
                rate.zip(opened.next_slot).map(|(rate, slot)| Pace::new(rate, slot, ledger.now));
            let mut claimed = Claimed { examined: opened.deliveries.len(), ..Claimed::default() };
            for delivery in opened.deliveries {
                match delivery.claim(ledger, pace.as_mut(), self.rules()) {
                    Claim::Leased(job) => claimed.jobs.push(*job),
                    Claim::Waiting(receipt_id) => claimed.waiting.push(receipt_id),
                    Claim::Passed => {}
                }
            }
            ledger.next_slot = pace.as_ref().map(|pace| pace.next_slot);
            if let Some(pace) = pace.filter(|_| !claimed.waiting.is_empty()) {
                claimed.pause = pace.wait(ledger.now);
            }
            claimed
        })
        .await
    }

    pub(crate) async fn send(&self, job: Job) {
        let (timeout, turn) =
            (self.app.settings.transports.send_timeout, Instant::now() + job.wait);
        let email = Email::compose(&self.app.templates, &self.origin, &job);
        if !job.wait.is_zero() {
            tokio::time::sleep_until(turn).await;
        }
        let result = self.transport.send(&email).await;
        let (outcome, reason) = match &result {
            SendResult::Accepted { .. } => ("accepted", None),
            SendResult::Deferred(reason) => ("deferred", Some(reason)),
            SendResult::Rejected(reason) => ("rejected", Some(reason)),
            SendResult::Bounced(reason) => ("bounced", Some(reason)),
            SendResult::Unknown(reason) => ("unknown", Some(reason)),
        };
        let (receipt_id, try_number) = (email.receipt_id, email.try_number);
        let request_id = job.delivery.correlation_id;
        tracing::info!(%request_id, %receipt_id, try_number, outcome, reason = reason.map(tracing::field::display), latency_ms = millis_since(turn), "send");

        // A result that is lost becomes a second email, so it is offered for as long as the lease lasts.
        let finished = Finished { receipt_id, try_number, result };
        while let Err(error) =
            self.recording.submit(finished.clone(), |batch| self.record(batch)).await
        {
            if turn.elapsed() > timeout * LEASE_TIMEOUTS {
                return tracing::error!(%receipt_id, try_number, cause = %error, "the result of a send was not recorded");
            }
            sleep(RECORD_AGAIN_AFTER).await;
        }
    }

    async fn record(&self, batch: Vec<Finished>) -> Result<Vec<()>, DbError> {
        let receipt_ids: Vec<_> = batch.iter().map(|finished| finished.receipt_id).collect();
        deliveries::transact(
            &self.app.db,
            Selection::ReceiptIds(&receipt_ids),
            false,
            |opened, ledger| {
                for mut delivery in opened.deliveries {
                    let receipt_id = delivery.receipt_id;
                    for finished in
                        batch.iter().filter(|finished| finished.receipt_id == receipt_id)
                    {
                        delivery.record(
                            ledger,
                            finished.try_number,
                            &finished.result,
                            rand::random(),
                            self.rules(),
                        );
                    }
                }
                vec![(); batch.len()]
            },
        )
        .await
    }
}
