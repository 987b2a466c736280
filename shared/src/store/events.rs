//! Reading events by position. An event has none until `place` has run after its commit.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use counterfoil_rules::events::{Event, EventType};
use counterfoil_rules::users::UserId;
use serde::Deserialize;
use uuid::Uuid;

use super::db::{self, Db, DbError};

const PLACED_AT_ONCE: i64 = 2000;
/// These two keep a reader that meets a large backlog within its deadline. It sees the rest next time.
const ROUNDS: usize = 10;
const PLACING_FOR: Duration = Duration::from_millis(1500);

#[derive(Deserialize)]
pub(crate) struct Placed {
    pub position: i64,
    #[serde(flatten)]
    pub event: Event,
}

pub(crate) struct Filter {
    pub kind: Option<EventType>,
    pub user_id: Option<UserId>,
    pub correlation_id: Option<Uuid>,
}

/// Every reader calls this first, and a worker calls it often so that little is left for them.
/// Returns whether it placed everything.
pub(crate) async fn place(db: &Db) -> Result<bool, DbError> {
    let started = Instant::now();
    for _ in 0..ROUNDS {
        let placed: i64 = db::with_retries(|| {
            db.one("SELECT to_json(counterfoil.vN_place_events($1::integer))", &[&PLACED_AT_ONCE])
        })
        .await?;
        if placed < PLACED_AT_ONCE {
            return Ok(true);
        }
        if started.elapsed() > PLACING_FOR {
            break;
        }
    }
    Ok(false)
}

/// The last position that was given out.
pub(crate) async fn newest_position(db: &Db) -> Result<i64, DbError> {
    db.one("SELECT to_json(position) FROM counterfoil.feed_positions WHERE name = 'feed'", &[])
        .await
}

pub(crate) async fn after(
    db: &Db,
    position: i64,
    filter: &Filter,
    most: i64,
) -> Result<Vec<Placed>, DbError> {
    // An unnamed statement is planned with its values, so each absent filter folds away. The type
    // is written out because a cast of a parameter to an enum does not.
    let of_type = filter.kind.map(|kind| format!("AND type = '{kind}'")).unwrap_or_default();
    let sql = format!(
        "SELECT to_json(e) FROM counterfoil.events e
         WHERE position > $1 AND ($2 IS NULL OR user_id = $2) AND ($3 IS NULL OR correlation_id = $3) {of_type}
         ORDER BY position LIMIT $4"
    );
    db.rows(
        &sql,
        &[&position, &filter.user_id.as_ref().map(UserId::as_str), &filter.correlation_id, &most],
    )
    .await
}

/// Also those that are not placed yet, last, so that a backlog hides none.
pub(crate) async fn by_receipt(
    db: &Db,
    receipt_ids: Vec<Uuid>,
) -> Result<HashMap<Uuid, Vec<Event>>, DbError> {
    // Two halves, because each has an index of its own.
    let sql = "
        SELECT to_json(e) FROM (
            SELECT * FROM counterfoil.events WHERE receipt_id = ANY ($1) AND position IS NOT NULL
            UNION ALL
            SELECT * FROM counterfoil.events WHERE receipt_id = ANY ($1) AND position IS NULL) e
        ORDER BY position NULLS LAST, seq";
    let mut grouped: HashMap<_, Vec<_>> = HashMap::new();
    for event in db.rows::<Event>(sql, &[&receipt_ids]).await? {
        grouped.entry(event.receipt_id.unwrap_or_default()).or_default().push(event);
    }
    Ok(grouped)
}
