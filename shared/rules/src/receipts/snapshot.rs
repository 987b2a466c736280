//! Why a receipt says what it does: the rules in force, and the facts that they were applied to.

use std::ops::Not;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use uuid::Uuid;

use crate::addresses::DomainFacts;
use crate::flows::{Cause, Method, OnResend};
use crate::limits::Limit;
use crate::users::UserState;

/// A [`Snapshot`] as it was written, so that what a later release adds to one is passed on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PolicySnapshot(Value);

impl PolicySnapshot {
    pub fn read(&self) -> Option<Snapshot> {
        Snapshot::deserialize(&self.0).ok()
    }

    pub fn is_external(&self) -> bool {
        matches!(self.read(), Some(Snapshot::Request { facts, .. }) if facts.external)
    }

    pub fn is_relayed(&self) -> bool {
        matches!(self.read(), Some(Snapshot::Request { facts, .. }) if facts.relayed)
    }

    pub fn was_verified(&self) -> bool {
        matches!(self.read(), Some(Snapshot::Request { facts, .. }) if facts.address_verified)
    }

    pub(crate) fn forget_counts(&mut self) {
        for count in ["usable_emails", "recent_to_user", "recent_to_mailbox"] {
            self.0.get_mut("facts").and_then(Value::as_object_mut).map(|facts| facts.remove(count));
        }
    }

    pub fn method(&self) -> Option<Method> {
        match self.read()? {
            Snapshot::Request { facts, .. } => facts.method,
            Snapshot::Undo { facts, .. } => Some(facts.method),
            Snapshot::Revocation { .. } => None,
        }
    }
}

impl From<Snapshot> for PolicySnapshot {
    fn from(snapshot: Snapshot) -> Self {
        Self(serde_json::json!(snapshot))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Snapshot {
    Request { rules: RulesInForce, facts: RequestFacts },
    Undo { rules: UndoRules, facts: UndoFacts },
    Revocation { cause: Cause },
}

#[derive(Serialize, Deserialize)]
pub struct RulesInForce {
    pub ttl_seconds: Seconds,
    pub cooldown_seconds: Seconds,
    pub limit: Option<LimitInForce>,
    pub on_resend: OnResend,
    pub block_disposable: bool,
}

#[derive(Serialize, Deserialize)]
pub struct LimitInForce {
    pub count: i64,
    pub window_seconds: Seconds,
}

impl From<Limit> for LimitInForce {
    fn from(limit: Limit) -> Self {
        Self { count: limit.count, window_seconds: limit.window.into() }
    }
}

#[derive(Serialize, Deserialize)]
pub struct RequestFacts {
    /// `None` for a notice.
    pub method: Option<Method>,
    pub bound: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub external: bool,
    /// Whether the request left its flow to the `[[recognize]]` rules.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub relayed: bool,
    /// Whether a relayed email has a `List-Unsubscribe` header.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub can_unsubscribe: bool,
    /// `None` for an email to an address.
    pub user_state: Option<UserState>,
    pub address_verified: bool,
    pub address_taken: bool,
    #[serde(flatten)]
    pub domain: DomainFacts,
    /// Whether `ONLY_SEND_TO` leaves the address out.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub not_listed: bool,
    pub bounced: bool,
    pub complained: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub blocked_by_hand: bool,
    pub same_email_queued_at: Option<Timestamp>,
    pub usable_emails: usize,
    pub recent_to_user: usize,
    pub recent_to_mailbox: usize,
}

#[derive(Serialize, Deserialize)]
pub struct UndoRules {
    pub ttl_seconds: u64,
}

#[derive(Serialize, Deserialize)]
pub struct UndoFacts {
    pub method: Method,
    pub change_receipt_id: Uuid,
}

/// Written as a whole number where it is one.
#[derive(Clone, Copy, Deserialize)]
pub struct Seconds(pub f64);

impl From<Duration> for Seconds {
    fn from(duration: Duration) -> Self {
        Self(duration.as_secs_f64())
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 {
            serializer.serialize_u64(self.0 as u64)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}
