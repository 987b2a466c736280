//! Queueing an email in one statement, where nothing stored bears on the decision.

use counterfoil_rules::accounts::IdempotencyRecord;
use counterfoil_rules::keys::Digest;
use counterfoil_rules::limits::Quota;
use counterfoil_rules::requests::PlainEmail;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::store::db::{self, Db, DbError};
use crate::store::rate_counters::{Clients, Count};

#[derive(Clone)]
pub(crate) struct Offer {
    /// One element of the argument of `queue_plain_emails`.
    row: String,
    receipt_id: Uuid,
    client: Option<Quota>,
}

impl Offer {
    pub fn new(
        email: &PlainEmail,
        record: Option<IdempotencyRecord>,
        client: Option<Quota>,
    ) -> Self {
        #[derive(Serialize)]
        struct Row<'a> {
            #[serde(flatten)]
            email: &'a PlainEmail,
            #[serde(flatten)]
            record: Option<Record>,
        }
        #[derive(Serialize)]
        struct Record {
            key_hash: Digest,
            request_hash: Digest,
            outcome: serde_json::Value,
            life_seconds: f64,
        }
        let record = record.map(
            |IdempotencyRecord { key_hash, fingerprint, outcome, life_seconds, .. }| Record {
                key_hash,
                request_hash: fingerprint,
                outcome,
                life_seconds,
            },
        );
        Self {
            row: db::json(&Row { email, record }),
            receipt_id: email.stored.receipt.receipt_id,
            client,
        }
    }
}

pub(crate) struct Offered {
    pub count: Option<Count>,
    /// Without it, only the count has changed.
    pub filed: Option<Filed>,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Filed {
    receipt_id: Uuid,
    pub attempt_number: u32,
    pub created_at: Timestamp,
}

#[derive(Deserialize)]
struct Answer {
    counts: Option<Vec<Count>>,
    written: Vec<Filed>,
}

pub(crate) async fn queue(db: Db, offers: Vec<Offer>) -> Result<Vec<Offered>, DbError> {
    let clients = Clients::new(offers.iter().map(|offer| offer.client).collect());
    let rows: Vec<_> = offers.iter().map(|offer| offer.row.as_str()).collect();
    let sql = "SELECT counterfoil.vN_queue_plain_emails($1::jsonb, $2::jsonb)";
    let Answer { counts, written } =
        db.repeatable(sql, &[&format!("[{}]", rows.join(",")), &clients.to_json()]).await?;
    let offered =
        offers.iter().zip(clients.share_out(counts.unwrap_or_default())).map(|(offer, count)| {
            Offered {
                count,
                filed: written.iter().find(|it| it.receipt_id == offer.receipt_id).copied(),
            }
        });
    Ok(offered.collect())
}
