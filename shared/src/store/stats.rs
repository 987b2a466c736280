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

pub(crate) async fn flow_sums(db: &Db, hours: i64) -> Result<Vec<FlowSum>, DbError> {
    let sql = "
        SELECT json_build_object(
            'flow', flow, 'brand', nullif(brand, ''), 'type', type, 'reason', reason, 'count', sum(count))
        FROM counterfoil.hourly_flow_counts
        WHERE hour > date_trunc('hour', now(), 'UTC') - $1 * interval '1 hour'
        GROUP BY flow, brand, type, reason";
    db.rows(sql, &[&hours]).await
}

pub(crate) async fn last_try(db: &Db, outcome: TryOutcome) -> Result<Option<LastTry>, DbError> {
    let sql = format!(
        "SELECT to_json(y) FROM counterfoil.delivery_tries y
         WHERE outcome = '{outcome}' AND outcome <> 'unknown' ORDER BY at DESC LIMIT 1"
    );
    Ok(db.rows(&sql, &[]).await?.pop())
}
