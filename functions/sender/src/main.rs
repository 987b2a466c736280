//! Takes a batch of SQS messages as a signal to send whatever is due, the most urgent first.

use std::process::ExitCode;
use std::sync::Arc;

use counterfoil_lambda::{run, serve_events, start_app};
use counterfoil_shared::queue::{Queue, QueueMessage};
use counterfoil_shared::use_cases::deliver::Sender;
use counterfoil_shared::workers::send_on_signal;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Batch {
    #[serde(rename = "Records")]
    records: Vec<SqsRecord>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SqsRecord {
    message_id: String,
    body: String,
}

fn main() -> ExitCode {
    run(async {
        let (app, origin) = start_app()?;
        let app = Arc::new(app);
        let sender = Arc::new(Sender::new(Arc::clone(&app), origin).await);
        let queue = match app.settings.process.queue_url.clone() {
            Some(url) => Some(Queue::connect(url).await),
            None => None,
        };
        // Each reported failure moves a message towards the dead-letter queue. So an email that
        // the provider put off is acknowledged, and its retry is left to the outbox.
        serve_events(&app.settings, async |batch: Batch, deadline| {
            let failures: Vec<_> = (batch.records.iter())
                .filter(|record| serde_json::from_str::<QueueMessage>(&record.body).is_err())
                .map(|record| json!({ "itemIdentifier": record.message_id }))
                .collect();
            send_on_signal(&sender, queue.as_ref(), deadline).await?;
            Ok(json!({ "batchItemFailures": failures }))
        })
        .await
    })
}
