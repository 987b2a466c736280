//! What is reported about an email after it was taken, in one form for every source.

use jiff::Timestamp;
use uuid::Uuid;

use super::DeliveryState::*;
use super::refusal::{ReplyCause, ServerReply, Step};
use super::tries::Try;
use super::{Delivery, DeliveryReason, Ledger, ReportKind, TryOutcome};
use crate::addresses::Address;
use crate::events::EventType;
use crate::masking::Diagnostic;
use crate::suppressions::SuppressionReason;

named_enum! {
    /// What became of an email, by any source but SES. The name is stored as its reason.
    pub enum Fate {
        /// A server has passed it on to one that will not report.
        Relayed = "reported_relay",
        Delivered = "reported_delivery",
        Delayed = "reported_delay",
        NoMailbox = "reported_no_mailbox",
        Complained = "reported_complaint",
        MailboxFull = "reported_mailbox_full",
        MailboxClosed = "reported_mailbox_closed",
        Blocked = "reported_blocked",
        Expired = "reported_expired",
        /// The provider did not try, because of a suppression list of its own.
        ProviderSuppressed = "reported_provider_suppressed",
        ForwardFailed = "reported_forward_failed",
        Failed = "reported_failure",
    }
}

impl Fate {
    /// Of an email that was given up after this reply.
    pub fn after(reply: &ServerReply, step: Step) -> Self {
        match reply.cause(reply.step_named().unwrap_or(step)) {
            ReplyCause::NoMailbox => Self::NoMailbox,
            ReplyCause::MailboxFull => Self::MailboxFull,
            ReplyCause::MailboxClosed => Self::MailboxClosed,
            ReplyCause::Policy | ReplyCause::SenderSetup | ReplyCause::SenderLimit => Self::Blocked,
            ReplyCause::MailboxBusy | ReplyCause::TooManyConnections | ReplyCause::Passing => {
                Self::Expired
            }
            ReplyCause::ServerFault | ReplyCause::Unexplained => Self::Failed,
        }
    }

    /// Providers call a policy block a hard bounce too, so a reply that they quote decides.
    pub fn of_hard_bounce(reply: &ServerReply) -> Self {
        let says_nothing = !reply.has_codes() && reply.cause(Step::Rcpt) == ReplyCause::Unexplained;
        if says_nothing { Self::NoMailbox } else { Self::after(reply, Step::Rcpt) }
    }

    /// The provider doubts that the mailbox is missing, and doubt is enough.
    pub fn of_soft_bounce(reply: &ServerReply) -> Self {
        match Self::after(reply, Step::Rcpt) {
            Self::NoMailbox => Self::Failed,
            other => other,
        }
    }

    fn kind(self) -> ReportKind {
        match self {
            Self::Relayed => ReportKind::Send,
            Self::Delivered => ReportKind::Delivery,
            Self::Delayed => ReportKind::Delay,
            Self::NoMailbox => ReportKind::PermanentBounce,
            Self::Complained => ReportKind::Complaint,
            Self::MailboxFull
            | Self::MailboxClosed
            | Self::Blocked
            | Self::Expired
            | Self::ProviderSuppressed
            | Self::ForwardFailed
            | Self::Failed => ReportKind::Failure,
        }
    }

    fn reason(self) -> Option<DeliveryReason> {
        (!matches!(self, Self::Relayed | Self::Delivered))
            .then(|| DeliveryReason::named(self.to_string()))
    }
}

/// It holds addresses, so it is neither logged nor stored.
#[derive(Clone)]
pub struct DeliveryReport {
    pub kind: ReportKind,
    pub reason: Option<DeliveryReason>,
    pub diagnostic: Option<Diagnostic>,
    /// Without one, the receipt is found by `message_id`.
    pub receipt_id: Option<Uuid>,
    /// Only SES says which try it means.
    pub try_number: Option<u32>,
    /// The provider's own id for the email.
    pub message_id: Option<String>,
    /// `None` if the report names nobody.
    pub recipients: Option<Vec<String>>,
    /// The address that the email had, before a server passed it on to `recipients`.
    pub forwarded_from: Option<String>,
    /// For a report that has lost every id: it is about the recipient's last email before this.
    pub last_sent_before: Option<Timestamp>,
}

impl From<Fate> for DeliveryReport {
    fn from(fate: Fate) -> Self {
        Self {
            kind: fate.kind(),
            reason: fate.reason(),
            diagnostic: None,
            receipt_id: None,
            try_number: None,
            message_id: None,
            recipients: None,
            forwarded_from: None,
            last_sent_before: None,
        }
    }
}

impl DeliveryReport {
    /// With what the receiving server or the provider said.
    pub fn saying(self, said: &str) -> Self {
        let local_parts = self.recipients.iter().flatten().filter_map(|it| it.split('@').next());
        Self { diagnostic: Diagnostic::of(said, &local_parts.take(10).collect::<Vec<_>>()), ..self }
    }

    /// What it means for an email to `address`; `None` if it is about somebody else.
    pub fn meaning_for(&self, address: &Address) -> Option<(ReportKind, Option<DeliveryReason>)> {
        let is_it = |named: &String| named.eq_ignore_ascii_case(address.as_str());
        let is_direct = self.recipients.as_ref().is_none_or(|named| named.iter().any(is_it));
        if !is_direct && !self.forwarded_from.as_ref().is_some_and(is_it) {
            return None;
        }
        // An address that forwards does exist, and may deliver to other mailboxes as well.
        if !is_direct && self.kind == ReportKind::PermanentBounce {
            return Some((Fate::ForwardFailed.kind(), Fate::ForwardFailed.reason()));
        }
        Some((self.kind, self.reason.clone()))
    }
}

impl Delivery {
    /// Returns whether the report was new, and about this email. The weightiest report decides the
    /// state, so the order in which they arrive does not matter.
    pub fn apply_feedback(&mut self, ledger: &mut Ledger, report: &DeliveryReport) -> bool {
        let Some((kind, reason)) = report.meaning_for(&self.email) else {
            return false;
        };
        let Some(number) = self.try_awaiting(report, kind).map(|tried| tried.number) else {
            return false;
        };
        let weightiest =
            self.tries.iter().flat_map(|tried| &tried.feedback).all(|&earlier| earlier < kind);
        self.note_departure(ledger, number, report.message_id.as_deref());
        self.amend_try(ledger, number, |tried| {
            tried.feedback.push(kind);
            if weightiest {
                tried.status.diagnostic = report.diagnostic.clone().filter(|_| reason.is_some());
            }
        });

        let (state, event, suppression) = match kind {
            ReportKind::Send => return true,
            ReportKind::Delay => (Sent, EventType::DeliveryDeferred, None),
            ReportKind::Reject | ReportKind::Failure => (Failed, EventType::DeliveryFailed, None),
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
            self.enter(ledger, state, reason.as_ref());
        }
        // An out-of-office reply comes as a transient bounce, after the delivery.
        if weightiest || kind != ReportKind::TransientBounce {
            self.emit(ledger, event, reason.as_ref());
        }
        suppression.into_iter().for_each(|reason| self.suppress(ledger, reason));
        true
    }

    /// The try that the report is about, unless it cannot have left or this is a repeat.
    fn try_awaiting(&self, report: &DeliveryReport, kind: ReportKind) -> Option<&Try> {
        let may_have_left =
            || self.tries.iter().filter(|it| it.status.outcome != TryOutcome::Refused);
        let has_its_id = |tried: &Try| {
            tried.status.provider_message_id.is_some()
                && tried.status.provider_message_id == report.message_id
        };
        if let Some(number) = report.try_number {
            return may_have_left()
                .find(|tried| tried.number == number)
                .filter(|tried| tried.status.provider_message_id.is_none() || has_its_id(tried))
                .filter(|tried| !tried.feedback.contains(&kind));
        }
        // The choice can change as tries end, so a repeat is looked for on all of them.
        if may_have_left().any(|tried| tried.feedback.contains(&kind)) {
            return None;
        }
        // A try under way comes last, since a report on it would hide a refusal still to come.
        may_have_left().max_by_key(|tried| {
            let was_accepted = tried.status.outcome == TryOutcome::Accepted;
            (has_its_id(tried), was_accepted, !tried.status.is_under_way(), tried.number)
        })
    }
}
