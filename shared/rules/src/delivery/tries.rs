//! Each time that an email was offered to a transport, and what has been reported of it since.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::DeliveryReason;
use crate::masking::Diagnostic;
use crate::named::Open;

named_enum! {
    pub enum TryOutcome {
        Accepted = "accepted",
        Refused = "refused",
        /// The email may have left. Also the outcome of a try that is still under way.
        Unknown = "unknown",
    }
}

named_enum! {
    /// From the lightest to the weightiest.
    pub enum ReportKind {
        Send = "send",
        Delay = "delay",
        Reject = "reject",
        TransientBounce = "transient_bounce",
        Delivery = "delivery",
        /// Often a second server refusing what the first had taken, so it outweighs a delivery.
        Failure = "failure",
        PermanentBounce = "permanent_bounce",
        Complaint = "complaint",
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TryStatus {
    pub at: Timestamp,
    /// The name of the transport that was tried. Null for a try made by an earlier release.
    pub transport: Option<String>,
    #[schema(value_type = TryOutcome)]
    pub outcome: Open<TryOutcome>,
    #[schema(value_type = Option<String>)]
    pub reason: Option<DeliveryReason>,
    pub provider_message_id: Option<String>,
    /// What the receiving server or the provider said against it, with addresses and secrets masked.
    pub diagnostic: Option<Diagnostic>,
}

impl TryStatus {
    /// Once it is not, its outcome stays: that is what the next step was decided on.
    pub fn is_under_way(&self) -> bool {
        self.outcome == TryOutcome::Unknown
            && self.reason.is_none()
            && self.provider_message_id.is_none()
    }
}

/// A row of `delivery_tries`.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Try {
    pub receipt_id: Uuid,
    pub number: u32,
    #[serde(flatten)]
    pub status: TryStatus,
    pub feedback: Vec<ReportKind>,
}
