//! Finding the email that a report is about, and counting what has been reported.

use counterfoil_rules::addresses::Address;
use counterfoil_rules::named_enum;
use jiff::Timestamp;
use serde::Deserialize;
use uuid::Uuid;

use super::db::{self, Db, DbError};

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

/// For each address and time, the last email that one of `transports` took for it in the week before.
pub(crate) async fn last_sent(
    db: &Db,
    wanted: &[(String, Timestamp)],
    transports: &[&str],
) -> Result<Vec<Option<Uuid>>, DbError> {
    let sql = "
        SELECT coalesce(to_json((
            SELECT r.receipt_id
            FROM counterfoil.auth_email_attempts r JOIN counterfoil.delivery_tries y USING (receipt_id)
            WHERE r.mailbox = counterfoil.vN_mailbox_of(address) AND r.decision = 'queued'
                AND r.normalized_email = address AND r.created_at > before - interval '7 days'
                AND y.at < before AND y.outcome <> 'refused' AND y.transport = ANY ($2)
            ORDER BY y.at DESC LIMIT 1)), 'null')
        FROM jsonb_array_elements($1::jsonb) WITH ORDINALITY AS wanted(pair, place),
            LATERAL (SELECT pair->>0 AS address, (pair->>1)::timestamptz AS before) it
        ORDER BY place";
    db.rows(sql, &[&db::json(&wanted), &transports.to_vec()]).await
}

named_enum! {
    /// What kept a report from its receipt. Only the last time of each is kept.
    pub enum Mishap {
        WrongKey = "report with a wrong key",
        NoReceipt = "report without a receipt",
    }
}

pub(crate) async fn note(db: &Db, mishap: Mishap) -> Result<(), DbError> {
    let sql = "INSERT INTO counterfoil.heartbeats VALUES ($1, now()) ON CONFLICT (worker) DO UPDATE SET at = now()";
    db.execute(sql, &[&mishap.name()]).await.map(drop)
}

#[derive(Deserialize)]
pub(crate) struct Heard {
    pub is_reported: bool,
    /// Since just before the email was asked for.
    pub mishaps: Vec<Mishap>,
}

pub(crate) async fn heard_of(db: &Db, receipt_id: Uuid) -> Result<Heard, DbError> {
    let sql = "
        SELECT json_build_object(
            'is_reported', EXISTS (
                SELECT FROM counterfoil.delivery_tries WHERE receipt_id = $1 AND feedback <> '[]'),
            'mishaps', ARRAY(
                SELECT worker FROM counterfoil.heartbeats, counterfoil.auth_email_attempts r
                WHERE r.receipt_id = $1 AND worker = ANY ($2) AND at > r.created_at - interval '1 second'))";
    let names: Vec<_> = Mishap::ALL.iter().map(|it| it.name()).collect();
    db.one(sql, &[&receipt_id, &names]).await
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
