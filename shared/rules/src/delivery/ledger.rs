//! One delivery, and the steps that every transition is made of. Each step changes the delivery in
//! memory, and adds what has to be written to a `Ledger`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::DeliveryState::*;
use super::circuit::Circuits;
use super::fairness::Lane;
use super::tries::Try;
use super::{DeliveryReason, DeliveryState};
use crate::addresses::Address;
use crate::context::Entropy;
use crate::events::{Event, EventType};
use crate::flows::FlowName;
use crate::keys::Digest;
use crate::receipts::Options;
use crate::suppressions::{NewSuppression, SuppressionReason};
use crate::tokens::Ending;
use crate::users::UserId;

#[derive(Deserialize)]
pub struct Delivery {
    pub receipt_id: Uuid,
    pub flow: FlowName,
    pub email: Address,
    pub options: Options,
    pub created_at: Timestamp,
    /// After this, it is not worth sending.
    pub expires_at: Timestamp,
    pub correlation_id: Uuid,
    pub credential: Option<StoredCredential>,
    pub(super) content: Option<StoredContent>,
    pub(super) state: DeliveryState,
    pub(super) reason: Option<DeliveryReason>,
    /// Wiped when delivery ends.
    pub(super) nonce: Option<Digest>,
    pub(super) due_at: Timestamp,
    pub(super) user_id: Option<UserId>,
    /// Without those that were refused before this was read, of which there can be thousands.
    pub(super) tries: Vec<Try>,
    #[serde(default)]
    pub(super) tries_made: u32,
    #[serde(default)]
    pub(super) lane: Lane,
    /// The lower, the more urgent.
    #[serde(default)]
    pub(super) priority: i64,
    /// The transports that have failed it since it last waited.
    #[serde(default)]
    pub(super) passed_over: Vec<String>,
    /// The transports that have blocked it, and are not known to be at fault.
    #[serde(default)]
    pub(super) blocked_by: Vec<String>,
    /// When each blocked try began. One that turns out to be the recipient's own block is removed.
    #[serde(default)]
    pub(super) blocked_at: BTreeMap<String, Timestamp>,
    /// Up to this moment it has waited only for its recipient.
    pub(super) excused_until: Option<Timestamp>,
    #[serde(default)]
    pub(super) is_suppressed_by_hand: bool,
    #[serde(default)]
    pub(super) has_a_stored_brand: bool,
}

/// What the sender needs to know of an email's token.
#[derive(Deserialize)]
pub struct StoredCredential {
    pub code_expires_at: Option<Timestamp>,
    pub(super) key_id: String,
    pub(super) ending: Option<Ending>,
}

/// What the rules know of a finished email's content, which is read only once it is leased.
#[derive(Deserialize)]
pub(super) struct StoredContent {
    pub key_id: String,
    pub bytes: usize,
}

/// The argument of `save_deliveries`.
#[derive(Serialize)]
pub struct Ledger {
    #[serde(skip)]
    pub now: Timestamp,
    #[serde(skip)]
    entropy: Entropy,
    moves: Vec<Move>,
    pub(super) tries: Vec<Try>,
    suppressions: Vec<NewSuppression>,
    pub events: Vec<TimedEvent>,
    /// Each paced transport's next free moment.
    pub slots: BTreeMap<String, Timestamp>,
    pub circuits: Circuits,
    /// When each transport was last found to be at fault for its blocks.
    pub blamed_at: BTreeMap<String, Timestamp>,
    pub(super) slow_domains: BTreeSet<String>,
    /// Whether to give the untried emails that wait the reason `transport_paused`.
    pub(super) tells_of_pause: bool,
    /// Rows that a later release wrote. They go to the back of their queue.
    pub unreadable: Vec<Uuid>,
}

#[derive(Serialize)]
struct Move {
    receipt_id: Uuid,
    leaves: DeliveryState,
    state: DeliveryState,
    reason: Option<DeliveryReason>,
    due_at: Timestamp,
    passed_over: Vec<String>,
    blocked_by: Vec<String>,
    blocked_at: BTreeMap<String, Timestamp>,
    excused_until: Option<Timestamp>,
}

#[derive(Serialize)]
pub struct TimedEvent {
    #[serde(flatten)]
    pub event: Event,
    delay_seconds: Option<f64>,
}

impl Ledger {
    pub fn at(now: Timestamp, entropy: Entropy) -> Self {
        Self {
            now,
            entropy,
            moves: Vec::new(),
            tries: Vec::new(),
            suppressions: Vec::new(),
            events: Vec::new(),
            slots: BTreeMap::new(),
            circuits: Circuits::default(),
            blamed_at: BTreeMap::new(),
            slow_domains: BTreeSet::new(),
            tells_of_pause: false,
            unreadable: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.moves.is_empty()
            && self.tries.is_empty()
            && self.unreadable.is_empty()
            && !self.tells_of_pause
    }
}

impl Delivery {
    /// Empty for the default one.
    pub(super) fn brand(&self) -> &str {
        self.options.brand.as_deref().unwrap_or_default()
    }

    pub(super) fn domain(&self) -> String {
        self.email.domain()
    }

    pub(super) fn end(
        &mut self,
        ledger: &mut Ledger,
        state: DeliveryState,
        reason: &DeliveryReason,
    ) {
        let event = match state {
            Skipped => EventType::DeliverySkipped,
            Bounced => EventType::DeliveryBounced,
            _ => EventType::DeliveryFailed,
        };
        self.enter(ledger, state, Some(reason));
        self.emit(ledger, event, Some(reason));
    }

    /// Several steps on one delivery make one move, from the state in which it was read.
    pub(super) fn enter(
        &mut self,
        ledger: &mut Ledger,
        state: DeliveryState,
        reason: Option<&DeliveryReason>,
    ) {
        let earlier = ledger.moves.iter().rposition(|it| it.receipt_id == self.receipt_id);
        let leaves = earlier.map_or(self.state, |place| ledger.moves.remove(place).leaves);
        (self.state, self.reason) = (state, reason.cloned());
        ledger.moves.push(Move {
            receipt_id: self.receipt_id,
            leaves,
            state,
            reason: self.reason.clone(),
            due_at: self.due_at,

            passed_over: self.passed_over.clone(),
            blocked_by: self.blocked_by.clone(),
            blocked_at: self.blocked_at.clone(),
            excused_until: self.excused_until,
        });
    }

    pub(super) fn try_numbered(&self, number: u32) -> Option<&Try> {
        self.tries.iter().find(|tried| tried.number == number)
    }

    pub(super) fn amend_try(
        &mut self,
        ledger: &mut Ledger,
        number: u32,
        change: impl FnOnce(&mut Try),
    ) {
        let Some(tried) = self.tries.iter_mut().find(|tried| tried.number == number) else {
            return;
        };
        change(tried);
        ledger
            .tries
            .retain(|written| (written.receipt_id, written.number) != (tried.receipt_id, number));
        ledger.tries.push(tried.clone());
    }

    pub(super) fn suppress(&self, ledger: &mut Ledger, reason: SuppressionReason) {
        ledger.suppressions.push(NewSuppression::new(
            (ledger.entropy.id)(),
            &self.email,
            self.options.brand.as_deref(),
            reason,
            self.receipt_id,
            ledger.now,
        ));
    }

    pub(super) fn emit(
        &self,
        ledger: &mut Ledger,
        kind: EventType,
        reason: Option<&DeliveryReason>,
    ) {
        let event = Event {
            user_id: self.user_id.clone(),
            flow: Some(self.flow.clone()),
            receipt_id: Some(self.receipt_id),
            reason: reason.map(ToString::to_string),
            ..Event::new((ledger.entropy.id)(), kind, ledger.now, self.correlation_id)
        };
        let is_timed = matches!(kind, EventType::DeliverySent | EventType::DeliveryDelivered);
        let delay_seconds =
            is_timed.then(|| ledger.now.duration_since(self.created_at).as_secs_f64());
        ledger.events.push(TimedEvent { event, delay_seconds });
    }
}
