//! What the overview reads.

use counterfoil_rules::delivery::{DeliveryReason, TryOutcome};
use counterfoil_rules::events::EventType;
use counterfoil_rules::named::Open;
use jiff::Timestamp;
use serde::Deserialize;

use super::db::{Db, DbError};

#[derive(Deserialize)]
pub(crate) struct LastTry {
    pub at: Timestamp,
    pub reason: Option<DeliveryReason>,
    pub transport: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Sum {
    pub hour: Timestamp,
    #[serde(rename = "type")]
    pub kind: Open<EventType>,
    pub reason: String,
    pub delay_bucket: isize,
    pub count: u64,
}

pub(crate) async fn sums(db: &Db, hours: i64) -> Result<Vec<Sum>, DbError> {
    let sql = "
        SELECT to_json(h) FROM counterfoil.hourly_counts h
        WHERE hour > date_trunc('hour', now(), 'UTC') - $1 * interval '1 hour'";
    db.rows(sql, &[&hours]).await
}

#[derive(Deserialize)]
pub(crate) struct FlowSum {
    pub flow: String,
    pub brand: Option<String>,
    #[serde(rename = "type")]
    pub kind: Open<EventType>,
    pub reason: String,
    pub count: u64,
}

/// All but the hundred busiest brands are summed under a name that no brand can have.
pub(crate) async fn flow_sums(
    db: &Db,
    hours: i64,
    brand: Option<&str>,
) -> Result<Vec<FlowSum>, DbError> {
    let sql = "
        WITH sums AS (
            SELECT flow, brand, type, reason, sum(count) AS count FROM counterfoil.hourly_flow_counts
            WHERE hour > date_trunc('hour', now(), 'UTC') - $1 * interval '1 hour'
                AND ($2 IS NULL OR brand = coalesce(nullif($2, 'default'), ''))
            GROUP BY flow, brand, type, reason
        ), busiest AS (
            SELECT brand, brand AS shown FROM sums
            GROUP BY brand ORDER BY brand <> '', sum(count) DESC, brand LIMIT 100)
        SELECT json_build_object(
            'flow', flow, 'brand', nullif(coalesce(shown, '(all others)'), ''), 'type', type,
            'reason', reason, 'count', sum(count))
        FROM sums LEFT JOIN busiest USING (brand) GROUP BY flow, shown, type, reason";
    db.rows(sql, &[&hours, &brand]).await
}

/// A brand's sums know no delays, and no reason but a request's.
pub(crate) async fn sums_of_brand(db: &Db, hours: i64, brand: &str) -> Result<Vec<Sum>, DbError> {
    let sql = "
        SELECT json_build_object(
            'hour', hour, 'type', type, 'reason', reason, 'delay_bucket', -1, 'count', sum(count))
        FROM counterfoil.hourly_flow_counts
        WHERE hour > date_trunc('hour', now(), 'UTC') - $1 * interval '1 hour'
            AND brand = coalesce(nullif($2, 'default'), '')
        GROUP BY hour, type, reason";
    db.rows(sql, &[&hours, &brand]).await
}

/// How many of a brand's emails wait, and for how many seconds the oldest has.
pub(crate) async fn backlog_of_brand(db: &Db, brand: &str) -> Result<(u64, f64), DbError> {
    let sql = "
        SELECT json_build_array(count(*),
            greatest(0, date_part('epoch', now() - min(greatest(created_at, excused_until)))))
        FROM counterfoil.outbox WHERE state IN ('pending', 'sending') AND coalesce(brand, 'default') = $1";
    db.one(sql, &[&brand]).await
}

pub(crate) async fn last_try(db: &Db, outcome: TryOutcome) -> Result<Option<LastTry>, DbError> {
    let sql = format!(
        "SELECT to_json(y) FROM counterfoil.delivery_tries y
         WHERE outcome = '{outcome}' AND outcome <> 'unknown' ORDER BY at DESC LIMIT 1"
    );
    Ok(db.rows(&sql, &[]).await?.pop())
}
