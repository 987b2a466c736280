//! Claim, send, record. No transaction is open while the provider is called.

use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use counterfoil_rules::delivery::{
    ANSWER_TIMEOUTS, Finished, Job, KnownReason, LEASE_TIMEOUTS, Mailed, Obstacle, Pace, SLOW_FOR,
    SendResult, SendingRules, SlotClass, TransportRoom, dispatch,
};
use counterfoil_rules::masking::Diagnostic;
use futures_util::future::join_all;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::bookmark::Bookmark;
use super::metered::{MeteredTransport, Slot};
use crate::mail::email::{Email, Origin};
use crate::mail::encryption::decrypt;
use crate::mail::reports::Provider;
use crate::mail::transports::{Clearing, KEPT_IDLE, SendOutcome};
use crate::store::db::{self, Batcher, DbError, Submitted};
use crate::store::deliveries::{self, Claim, Selection};
use crate::telemetry::logs::millis_since;
use crate::telemetry::metrics::{self, Counter};
use crate::use_cases::app::App;

const RECORD_AGAIN_AFTER: Duration = Duration::from_millis(300);

pub struct Sender {
    pub(crate) app: Arc<App>,
    origin: Origin,
    transports: Vec<MeteredTransport>,
    /// The transport that new mail went to at the last claim.
    preferred: AtomicUsize,
    leased: AtomicU64,
    bookmark: Mutex<Bookmark>,
    recording: Batcher<Submitted<Finished, ()>>,
}

pub(crate) struct Leased {
    job: Job,
    turn: Instant,
    slot: Slot,
}

/// What one claim came to.
#[derive(Default)]
pub(crate) struct Round {
    pub leased: Vec<Leased>,
    /// Whether claiming again at once could find more.
    pub more: bool,
    pub obstacle: Option<Obstacle>,
}

impl Sender {
    pub async fn new(app: Arc<App>, origin: Origin) -> Self {
        let (settings, mut transports) = (&app.settings.transports, Vec::new());
        for entry in &settings.entries {
            if entry.config.exposes_its_login() {
                let advice = "the SMTP login crosses the network unencrypted; remove tls=off";
                tracing::warn!(transport = entry.name, "{advice}");
            }
            transports.push(MeteredTransport::connect(entry, settings.send_timeout).await);
        }
        let (preferred, leased, bookmark) = Default::default();
        Self { app, origin, transports, preferred, leased, bookmark, recording: Batcher::new(None) }
    }

    fn lease(&self) -> Duration {
        self.app.settings.transports.send_timeout * LEASE_TIMEOUTS
    }

    /// To hand a message over, to wait for the answer, and to record it.
    pub(crate) fn longest_try(&self) -> Duration {
        self.app.settings.transports.send_timeout * (1 + ANSWER_TIMEOUTS + 1)
    }

    pub(crate) fn close_idle(&self, idle_for: Duration) {
        self.transports.iter().for_each(|metered| metered.transport.close_idle(idle_for));
    }

    /// Leases as many of the emails that are due as there is room for. One caller at a time.
    pub(crate) async fn claim(&self) -> Result<Round, DbError> {
        self.close_idle(KEPT_IDLE);
        let Some(claim) = self.room() else { return Ok(Round::default()) };
        let rates = join_all(self.transports.iter().map(MeteredTransport::rate)).await;
        let names = self.app.settings.transports.names();
        let selection = Selection::Due { claim: &claim, transports: &names };
        let paced = rates.iter().any(Option::is_some);
        let (done, has_moved, heads) =
            deliveries::transact(&self.app.db, selection, paced, |opened, ledger| {
                let room = |(place, metered): (usize, &MeteredTransport)| {
                    let stored = ledger.slots.get(names[place]).copied();
                    let pace = rates[place]
                        .map(|rate| Pace::new(rate, stored.unwrap_or_default(), ledger.now));
                    TransportRoom {
                        slots: metered.slots(),
                        busy: metered.busy(),
                        bytes: metered.bytes(),
                        pace,
                    }
                };
                let mut rooms: Vec<_> = self.transports.iter().enumerate().map(room).collect();
                let turn = self.leased.load(Relaxed);
                let is_full = opened.deliveries.len() >= claim.most && !opened.has_moved;
                (
                    dispatch(opened.deliveries, &mut rooms, turn, ledger, self.rules(&names)),
                    opened.has_moved,
                    is_full.then_some(opened.heads),
                )
            })
            .await?;

        // Only a claim from the start can tell that nothing is due.
        let may_have_missed_some = heads.is_none() && !claim.heads.is_empty();
        self.bookmark.lock().expect("no holder panics").keep(heads.unwrap_or_default());
        self.preferred.store(done.preferred.unwrap_or_default(), Relaxed);
        self.leased.fetch_add(done.jobs.len() as u64, Relaxed);
        let occupy = |job: Job| Leased {
            slot: self.transports[job.transport].occupy(&job),
            turn: Instant::now() + job.wait,
            job,
        };
        Ok(Round {
            more: has_moved
                || may_have_missed_some
                || done.has_cleared
                || done.jobs.len() >= claim.most,
            obstacle: done.obstacle,
            leased: done.jobs.into_iter().map(occupy).collect(),
        })
    }

    /// `None` if no transport has any. While only a spare one has, a few are looked at for it.
    fn room(&self) -> Option<Claim> {
        let preferred = &self.transports[self.preferred.load(Relaxed)];
        let slow_domain = |slot_class| match slot_class {
            SlotClass::SlowDomain(domain) => Some(domain),
            SlotClass::FirstTries | SlotClass::Retries => None,
        };
        self.transports.iter().any(|metered| metered.free_slots() > 0).then(|| Claim {
            most: preferred.free_slots().max(1),
            domain_share: SlotClass::of_a_slow_domain(preferred.slots()),
            busy_domains: preferred.busy().into_iter().filter_map(slow_domain).collect(),
            slow_seconds: SLOW_FOR.as_secs_f64(),
            heads: self.bookmark.lock().expect("no holder panics").take(),
        })
    }

    fn rules<'a>(&'a self, transports: &'a [&'a str]) -> SendingRules<'a> {
        SendingRules {
            flows: self.app.flows(),
            brands: &self.app.settings.brand.names,
            domains: &self.app.settings.policy.domains,
            keys: &self.app.keys,
            send_timeout: self.app.settings.transports.send_timeout,
            transports,
        }
    }

    pub(crate) async fn send(self: Arc<Self>, leased: Leased) {
        let Leased { ref job, turn, mut slot } = leased;
        let transport = &self.transports[job.transport].transport;
        let SendOutcome { result, said, domain_was_slow, retry_after, .. } =
            match self.compose(job).await {
                Err(result) => result.into(),
                Ok(email) => {
                    if email.passes_blocks {
                        self.clear_the_way(job, &email).await;
                    }
                    if !job.wait.is_zero() {
                        tokio::time::sleep_until(turn).await;
                    }
                    let handed_over = Notify::new();
                    let mut outcome = tokio::select! {
                        attempt = transport.send(&email, &handed_over) => attempt,
                        never = self.stand_by(job, &mut slot, &handed_over) => match never {},
                    };
                    if email.from.email != self.origin.from.email {
                        let is_stored = job.delivery.options.brand_is_stored;
                        outcome.result =
                            outcome.result.for_own_sender(outcome.blames_sender, is_stored);
                    }
                    outcome
                }
            };
        let (receipt_id, try_number) = (job.delivery.receipt_id, job.try_number);
        let finished = Finished {
            receipt_id,
            try_number,
            transport: self.app.settings.transports.entries[job.transport].name.clone(),
            result,
            diagnostic: said.and_then(|said| masked(&said, job)),
            retry_after,
            domain_was_slow,
            probed_at: job.is_probe.then_some(job.at),
            expects_feedback: transport.confirms_sends(),
            jitter: rand::random(),
        };
        observe(job, &finished, turn);

        // A result that is lost becomes a second email, so it is offered for as long as a lease lasts.
        let ended = Instant::now();
        let sender = Arc::clone(&self);
        let record = move |batch| Arc::clone(&sender).record(batch);
        while let Err(error) = self.recording.submit(finished.clone(), record.clone()).await {
            if ended.elapsed() > self.lease() {
                return tracing::error!(%receipt_id, try_number, cause = %error, "the result of a send was not recorded");
            }
            sleep(RECORD_AGAIN_AFTER).await;
        }
    }

    /// The error is the result of a try in which nothing left.
    async fn compose(&self, job: &Job) -> Result<Email, SendResult> {
        let App { db, templates, keys, settings, .. } = &*self.app;
        let unavailable = || SendResult::Deferred(KnownReason::ContentUnavailable.into());
        let brand = self.app.brand(job.delivery.options.brand.as_deref());
        let Ok(Ok(theme)) = timeout(settings.transports.send_timeout, brand).await else {
            return Err(unavailable());
        };
        let theme = theme.ok_or(SendResult::Deferred(KnownReason::BrandUnknown.into()))?;
        let mut content = None;
        if let Some(key) = &job.content_key {
            let read =
                db::with_retries(|| deliveries::encrypted_content(db, job.delivery.receipt_id));
            let Ok(Ok(stored)) = timeout(settings.transports.send_timeout, read).await else {
                return Err(unavailable());
            };
            let opened = stored.and_then(|stored| decrypt(key, &stored));
            content =
                Some(opened.ok_or(SendResult::Rejected(KnownReason::MessageNotBuilt.into()))?);
        }
        Ok(Email::compose(templates, &theme, &self.origin, job, content, keys.current()))
    }

    /// The email is sent whatever comes of this, since the provider may not hold the address at all.
    async fn clear_the_way(&self, job: &Job, email: &Email) {
        let settings = &self.app.settings.transports;
        // SendGrid lets the one email pass, and so can keep its entry.
        if settings.entries[job.transport].config.provider() == Some(Provider::Sendgrid) {
            return;
        }
        let domains = [email.from.email.domain().to_ascii_lowercase()];
        let lifting =
            self.transports[job.transport].transport.lift_suppression(&email.to, &domains);
        let outcome = timeout(settings.send_timeout / 2, lifting).await.ok().and_then(Result::ok);
        let outcome = outcome.unwrap_or(Clearing::Failed).name();
        tracing::info!(receipt_id = %email.receipt_id, outcome, "the provider's suppression list");
    }

    /// While the answer to a message is late, keeps its lease and lets other mail pass.
    async fn stand_by(&self, job: &Job, slot: &mut Slot, handed_over: &Notify) -> Infallible {
        let (timeout, receipt_id) =
            (self.app.settings.transports.send_timeout, job.delivery.receipt_id);
        let transport = &self.transports[job.transport].transport;
        let slow_domain = transport.waits_for_recipients().then(|| job.delivery.email.domain());
        handed_over.notified().await;
        sleep(timeout / 5).await;
        slot.stand_aside();
        sleep(timeout / 2 - timeout / 5).await;
        loop {
            let (db, domain) = (&self.app.db, slow_domain.as_deref());
            if let Err(error) = deliveries::renew_lease(db, job, self.lease(), domain).await {
                tracing::warn!(%receipt_id, cause = %error, "a lease was not renewed");
            }
            sleep(timeout / 2).await;
            slot.stand_aside();
        }
    }

    async fn record(self: Arc<Self>, batch: Vec<Finished>) -> Result<Vec<()>, DbError> {
        let names = self.app.settings.transports.names();
        let receipt_ids: Vec<_> = batch.iter().map(|finished| finished.receipt_id).collect();
        let used: Vec<_> = (names.iter().copied())
            .filter(|name| batch.iter().any(|finished| finished.transport == *name))
            .collect();
        // Where an email goes next depends on the pauses of the other transports too.
        let moves_on = batch.iter().any(|finished| finished.result.moves_on());
        let selection = Selection::Tried {
            receipt_ids: &receipt_ids,
            transports: if moves_on { &names } else { &used },
            has_failures: batch.iter().any(|finished| finished.result.is_failure()),
        };
        let pauses = deliveries::transact(&self.app.db, selection, false, |opened, ledger| {
            let before: Vec<_> = used.iter().map(|name| ledger.circuits.is_paused(name)).collect();
            let mut deliveries = opened.deliveries;
            // In the order in which they ended, since a success cancels the failures before it.
            for finished in &batch {
                if let Some(delivery) =
                    deliveries.iter_mut().find(|it| it.receipt_id == finished.receipt_id)
                {
                    delivery.record(ledger, finished, self.rules(&names));
                }
            }
            before
                .into_iter()
                .zip(used.iter().map(|name| ledger.circuits.is_paused(name)))
                .collect::<Vec<_>>()
        })
        .await?;
        for (transport, (was_paused, is_paused)) in used.into_iter().zip(pauses) {
            match (was_paused, is_paused) {
                (false, true) => {
                    tracing::warn!(transport, "a transport keeps failing, and is paused")
                }
                (true, false) => tracing::info!(transport, "a transport works again"),
                _ => {}
            }
            if is_paused {
                metrics::count(Counter::TransportPauses);
            }
        }
        Ok(vec![(); batch.len()])
    }
}

fn masked(said: &str, job: &Job) -> Option<Diagnostic> {
    let code = Mailed::of(job, "").code.unwrap_or_default();
    Diagnostic::of(said, &[job.delivery.email.parts().0, &code])
}

fn observe(job: &Job, finished: &Finished, began: Instant) {
    let Finished { receipt_id, try_number, transport, result, .. } = finished;
    let outcome = match result {
        SendResult::Accepted { .. } => "accepted",
        SendResult::Deferred(_)
        | SendResult::Crowded(_)
        | SendResult::SenderRefused(_)
        | SendResult::Faulted(..) => "deferred",
        SendResult::Rejected(_) | SendResult::Blocked(_) | SendResult::Declined(_) => "rejected",
        SendResult::Bounced(_) => "bounced",
        SendResult::Unknown(..) => "unknown",
    };
    let (request_id, reason) =
        (job.delivery.correlation_id, result.reason().map(tracing::field::display));
    tracing::info!(%request_id, %receipt_id, try_number, transport, outcome, reason, latency_ms = millis_since(began), "send");
    metrics::count_try(transport, result.outcome().name(), began.elapsed());
    if let SendResult::Accepted { .. } = result {
        let queued_for = job.at.duration_since(job.delivery.created_at).unsigned_abs();
        metrics::observe_time_to_send(
            job.flow.name.as_str(),
            transport,
            queued_for + began.elapsed(),
        );
    }
}
