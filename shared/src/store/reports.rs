//! Finding the email that a report is about, and counting what has been reported.

use counterfoil_rules::addresses::Address;
use serde::Deserialize;
use uuid::Uuid;

use super::db::{Db, DbError};

#[derive(Deserialize)]
pub(crate) struct SentEmail {
    pub message_id: String,
    pub receipt_id: Uuid,
    pub email: Address,
}

/// Some servers use an id again, so each may find several.
pub(crate) async fn sent_as(db: &Db, message_ids: Vec<&str>) -> Result<Vec<SentEmail>, DbError> {
    let sql = "
        SELECT json_build_object('message_id', id, 'receipt_id', receipt_id, 'email', r.email)
        FROM (SELECT DISTINCT id FROM unnest($1) id) wanted,
            LATERAL (
                SELECT receipt_id FROM counterfoil.delivery_tries
                WHERE provider_message_id = id LIMIT 20) y
            JOIN counterfoil.auth_email_attempts r USING (receipt_id)";
    db.rows(sql, &[&message_ids]).await
}

#[derive(Deserialize)]
pub(crate) struct Reputation {
    /// Those that were refused on the spot as bounces too.
    pub emails: u64,
    /// Without SES's transient ones, which it does not hold against a sender.
    pub bounces: u64,
    pub complaints: u64,
}

pub(crate) async fn reputation(db: &Db, hours: i64) -> Result<Reputation, DbError> {
    let sql = "
        SELECT json_build_object(
            'emails', coalesce(sum(count) FILTER (
                WHERE type = 'delivery_sent' OR type = 'delivery_bounced' AND reason LIKE 'smtp%'), 0),
            'bounces', coalesce(sum(count) FILTER (
                WHERE type = 'delivery_bounced' AND reason NOT LIKE 'transient%'), 0),
            'complaints', coalesce(sum(count) FILTER (WHERE type = 'delivery_complained'), 0))
        FROM counterfoil.hourly_counts
        WHERE hour > date_trunc('hour', now(), 'UTC') - $1 * interval '1 hour'";
    db.one(sql, &[&hours]).await
}
