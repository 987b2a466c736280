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
pub struct History {
    pub(super) suppressions: Vec<Open<SuppressionReason>>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub(super) bounced_at: Option<Timestamp>,
    /// To the subject: queued within the limit's window or the cooldown, or still live.
    pub(super) to_user: Vec<EarlierEmail>,
    /// Queued within the window, and neither skipped nor failed.
    pub(super) to_mailbox: Vec<Timestamp>,
    /// If `SEND_BUDGET` has been spent, when it starts again.
    #[serde(deserialize_with = "Option::deserialize")]
    pub(super) budget_spent_until: Option<Timestamp>,
}

#[derive(Deserialize)]
pub(super) struct EarlierEmail {
    pub receipt_id: Uuid,
    pub created_at: Timestamp,
    pub delivery: Open<DeliveryState>,
    /// These three are read for notices and for emails to an address.
    pub email: Option<Address>,
    pub options: Option<Options>,
    pub fingerprint: Option<Digest>,
}

impl EarlierEmail {
    fn never_left(&self) -> bool {
        matches!(self.delivery.known(), Some(DeliveryState::Failed | DeliveryState::Skipped))
    }

    pub fn never_arrived(&self) -> bool {
        self.never_left() || self.delivery == DeliveryState::Bounced
    }
}

impl History {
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
            limit.is_some_and(|limit| email.created_at + limit.window > now) && !email.never_left()
        };
        self.to_user.iter().filter(counts).map(|email| email.created_at).collect()
    }

    /// When the latest email left or is to leave. Those in `replaced` that still wait never will.
    pub(super) fn last_departure(&self, replaced: &HashSet<Uuid>) -> Option<Timestamp> {
        let is_dropped = |email: &EarlierEmail| {
            email.delivery == DeliveryState::Pending && replaced.contains(&email.receipt_id)
        };
        let leaving = self.to_user.iter().filter(|email| !email.never_left() && !is_dropped(email));
        leaving
            .map(|email| {
                email.options.as_ref().and_then(|it| it.send_after).unwrap_or(email.created_at)
            })
            .max()
    }
}
