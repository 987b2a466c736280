//! The record of what was read and changed, and with which key.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::named::Open;
use crate::users::UserId;

named_enum! {
    pub enum AuditAction {
        Search = "search",
        ReadUser = "read_user",
        ReadTimeline = "read_timeline",
        ReadReceipt = "read_receipt",
        ReadEvents = "read_events",
        ReadSuppressions = "read_suppressions",
        LookUpDomain = "look_up_domain",
        Preview = "preview",
        Export = "export",
        Erase = "erase",
        Suppress = "suppress",
        LiftSuppression = "lift_suppression",
        Resend = "resend",
        CreateKey = "create_key",
        RevokeKey = "revoke_key",
        PutBrand = "put_brand",
        DeleteBrand = "delete_brand",
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: Uuid,
    pub created_at: Timestamp,
    /// The name of the key that called.
    pub key: String,
    /// Null for a key from a setting.
    pub key_id: Option<Uuid>,
    /// The request's `X-Actor` header, which is the caller's claim.
    pub actor: Option<String>,
    #[schema(value_type = AuditAction)]
    pub action: Open<AuditAction>,
    pub reason: Option<String>,
    pub correlation_id: Uuid,
    #[serde(flatten)]
    #[schema(inline)]
    pub about: Concerned,
}

/// By id, and never by address, since an entry outlives erasure.
#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Concerned {
    pub user_id: Option<UserId>,
    /// For an address that has no user, one of its receipts.
    pub receipt_id: Option<Uuid>,
    /// What a resend led to.
    pub new_receipt_id: Option<Uuid>,
    pub suppression_id: Option<Uuid>,
    /// The name of the key that was created or revoked.
    pub target_key: Option<String>,
    pub target_key_id: Option<Uuid>,
    /// The brand that was stored or deleted.
    pub brand: Option<String>,
}

impl AuditEntry {
    pub fn about(self, about: Concerned) -> Self {
        Self { about, ..self }
    }
}
