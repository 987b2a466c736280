//! Reading SES's reports from `FEEDBACK_QUEUE_URL`.

use std::time::Duration;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use crate::queue::reports::ReportQueue;
use crate::use_cases::app::App;
use crate::use_cases::report;

const AFTER_A_FAILURE: Duration = Duration::from_secs(5);

/// It may stop anywhere: a message comes back until it is deleted, and a repeat is ignored.
pub(super) async fn read_queue(app: &App, stop: &CancellationToken) {
    let Some(url) = app.settings.feedback.queue_url.clone() else { return };
    stop.run_until_cancelled(async {
        let queue = ReportQueue::connect(url).await;
        loop {
            if let Err(cause) = read_some(app, &queue).await {
                tracing::warn!(
                    worker = "feedback",
                    cause,
                    "reports cannot be read from FEEDBACK_QUEUE_URL"
                );
                tokio::time::sleep(AFTER_A_FAILURE).await;
            }
        }
    })
    .await;
}

async fn read_some(app: &App, queue: &ReportQueue) -> Result<(), String> {
    let topic = app.settings.feedback.topic_arn.as_deref();
    let messages = queue.receive().await?;
    let bodies = messages.iter().map(|message| message.body().unwrap_or_default());
    let results = join_all(bodies.map(|body| report::receive_queued(&app.db, topic, body))).await;
    let recorded = messages.into_iter().zip(&results).filter(|(_, result)| result.is_ok());
    queue.delete(recorded.map(|(message, _)| message).collect()).await?;
    results.into_iter().try_for_each(|result| result.map(drop).map_err(|error| error.to_string()))
}
