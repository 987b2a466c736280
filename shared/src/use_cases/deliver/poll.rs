//! Filling the queue from the outbox.

use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use tokio::time::Instant;

use crate::queue::{LONGEST_DELAY, MOST_IN_A_BATCH, Queue};
use crate::store::db::{self, Db, DbError};
use crate::store::deliveries::signals::{self, Wakeup};
use crate::store::{deliveries, events};
use crate::telemetry::metrics::{self, Counter};

const MOST_PUSHED: i64 = 100;

#[derive(Serialize)]
pub struct Poll {
    pub pushed: usize,
    pub failed: usize,
    pub oldest_due_seconds: f64,
}

/// Pushes a signal for each of the most urgent due emails that has had none lately. A sender goes on
/// until nothing is due, so a few are enough for any backlog. A lapsed lease is due too.
pub async fn poll(queue: &Queue, db: &Db, deadline: Instant) -> Result<Poll, DbError> {
    let due = db::with_retries(|| signals::mark_pushed(db, MOST_PUSHED)).await?;
    let pushes = due.chunks(MOST_IN_A_BATCH).map(|batch| queue.push(batch, Duration::ZERO));
    let unpushed = join_all(pushes).await.concat();
    let failed = unpushed.len();
    if failed > 0 {
        signals::unmark_pushed(db, unpushed).await?;
    }
    deliveries::note_poll(db).await?;
    let oldest_due_seconds = deliveries::backlog(db).await?.oldest_due_seconds;
    metrics::count(Counter::PollerRuns);
    if let Err(error) = place_events(db, deadline).await {
        tracing::warn!(cause = %error, "events were not placed in the feed");
    }
    Ok(Poll { pushed: due.len() - failed, failed, oldest_due_seconds })
}

/// On AWS nothing else does this every minute, and a reader places only so many.
async fn place_events(db: &Db, deadline: Instant) -> Result<(), DbError> {
    while Instant::now() < deadline && !events::place(db).await? {}
    Ok(())
}

/// Has SQS wake a sender when the next email is due, though no sooner than `soonest`. It only saves
/// time, so a failure is left to the poller.
pub(crate) async fn wake_later(queue: &Queue, db: &Db, soonest: Duration) {
    let cause = match signals::book_wakeup(db, soonest, LONGEST_DELAY).await {
        Ok(None) => return,
        Ok(Some(Wakeup { receipt_id, in_seconds })) => {
            if queue.push(&[receipt_id], Duration::from_secs_f64(in_seconds)).await.is_empty() {
                return;
            }
            "SQS did not take it".to_owned()
        }
        Err(error) => error.to_string(),
    };
    tracing::warn!(cause, "no message will bring the next try back; the poller will find it");
}
