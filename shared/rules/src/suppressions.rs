//! Addresses that must not be mailed. Only a hash is kept, so an entry can outlive its user.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use crate::addresses::Address;
use crate::keys::Digest;
use crate::receipts::DEFAULT_BRAND;

/// A mailbox can come into being later. Any other entry stands until it is lifted.
const BOUNCE_LASTS: Duration = Duration::from_hours(30 * 24);

named_enum! {
    pub enum SuppressionReason {
        Bounce = "bounce",
        Complaint = "complaint",
        /// Added through the API.
        Manual = "manual",
    }
}

pub fn address_hash(address: &Address) -> Digest {
    Digest::of(&address.normalized())
}

#[derive(Serialize)]
pub struct NewSuppression {
    id: Uuid,
    address_hash: Digest,
    reason: SuppressionReason,
    receipt_id: Uuid,
    /// `None` holds for every brand.
    brands: Option<[String; 1]>,
    created_at: Timestamp,
    expires_at: Option<Timestamp>,
}

impl NewSuppression {
    pub fn new(
        id: Uuid,
        address: &Address,
        brand: Option<&str>,
        reason: SuppressionReason,
        receipt_id: Uuid,
        now: Timestamp,
    ) -> Self {
        let expires_at = (reason == SuppressionReason::Bounce).then(|| now + BOUNCE_LASTS);
        Self {
            id,
            address_hash: address_hash(address),
            reason,
            receipt_id,
            brands: (reason == SuppressionReason::Complaint)
                .then(|| [brand.unwrap_or(DEFAULT_BRAND).to_owned()]),
            created_at: now,
            expires_at,
        }
    }
}
