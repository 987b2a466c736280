//! Receipts, each with what became of its token and its email.

use counterfoil_rules::api_keys::Confinement;
use counterfoil_rules::delivery::{DeliveryReason, DeliveryState, TryStatus};
use counterfoil_rules::masking::Diagnostic;
use counterfoil_rules::named::Open;
use counterfoil_rules::named_enum;
use counterfoil_rules::receipts::{Receipt, StoredReceipt};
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
    /// That of the try which decided the state.
    pub diagnostic: Option<Diagnostic>,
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
                WHERE y.receipt_id = o.receipt_id ORDER BY y.number),
                'diagnostic', (
                    SELECT y.diagnostic FROM counterfoil.delivery_tries y
                    WHERE y.receipt_id = o.receipt_id AND (y.outcome <> 'unknown' OR y.reason IS NOT NULL)
                    ORDER BY y.feedback <> '[]' DESC, y.number DESC LIMIT 1))
            FROM counterfoil.outbox o WHERE o.receipt_id = r.receipt_id))
    FROM";

pub(crate) async fn by_id(db: &Db, receipt_id: Uuid) -> Result<Option<ReceiptStatus>, DbError> {
    let sql =
        format!("{SELECT_STATUS_FROM} counterfoil.auth_email_attempts r WHERE r.receipt_id = $1");
    Ok(db.rows(&sql, &[&receipt_id]).await?.pop())
}

/// With how its email was asked to look.
pub(crate) async fn stored(db: &Db, receipt_id: Uuid) -> Result<Option<StoredReceipt>, DbError> {
    let sql = "SELECT to_json(r) FROM counterfoil.auth_email_attempts r WHERE receipt_id = $1";
    Ok(db.rows(sql, &[&receipt_id]).await?.pop())
}

/// Whether an email about the same thing has been queued since, whatever became of it.
pub(crate) async fn has_successor(db: &Db, receipt_id: Uuid) -> Result<bool, DbError> {
    let sql = "
        SELECT to_json(EXISTS (
            SELECT FROM counterfoil.auth_email_attempts r JOIN counterfoil.auth_email_attempts later
                ON coalesce(later.user_id, later.normalized_email) = coalesce(r.user_id, r.normalized_email)
                AND later.flow = r.flow AND later.decision = 'queued' AND later.created_at > r.created_at
            WHERE r.receipt_id = $1 AND later.scope IS NOT DISTINCT FROM r.scope
                AND (r.user_id IS NOT NULL OR later.brand IS NOT DISTINCT FROM r.brand)
                AND NOT later.options ? 'external'))";
    db.one(sql, &[&receipt_id]).await
}

/// The newest that are deferred, have failed or have bounced. Only those have a reason and a domain.
pub(crate) async fn in_trouble(
    db: &Db,
    domain: &str,
    within: Option<&Confinement>,
    most: i64,
) -> Result<Vec<ReceiptStatus>, DbError> {
    let sql = format!(
        "{SELECT_STATUS_FROM} (
            SELECT a.* FROM counterfoil.outbox o JOIN counterfoil.auth_email_attempts a USING (receipt_id)
            WHERE o.domain = $1 AND o.reason IS NOT NULL
                AND ($2 IS NULL OR coalesce(a.brand, 'default') = $2 AND ($3 OR a.user_id IS NULL))
            ORDER BY o.created_at DESC LIMIT $4) r
        ORDER BY r.created_at DESC"
    );
    let (brand, with_users) = within.map(|it| (it.brand.as_str(), it.with_users)).unzip();
    db.rows(&sql, &[&domain, &brand, &with_users, &most]).await
}
