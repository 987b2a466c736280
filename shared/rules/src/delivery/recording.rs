//! What came of a try, for its email and for its transport.

use std::time::Duration;

use jiff::Timestamp;
use uuid::Uuid;

use super::DeliveryState::*;
use super::circuit::LONGEST_PAUSE;
use super::ledger::Try;
use super::{
    Delivery, DeliveryReason, KnownReason, Ledger, SendResult, SendingRules, Suspect, TryOutcome,
};
use crate::backoff::Backoff;
use crate::events::EventType;
use crate::suppressions::SuppressionReason;

pub(super) const BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(1), ceiling: Duration::from_mins(2) };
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
        if self.try_numbered(number).is_some_and(Try::is_under_way) {
            self.judge_transport(ledger, finished, rules);
        }
        let Some(reason) = result.reason() else {
            return self.note_departure(ledger, number, result.message_id());
        };
        if !self.close_try(ledger, number, result.outcome(), reason) {
            return;
        }
        match result {
            SendResult::Blocked(_) => self.blocked_by.push(finished.transport.clone()),
            _ if result.moves_on() && !self.has_passed(&finished.transport) => {
                self.passed_over.push(finished.transport.clone());
            }
            _ => {}
        }
        match result {
            SendResult::Bounced(_) => {
                self.suppress(ledger, SuppressionReason::Bounce);
                self.end(ledger, Bounced, reason);
            }
            SendResult::Rejected(_) => self.end(ledger, Failed, reason),
            _ if self.is_blocked_by_all(rules) => self.end(ledger, Failed, reason),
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
                let wait = self.wait_after(finished, moves_on, ledger);
                self.try_again(ledger, reason, wait);
            }
        }
    }

    /// For a lease that ended with no result.
    pub(super) fn lapse(&mut self, ledger: &mut Ledger) {
        let reason = KnownReason::LeaseLapsed.into();
        if self.close_try(ledger, self.tries_made, TryOutcome::Unknown, &reason) {
            self.try_again(ledger, &reason, Some(Duration::ZERO));
        }
    }

    pub(super) fn note_departure(
        &mut self,
        ledger: &mut Ledger,
        number: u32,
        message_id: Option<&str>,
    ) {
        let has_left = self
            .tries
            .iter()
            .any(|tried| tried.outcome == TryOutcome::Accepted || !tried.feedback.is_empty());
        self.amend_try(ledger, number, |tried| {
            if tried.is_under_way() {
                tried.outcome = TryOutcome::Accepted;
            }
            tried.provider_message_id =
                tried.provider_message_id.take().or(message_id.map(str::to_owned));
        });
        if !has_left && matches!(self.state, Pending | Sending | Failed | Skipped) {
            self.enter(ledger, Sent, None);
            self.emit(ledger, EventType::DeliverySent, None);
        }
    }

    pub(super) fn has_passed(&self, transport: &str) -> bool {
        self.passed_over.iter().any(|name| name == transport)
    }

    pub(super) fn is_blocked_by(&self, transport: &str) -> bool {
        self.blocked_by.iter().any(|name| name == transport)
    }

    pub(super) fn is_blocked_by_all(&self, rules: SendingRules) -> bool {
        rules.transports.iter().all(|name| self.is_blocked_by(name))
    }

    /// Any answer about this one email, even a refusal, shows that the transport works.
    fn judge_transport(&self, ledger: &mut Ledger, finished: &Finished, rules: SendingRules) {
        let (now, domain) = (ledger.now, self.domain());
        match &finished.result {
            SendResult::Faulted(reason, suspect) | SendResult::Unknown(reason, suspect) => {
                ledger.circuits.change(&finished.transport, |circuit| {
                    match suspect {
                        Suspect::Transport => circuit.fail(&reason.to_string(), now),
                        Suspect::TransportOrDomain => {
                            circuit.fail_for(&domain, &reason.to_string(), now)
                        }
                    }
                    if !rules.brands.is_empty() {
                        circuit.note_brand(self.brand());
                    }
                    if let Some(began) = finished.probed_at {
                        circuit.schedule_probe(began);
                    }
                });
            }
            _ => ledger.circuits.succeed(&finished.transport),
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
    ) -> bool {
        if !self.try_numbered(number).is_some_and(Try::is_under_way) {
            return false;
        }
        self.amend_try(ledger, number, |tried| {
            (tried.outcome, tried.reason) = (outcome, Some(reason.clone()));
        });
        self.state == Sending
    }

    /// `None` if the email is not being put off at all.
    fn wait_after(&self, finished: &Finished, moves_on: bool, ledger: &Ledger) -> Option<Duration> {
        let backoff = BACKOFF.after(finished.try_number, finished.jitter);
        Some(match finished.result {
            SendResult::Unknown(..) if finished.expects_feedback => FEEDBACK_GRACE,
            SendResult::Unknown(..) => BACKOFF.after(self.unknown_tries() as u32, finished.jitter),
            SendResult::Crowded(_) => return None,
            _ if moves_on => return None,
            // The pause holds the email back, and must be all that does once it ends.
            _ if ledger.circuits.is_paused(&finished.transport) => BACKOFF.first,
            SendResult::Faulted(_, Suspect::Transport) => backoff.min(LONGEST_PAUSE),
            _ => backoff,
        })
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
        self.tries.iter().filter(|tried| tried.outcome == TryOutcome::Unknown).count()
    }
}
