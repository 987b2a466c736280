//! Receipts, each with what became of its token and its email.

use counterfoil_rules::delivery::{DeliveryReason, DeliveryState, TryStatus};
use counterfoil_rules::named::Open;
use counterfoil_rules::named_enum;
use counterfoil_rules::receipts::Receipt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::db::{Db, DbError};

named_enum! {
    pub enum TokenState {
        Live = "live",
        Used = "used",
        Expired = "expired",
        Superseded = "superseded",
        Revoked = "revoked",
    }
}

/// `token` and `delivery` are null unless the email was queued.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct ReceiptStatus {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub token: Option<TokenStatus>,
    pub delivery: Option<DeliveryStatus>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct TokenStatus {
    #[schema(value_type = TokenState)]
    pub state: Open<TokenState>,
    pub expires_at: Timestamp,
    /// When it was used, superseded or revoked.
    pub ended_at: Option<Timestamp>,
    pub wrong_tries: u32,
    /// When the button that leads to an external link was first pressed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opened_at: Option<Timestamp>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct DeliveryStatus {
    #[schema(value_type = DeliveryState)]
    pub state: Open<DeliveryState>,
    #[schema(value_type = Option<String>)]
    pub reason: Option<DeliveryReason>,
    pub tries: Vec<TryStatus>,
}

/// Followed by a row source named `r`.
pub(crate) const SELECT_STATUS_FROM: &str = "
    SELECT to_jsonb(r) || jsonb_build_object(
        'token', (
            SELECT jsonb_build_object(
                'state', coalesce(t.ending::text, CASE WHEN t.expires_at > now() THEN 'live' ELSE 'expired' END),
                'expires_at', t.expires_at, 'ended_at', t.ended_at, 'wrong_tries', t.wrong_tries,
                'opened_at', t.opened_at)
            FROM counterfoil.email_verification_tokens t WHERE t.receipt_id = r.receipt_id),
        'delivery', (
            SELECT jsonb_build_object('state', o.state, 'reason', o.reason, 'tries', ARRAY(
                SELECT y FROM counterfoil.delivery_tries y
                WHERE y.receipt_id = o.receipt_id ORDER BY y.number))
            FROM counterfoil.outbox o WHERE o.receipt_id = r.receipt_id))
    FROM";

pub(crate) async fn by_id(db: &Db, receipt_id: Uuid) -> Result<Option<ReceiptStatus>, DbError> {
    let sql =
        format!("{SELECT_STATUS_FROM} counterfoil.auth_email_attempts r WHERE r.receipt_id = $1");
    Ok(db.rows(&sql, &[&receipt_id]).await?.pop())
}
