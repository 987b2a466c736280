//! What has lately been sent in one flow, and what came back.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use uuid::Uuid;

use crate::addresses::Address;
use crate::delivery::DeliveryState;
use crate::keys::Digest;
use crate::limits::Limit;
use crate::named::Open;
use crate::receipts::Options;
use crate::suppressions::SuppressionReason;

/// After this, a verified user may try their address again.
const BOUNCE_REST: Duration = Duration::from_hours(24);

#[derive(Default, Deserialize)]
pub struct MailHistory {
    /// Without complaints about other brands.
    pub(super) suppressions: Vec<Open<SuppressionReason>>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub(super) bounced_at: Option<Timestamp>,
    /// To the subject: queued within the limit's window or the cooldown, or still live.
    pub(super) to_user: Vec<EarlierEmail>,
    /// Queued within the window, and neither skipped nor failed.
    pub(super) to_mailbox: Vec<Timestamp>,
    /// If `SEND_BUDGET` or the brand's budget has been spent, when it starts again.
    #[serde(deserialize_with = "Option::deserialize")]
    pub(super) budget_spent_until: Option<Timestamp>,
}

#[derive(Deserialize)]
pub(super) struct EarlierEmail {
    pub receipt_id: Uuid,
    pub created_at: Timestamp,
    pub delivery: Open<DeliveryState>,
    /// The rest is read for notices, proofs and emails to an address.
    pub email: Option<Address>,
    pub options: Option<Options>,
    pub fingerprint: Option<Digest>,
    pub due_at: Option<Timestamp>,
    /// The last try that may have arrived.
    pub left_at: Option<Timestamp>,
    /// Whether another email took its place before it was sent.
    #[serde(default)]
    pub gave_its_place: bool,
}

impl EarlierEmail {
    fn never_left(&self) -> bool {
        matches!(self.delivery.known(), Some(DeliveryState::Failed | DeliveryState::Skipped))
    }

    pub fn never_arrived(&self) -> bool {
        self.never_left() || self.delivery == DeliveryState::Bounced
    }

    pub fn is_unsent(&self) -> bool {
        self.delivery == DeliveryState::Pending && self.left_at.is_none()
    }

    /// Of emails that took one another's place, one leaves. The first is counted for it.
    fn counts(&self) -> bool {
        let took_a_place = self.options.as_ref().is_some_and(|it| it.took_a_place);
        !took_a_place && (self.gave_its_place || !self.never_left())
    }

    pub fn turn(&self) -> Option<Timestamp> {
        self.options.as_ref()?.send_after
    }
}

impl MailHistory {
    /// As it would be once someone had lifted the address's suppression.
    pub fn lifted(self) -> Self {
        Self { suppressions: Vec::new(), bounced_at: None, ..self }
    }

    pub(super) fn has(&self, reason: SuppressionReason) -> bool {
        self.suppressions.contains(&reason.into())
    }

    /// An entry that someone added, or one of a kind from a later release.
    pub(super) fn is_blocked_by_hand(&self) -> bool {
        let automatic = [SuppressionReason::Bounce, SuppressionReason::Complaint];
        self.suppressions.iter().any(|entry| !automatic.iter().any(|reason| entry == reason))
    }

    pub(super) fn bounce_has_rested(&self, now: Timestamp) -> bool {
        self.bounced_at.is_some_and(|at| at + BOUNCE_REST <= now)
    }

    pub(super) fn lost(&self) -> HashSet<Uuid> {
        self.to_user
            .iter()
            .filter(|email| email.never_arrived())
            .map(|email| email.receipt_id)
            .collect()
    }

    pub(super) fn counted_for_user(&self, limit: Option<Limit>, now: Timestamp) -> Vec<Timestamp> {
        let counts = |email: &&EarlierEmail| {
            limit.is_some_and(|limit| email.created_at + limit.window > now) && email.counts()
        };
        self.to_user.iter().filter(counts).map(|email| email.created_at).collect()
    }

    /// When the latest email left or is to leave.
    pub(super) fn last_departure(&self, now: Timestamp) -> Option<Timestamp> {
        let leaving = self.to_user.iter().filter(|it| it.gave_its_place || !it.never_left());
        let departure = |email: &EarlierEmail| {
            let planned = email.turn().unwrap_or(email.created_at);
            email.left_at.unwrap_or(if email.is_unsent() { planned.max(now) } else { planned })
        };
        leaving.map(departure).max()
    }
}
