//! What came of a try, for its email and for its transport.

use std::time::Duration;

use jiff::Timestamp;
use uuid::Uuid;

use super::DeliveryState::*;
use super::circuit::{Circuit, LONGEST_PAUSE};
use super::{
    Delivery, DeliveryReason, KnownReason, Ledger, SendResult, SendingRules, Suspect, TryOutcome,
};
use crate::backoff::Backoff;
use crate::events::EventType;
use crate::masking::Diagnostic;
use crate::suppressions::SuppressionReason;

pub(super) const BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(1), ceiling: Duration::from_mins(2) };
/// Past the doubling, a wait is an eighth of the email's age, up to this. A week has about 210 tries.
const LONGEST_WAIT: Duration = Duration::from_hours(1);
/// Each may have left, so this is also the most copies that a person can get.
const MOST_UNKNOWN_TRIES: usize = 3;
/// Time for SES to report that a send which timed out did leave.
const FEEDBACK_GRACE: Duration = Duration::from_secs(30);

/// A try that has ended.
#[derive(Clone)]
pub struct Finished {
    pub receipt_id: Uuid,
    pub try_number: u32,
    pub transport: String,
    pub result: SendResult,
    pub diagnostic: Option<Diagnostic>,
    /// How long the provider asked to be left alone.
    pub retry_after: Option<Duration>,
    /// Whether the recipient's domain kept the connection waiting.
    pub domain_was_slow: bool,
    /// When it began, if it was a probe.
    pub probed_at: Option<Timestamp>,
    /// Whether the provider will say if a send that timed out did leave.
    pub expects_feedback: bool,
    /// From 0 to 1.
    pub jitter: f64,
}

impl Delivery {
    /// Safe to repeat, and to do after the lease has lapsed or feedback has arrived.
    pub fn record(&mut self, ledger: &mut Ledger, finished: &Finished, rules: SendingRules) {
        let (number, result) = (finished.try_number, &finished.result);
        let began =
            self.try_numbered(number).filter(|it| it.status.is_under_way()).map(|it| it.status.at);
        if let Some(began) = began {
            self.judge_transport(ledger, finished, began, rules);
        }
        let Some(reason) = result.reason() else {
            return self.note_departure(ledger, number, result.message_id());
        };
        if !self.close_try(ledger, number, result.outcome(), reason, finished.diagnostic.clone()) {
            return;
        }
        if result.moves_on() && !self.has_passed(&finished.transport) {
            self.passed_over.push(finished.transport.clone());
        }
        if let (SendResult::Blocked(_), Some(began)) = (result, began) {
            self.blocked_by.push(finished.transport.clone());
            self.blocked_at.insert(finished.transport.clone(), began);
            self.review_blocks(ledger);
        }
        if let SendResult::Declined(_) = result {
            self.blocked_by.push(finished.transport.clone());
            self.blocked_at.remove(&finished.transport);
        }
        match result {
            SendResult::Bounced(_) => {
                self.suppress(ledger, SuppressionReason::Bounce);
                self.end(ledger, Bounced, reason);
            }
            SendResult::Rejected(_) => self.end(ledger, Failed, reason),
            _ if self.is_blocked_for_good(rules) => self.end(ledger, Failed, reason),
            _ => {
                let is_next = |name: &&str| {
                    rules.may_use(name, ledger)
                        && !self.has_passed(name)
                        && !self.is_blocked_by(name)
                };
                let moves_on = result.moves_on() && rules.transports.iter().any(is_next);
                if !moves_on {
                    self.passed_over.clear();
                }
                let asked_for =
                    finished.retry_after.filter(|_| !moves_on).map(|it| it.min(LONGEST_WAIT));
                let wait = self.wait_after(finished, moves_on, ledger).max(asked_for);
                // One customer's sender is no cause to wake an operator.
                let is_a_customers =
                    matches!(result, SendResult::SenderRefused(_)) && self.options.brand_is_stored;
                if matches!(result, SendResult::Deferred(_))
                    || is_a_customers
                    || self.is_blocked_by_all(rules)
                {
                    self.excused_until = wait.map(|wait| ledger.now + wait);
                }
                self.try_again(ledger, reason, wait);
            }
        }
    }

    /// For a lease that ended with no result.
    pub(super) fn lapse(&mut self, ledger: &mut Ledger) {
        let reason = KnownReason::LeaseLapsed.into();
        if self.close_try(ledger, self.tries_made, TryOutcome::Unknown, &reason, None) {
            self.try_again(ledger, &reason, Some(Duration::ZERO));
        }
    }

    pub(super) fn note_departure(
        &mut self,
        ledger: &mut Ledger,
        number: u32,
        message_id: Option<&str>,
    ) {
        let has_left = self.tries.iter().any(|tried| {
            tried.status.outcome == TryOutcome::Accepted || !tried.feedback.is_empty()
        });
        self.amend_try(ledger, number, |tried| {
            if tried.status.is_under_way() {
                tried.status.outcome = TryOutcome::Accepted.into();
            }
            tried.status.provider_message_id =
                tried.status.provider_message_id.take().or(message_id.map(str::to_owned));
        });
        if !has_left && matches!(self.state, Pending | Sending | Failed | Skipped) {
            self.enter(ledger, Sent, None);
            self.emit(ledger, EventType::DeliverySent, None);
        }
    }

    pub(super) fn has_passed(&self, transport: &str) -> bool {
        self.passed_over.iter().any(|name| name == transport)
    }

    fn judge_transport(
        &self,
        ledger: &mut Ledger,
        finished: &Finished,
        began: Timestamp,
        rules: SendingRules,
    ) {
        let (now, domain, name) = (ledger.now, self.domain(), finished.transport.as_str());
        let circuits = &mut ledger.circuits;
        match &finished.result {
            SendResult::Accepted { .. } => circuits.accept(name, began),
            SendResult::Faulted(reason, suspect) | SendResult::Unknown(reason, suspect) => {
                circuits.change(name, |circuit| match suspect {
                    Suspect::Transport => circuit.fail(&reason.to_string(), now),
                    Suspect::TransportOrDomain => {
                        circuit.fail_for(&domain, &reason.to_string(), now)
                    }
                });
            }
            SendResult::Blocked(reason) => circuits.change(name, |circuit| {
                let counts = self.is_a_witness_against(name);
                circuit.block(&domain, counts, began, &reason.to_string(), now);
            }),
            SendResult::SenderRefused(_) => {}
            _ => circuits.answer(name),
        }
        if finished.result.is_failure()
            && (self.options.brand_is_stored || !rules.brands.is_empty())
        {
            circuits.change(name, |circuit| circuit.note_brand(self.brand()));
        }
        if let Some(probed_at) = finished.probed_at.filter(|_| circuits.is_paused(name)) {
            circuits.change(name, |circuit| circuit.schedule_probe(probed_at));
        }
        if circuits.get(name).is_some_and(Circuit::is_to_blame) {
            ledger.blamed_at.insert(name.to_owned(), now);
        }
        if finished.domain_was_slow {
            ledger.slow_domains.insert(domain);
        }
    }

    /// Returns whether the delivery was waiting for this result. An earlier try may have turned out
    /// to have left.
    fn close_try(
        &mut self,
        ledger: &mut Ledger,
        number: u32,
        outcome: TryOutcome,
        reason: &DeliveryReason,
        diagnostic: Option<Diagnostic>,
    ) -> bool {
        if !self.try_numbered(number).is_some_and(|tried| tried.status.is_under_way()) {
            return false;
        }
        self.amend_try(ledger, number, |tried| {
            (tried.status.outcome, tried.status.reason) = (outcome.into(), Some(reason.clone()));
            tried.status.diagnostic = diagnostic;
        });
        self.state == Sending
    }

    /// `None` if the email is not being put off at all.
    fn wait_after(&self, finished: &Finished, moves_on: bool, ledger: &Ledger) -> Option<Duration> {
        let backoff = BACKOFF.after(finished.try_number, finished.jitter);
        Some(match finished.result {
            SendResult::Unknown(..) if finished.expects_feedback => FEEDBACK_GRACE,
            SendResult::Unknown(..) => BACKOFF.after(self.unknown_tries() as u32, finished.jitter),
            _ if moves_on => return None,
            SendResult::Crowded(_) => {
                return finished.retry_after.map(|_| backoff.min(LONGEST_PAUSE));
            }
            // Even as a probe, since the block may be its own after all.
            SendResult::Blocked(_) => self.wait_by_age(ledger),
            SendResult::Deferred(_) | SendResult::SenderRefused(_) => {
                backoff.max(self.wait_by_age(ledger))
            }
            // The pause holds the email back, and must be all that does once it ends.
            _ if ledger.circuits.is_paused(&finished.transport) => BACKOFF.first,
            // An outage may be beginning, so only the time that is the transport's own counts.
            SendResult::Faulted(_, Suspect::Transport) => {
                let held_up = wait_since(self.excused_until.unwrap_or(self.created_at), ledger.now);
                backoff.min(LONGEST_PAUSE).max(held_up)
            }
            _ => backoff.max(self.wait_by_age(ledger)),
        })
    }

    pub(super) fn wait_by_age(&self, ledger: &Ledger) -> Duration {
        wait_since(self.created_at, ledger.now)
    }

    fn try_again(&mut self, ledger: &mut Ledger, reason: &DeliveryReason, wait: Option<Duration>) {
        if self.unknown_tries() >= MOST_UNKNOWN_TRIES {
            return self.end(ledger, Failed, &KnownReason::OutcomeUnknown.into());
        }
        self.due_at = self.expires_at.min(ledger.now + wait.unwrap_or_default());
        self.enter(ledger, Pending, Some(reason));
        if wait.is_some() {
            self.emit(ledger, EventType::DeliveryDeferred, Some(reason));
        }
    }

    fn unknown_tries(&self) -> usize {
        self.tries.iter().filter(|tried| tried.status.outcome == TryOutcome::Unknown).count()
    }
}

fn wait_since(start: Timestamp, now: Timestamp) -> Duration {
    let age = Duration::try_from(now.duration_since(start)).unwrap_or_default();
    (age / 8).clamp(BACKOFF.first, LONGEST_WAIT)
}
