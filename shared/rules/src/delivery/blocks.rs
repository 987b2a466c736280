//! Whose fault a block is. No wording tells a blocked account from one recipient's filter, so a
//! blocked email waits for what the transport does next. If it takes a later email, the block was
//! the recipient's own. If it goes on blocking, the block is forgotten.

use super::DeliveryState::*;
use super::{Delivery, DeliveryReason, KnownReason, Ledger, SendingRules};

impl Delivery {
    pub(super) fn is_blocked_by(&self, transport: &str) -> bool {
        self.blocked_by.iter().any(|name| name == transport)
            || self.options.only_through.as_ref().is_some_and(|name| name != transport)
    }

    pub(super) fn is_blocked_by_all(&self, rules: SendingRules) -> bool {
        rules.transports.iter().all(|name| self.is_blocked_by(name))
    }

    /// Every transport has blocked it, and one of them is known to take other mail.
    pub(super) fn is_blocked_for_good(&self, rules: SendingRules) -> bool {
        self.is_blocked_by_all(rules)
            && rules.transports.iter().any(|name| !self.blocked_at.contains_key(*name))
    }

    /// An email that was blocked before says little about a transport. If it counted, three such
    /// emails would pause theirs again and again, and would pause a spare that sees no others.
    pub(super) fn is_a_witness_against(&self, transport: &str) -> bool {
        self.blocked_by.is_empty() && !self.blocked_at.contains_key(transport)
    }

    pub(super) fn review_blocks(&mut self, ledger: &Ledger) {
        self.blocked_at.retain(|name, at| {
            if ledger.blamed_at.get(name).is_some_and(|blamed_at| blamed_at >= at) {
                self.blocked_by.retain(|blocker| blocker != name);
                return true;
            }
            ledger.circuits.get(name).is_some_and(|circuit| circuit.has_taken_nothing_since(*at))
        });
    }

    /// For an email that every transport has blocked.
    pub(super) fn await_verdict(&mut self, ledger: &mut Ledger, rules: SendingRules) {
        let reason = match self.reason.clone() {
            Some(reply @ DeliveryReason::Other(_)) => reply,
            _ => KnownReason::NoTransportLeft.into(),
        };
        if self.is_blocked_for_good(rules) {
            return self.end(ledger, Failed, &reason);
        }
        self.due_at = self.expires_at.min(ledger.now + self.wait_by_age(ledger));
        self.excused_until = Some(self.due_at);
        self.enter(ledger, Pending, Some(&reason));
    }
}
