//! Sends the emails that a batch of SQS messages names.

use std::process::ExitCode;
use std::sync::Arc;

use counterfoil_lambda::{run, serve_events, start_app};
use counterfoil_shared::queue::QueueMessage;
use counterfoil_shared::use_cases::deliver::Sender;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Batch {
    #[serde(rename = "Records")]
    records: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    message_id: String,
    body: String,
}

fn main() -> ExitCode {
    run(async {
        let (app, origin) = start_app()?;
        let app = Arc::new(app);
        let sender = Sender::new(Arc::clone(&app), origin).await;
        // Each reported failure moves a message towards the dead-letter queue. So an email that
        // the provider put off is acknowledged, and its retry is left to the outbox.
        serve_events(&app.settings, async |batch: Batch, deadline| {
            let (mut receipt_ids, mut failures) = (Vec::new(), Vec::new());
            for record in batch.records {
                match serde_json::from_str(&record.body) {
                    Ok(QueueMessage { receipt_id }) => receipt_ids.push(receipt_id),
                    Err(_) => failures.push(json!({ "itemIdentifier": record.message_id })),
                }
            }
            sender.send_named(receipt_ids, deadline).await?;
            Ok(json!({ "batchItemFailures": failures }))
        })
        .await
    })
}
