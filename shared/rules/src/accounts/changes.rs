//! What a transaction writes, for one account or for several: the argument of `save_accounts`.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::audit::AuditEntry;
use crate::events::Event;
use crate::keys::Digest;
use crate::limits::Quota;
use crate::receipts::StoredReceipt;
use crate::tokens::{Ending, NewToken, Token};
use crate::users::{Tally, User, UserId};

macro_rules! changes {
    ($($(#[$meta:meta])* $list:ident: $row:ty,)+) => {
        /// Each list is one statement, which is skipped if the list is empty.
        #[derive(Default, Serialize)]
        pub struct Changes {
            $($(#[$meta])* #[serde(skip_serializing_if = "Vec::is_empty")] pub $list: Vec<$row>,)+
        }

        impl Changes {
            pub fn and(mut self, other: Self) -> Self {
                $(self.$list.extend(other.$list);)+
                self
            }
        }
    };
}

changes! {
    /// New or changed.
    users: User,
    addressees: StoredAddressee,
    released: AddressClaim,
    claimed: AddressClaim,
    former_addresses: LeftAddress,
    ended: Ended,
    wrong_tries: WrongTry,
    opened: OpenedLink,
    receipts: StoredReceipt,
    tokens: NewToken,
    queued: QueuedEmail,
    /// Of finished emails. They are passed beside the JSON, which would double their size.
    #[serde(skip)]
    contents: EncryptedContent,
    /// Unsent emails that a queued one takes the place of.
    withdrawn: Uuid,
    fingerprints: ExternalFingerprint,
    /// By the hash of the address.
    lifted_bounces: Digest,
    events: Event,
    capped_events: CappedEvents,
    /// One for each email and each budget that it counts against.
    budget: Quota,
    records: IdempotencyRecord,
    audit: AuditEntry,
}

/// A user's present address, or one that is held for their undo link.
#[derive(PartialEq, Serialize)]
pub struct AddressClaim {
    pub user_id: UserId,
    pub normalized_email: String,
    pub held_until: Option<Timestamp>,
}

#[derive(Serialize)]
pub struct LeftAddress {
    pub user_id: UserId,
    pub normalized_email: String,
    pub left_at: Timestamp,
    /// Set if the user had verified it.
    pub verified_until: Option<Timestamp>,
}

#[derive(Serialize)]
pub struct Ended {
    pub receipt_id: Uuid,
    pub ending: Ending,
    pub ended_at: Timestamp,
    pub newly_verified: bool,
    pub binding_hash: Option<Digest>,
    pub granted_to: Option<UserId>,
    /// To bring the expiry forward.
    pub expires_at: Option<Timestamp>,
}

impl Ended {
    pub fn of(token: &Token, ending: Ending, ended_at: Timestamp) -> Self {
        let Token { receipt_id, binding_hash, .. } = *token;
        Self {
            receipt_id,
            ending,
            ended_at,
            newly_verified: false,
            binding_hash,
            granted_to: None,
            expires_at: None,
        }
    }
}

#[derive(Serialize)]
pub struct OpenedLink {
    pub receipt_id: Uuid,
    pub opened_at: Timestamp,
}

#[derive(Serialize)]
pub struct ExternalFingerprint {
    pub receipt_id: Uuid,
    pub fingerprint: Digest,
    pub expires_at: Timestamp,
}

/// A row of `addressees`.
#[derive(Serialize, Deserialize)]
pub struct StoredAddressee {
    pub normalized_email: String,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Serialize)]
pub struct WrongTry {
    pub receipt_id: Uuid,
    pub earlier_tries: u32,
}

/// Written only while the quota lasts.
#[derive(Serialize)]
pub struct CappedEvents {
    #[serde(flatten)]
    pub quota: Quota,
    pub events: Vec<Event>,
}

/// A row of the outbox.
#[derive(Serialize)]
pub struct QueuedEmail {
    pub receipt_id: Uuid,
    /// What the link and the code are derived from, if there are any.
    pub nonce: Option<Digest>,
    pub created_at: Timestamp,
    pub due_at: Option<Timestamp>,
    pub expires_at: Timestamp,
    /// In seconds. The lowest is sent first.
    pub priority: u64,
    /// The key that the content of a finished email is encrypted under.
    pub content_key_id: Option<String>,
    pub domain: String,
    pub brand: Option<String>,
}

pub struct EncryptedContent {
    pub receipt_id: Uuid,
    pub bytes: Arc<[u8]>,
}

/// An answer, kept so that a retry gets it again.
#[derive(Clone, Serialize, Deserialize)]
pub struct IdempotencyRecord {
    pub key_hash: Digest,
    pub key_id: String,
    pub fingerprint: Digest,
    pub outcome: serde_json::Value,
    pub receipt_id: Option<Uuid>,
    /// Counted from when it is written.
    #[serde(skip_deserializing)]
    pub life_seconds: f64,
}
