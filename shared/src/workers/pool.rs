//! A bounded set of running jobs, fed by whatever finds more.

use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::store::db::DbError;
use crate::telemetry::metrics;
use crate::use_cases::found_work::FoundWork;

/// How soon work is noticed that another process queued, or whose retry has come due.
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(250);
const AFTER_A_FAILURE: Duration = Duration::from_secs(1);

/// Keeps up to `most` jobs running, so that a slow one holds up no other. `find` is told how many are.
pub(super) async fn keep_busy<Job, Finding, Working>(
    worker: &str,
    most: usize,
    waker: &Notify,
    stop: &CancellationToken,
    find: impl Fn(usize) -> Finding,
    work: impl Fn(Job) -> Working,
) where
    Finding: Future<Output = Result<FoundWork<Job>, DbError>>,
    Working: Future<Output = ()> + Send + 'static,
{
    let mut running = JoinSet::new();
    while !stop.is_cancelled() {
        while running.try_join_next().is_some() {}
        if running.len() >= most {
            running.join_next().await;
            continue;
        }
        let found = find(running.len()).await.unwrap_or_else(|error| {
            metrics::count_worker_failure(worker);
            tracing::warn!(worker, cause = %error, "cannot look for work");
            FoundWork { jobs: Vec::new(), more: true, pause: AFTER_A_FAILURE }
        });
        running.extend(found.jobs.into_iter().map(&work));
        stop.run_until_cancelled(rest(found.more, found.pause, &mut running, waker)).await;
    }
    while running.join_next().await.is_some() {}
}

/// Until it is worth looking for work again. A job that ends may leave room for another, or be due again.
pub(super) async fn rest(more: bool, pause: Duration, running: &mut JoinSet<()>, waker: &Notify) {
    if !pause.is_zero() {
        sleep(pause).await;
    } else if !more {
        tokio::select! {
            () = sleep(LOOK_AGAIN_AFTER) => {}
            () = waker.notified() => {}
            Some(_) = running.join_next() => {}
        }
    }
}
