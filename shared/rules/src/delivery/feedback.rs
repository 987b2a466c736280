//! What a provider reports about an email after taking it.

use uuid::Uuid;

use super::DeliveryState::*;
use super::ledger::Try;
use super::{Delivery, DeliveryReason, Ledger, TryOutcome};
use crate::addresses::Address;
use crate::events::EventType;
use crate::suppressions::SuppressionReason;

named_enum! {
    /// From the lightest to the weightiest.
    pub enum ReportKind {
        Send = "send",
        Delay = "delay",
        Reject = "reject",
        TransientBounce = "transient_bounce",
        Delivery = "delivery",
        PermanentBounce = "permanent_bounce",
        Complaint = "complaint",
    }
}

pub struct DeliveryReport {
    pub receipt_id: Uuid,
    pub try_number: u32,
    pub message_id: String,
    pub kind: ReportKind,
    pub reason: Option<DeliveryReason>,
    pub destination: Vec<String>,
}

impl DeliveryReport {
    fn went_to(&self, address: &Address) -> bool {
        self.destination.iter().any(|recipient| recipient.eq_ignore_ascii_case(address.as_str()))
    }
}

impl Delivery {
    /// Returns whether the report was new, and about this email. The weightiest report decides the
    /// state, so the order in which they arrive does not matter.
    pub fn apply_feedback(&mut self, ledger: &mut Ledger, report: &DeliveryReport) -> bool {
        let is_its_try = |tried: &Try| {
            tried.outcome != TryOutcome::Refused
                && tried.provider_message_id.as_ref().is_none_or(|id| *id == report.message_id)
                && !tried.feedback.contains(&report.kind)
        };
        if !self.try_numbered(report.try_number).is_some_and(is_its_try)
            || !report.went_to(&self.email)
        {
            return false;
        }
        let weightiest = self
            .tries
            .iter()
            .flat_map(|tried| &tried.feedback)
            .all(|&earlier| earlier < report.kind);
        self.note_departure(ledger, report.try_number, Some(&report.message_id));
        self.amend_try(ledger, report.try_number, |tried| tried.feedback.push(report.kind));

        let (state, event, suppression) = match report.kind {
            ReportKind::Send => return true,
            ReportKind::Delay => (Sent, EventType::DeliveryDeferred, None),
            ReportKind::Reject => (Failed, EventType::DeliveryFailed, None),
            ReportKind::TransientBounce => (Bounced, EventType::DeliveryBounced, None),
            ReportKind::Delivery => (Delivered, EventType::DeliveryDelivered, None),
            ReportKind::PermanentBounce => {
                (Bounced, EventType::DeliveryBounced, Some(SuppressionReason::Bounce))
            }
            ReportKind::Complaint => {
                (Complained, EventType::DeliveryComplained, Some(SuppressionReason::Complaint))
            }
        };
        if weightiest {
            self.enter(ledger, state, report.reason.as_ref());
        }
        // An out-of-office reply comes as a transient bounce, after the delivery.
        if weightiest || report.kind != ReportKind::TransientBounce {
            self.emit(ledger, event, report.reason.as_ref());
        }
        suppression.into_iter().for_each(|reason| self.suppress(ledger, reason));
        true
    }
}
