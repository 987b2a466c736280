//! What happened, in order, without addresses.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::flows::FlowName;
use crate::named::Open;
use crate::users::UserId;

named_enum! {
    pub enum EventType {
        VerificationRequested = "verification_requested",
        VerificationConsumed = "verification_consumed",
        VerificationReplayed = "verification_replayed",
        VerificationRejected = "verification_rejected",
        UserVerified = "user_verified",
        UserSuspended = "user_suspended",
        UserUnsuspended = "user_unsuspended",
        UserDeleted = "user_deleted",
        EmailChanged = "email_changed",
        EmailChangeUndone = "email_change_undone",
        DeliverySent = "delivery_sent",
        DeliveryDeferred = "delivery_deferred",
        DeliveryDelivered = "delivery_delivered",
        DeliveryBounced = "delivery_bounced",
        DeliveryComplained = "delivery_complained",
        DeliveryFailed = "delivery_failed",
        DeliverySkipped = "delivery_skipped",
        LinkOpened = "link_opened",
        RequestRefused = "request_refused",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub id: Uuid,
    #[serde(rename = "type")]
    #[schema(value_type = EventType)]
    pub kind: Open<EventType>,
    pub created_at: Timestamp,
    pub user_id: Option<UserId>,
    pub flow: Option<FlowName>,
    pub receipt_id: Option<Uuid>,
    /// The decision, the refusal's reason or code, or the provider's.
    pub reason: Option<String>,
    /// The `X-Request-Id` of the cause. For a delivery, that of the request for the email.
    pub correlation_id: Uuid,
}

impl Event {
    pub fn about(
        self,
        user_id: Option<&UserId>,
        flow: &FlowName,
        receipt_id: Option<Uuid>,
    ) -> Self {
        Self { user_id: user_id.cloned(), flow: Some(flow.clone()), receipt_id, ..self }
    }

    pub fn because(self, reason: impl ToString) -> Self {
        Self { reason: Some(reason.to_string()), ..self }
    }

    pub fn new(id: Uuid, kind: EventType, created_at: Timestamp, correlation_id: Uuid) -> Self {
        Self {
            id,
            kind: kind.into(),
            created_at,
            user_id: None,
            flow: None,
            receipt_id: None,
            reason: None,
            correlation_id,
        }
    }
}
