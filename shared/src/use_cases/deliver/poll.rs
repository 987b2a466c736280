//! Filling the queue from the outbox.

use futures_util::future::join_all;
use serde::Serialize;
use tokio::time::Instant;

use crate::queue::MOST_IN_A_BATCH;
use crate::queue::Queue;
use crate::store::db::{self, Db, DbError};
use crate::store::deliveries;
use crate::telemetry::metrics::{self, Counter};

const PUSHED_AT_ONCE: i64 = 100;

#[derive(Default, Serialize)]
pub struct Poll {
    pub pushed: usize,
    pub failed: usize,
    pub oldest_due_seconds: f64,
}

/// Pushes every due email that has not been pushed lately. A lapsed lease is due too.
pub async fn poll(queue: &Queue, db: &Db, deadline: Instant) -> Result<Poll, DbError> {
    let mut poll = Poll::default();
    while poll.failed == 0 && Instant::now() < deadline {
        let due = db::with_retries(|| deliveries::mark_pushed(db, PUSHED_AT_ONCE)).await?;
        let failed =
            join_all(due.chunks(MOST_IN_A_BATCH).map(|batch| queue.push(batch))).await.concat();
        (poll.pushed, poll.failed) = (poll.pushed + due.len() - failed.len(), failed.len());
        if !failed.is_empty() {
            deliveries::unmark_pushed(db, failed).await?;
        }
        if (due.len() as i64) < PUSHED_AT_ONCE {
            break;
        }
    }
    deliveries::note_poll(db).await?;
    poll.oldest_due_seconds = deliveries::backlog(db).await?.oldest_due_seconds;
    metrics::count(Counter::PollerRuns);
    Ok(poll)
}
