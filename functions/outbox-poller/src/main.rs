//! Each minute, signals the emails that are due to the queue. It alone is enough to deliver them all.

use std::process::ExitCode;

use counterfoil_lambda::{publish_metrics, run, serve_events, start};
use counterfoil_shared::queue::Queue;
use counterfoil_shared::settings::DatabaseSettings;
use counterfoil_shared::settings::needs::QueueUrl;
use counterfoil_shared::use_cases::deliver;
use serde_json::Value;

fn main() -> ExitCode {
    run(async {
        let (settings, (database, QueueUrl(url))) = start::<(DatabaseSettings, _)>()?;
        let (db, queue) = (database.pool()?, Queue::connect(url).await);
        serve_events(&settings, async |_: Value, deadline| {
            let poll = deliver::poll(&queue, &db, deadline).await?;
            publish_metrics(&settings, Some(poll.oldest_due_seconds));
            match poll.failed {
                0 => Ok(poll),
                failed => {
                    Err(format!("SQS did not take {failed} of the emails that are due").into())
                }
            }
        })
        .await
    })
}
