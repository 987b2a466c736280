//! The queue from which `serve` reads what SES reports.

use std::time::Duration;

use aws_sdk_sqs::Client;
use aws_sdk_sqs::error::ProvideErrorMetadata;
use aws_sdk_sqs::types::{DeleteMessageBatchRequestEntry, Message};

/// The most that SQS allows of each.
const WAIT_SECONDS: i32 = 20;
const MOST_MESSAGES: i32 = 10;
const TIMEOUT: Duration = Duration::from_secs(WAIT_SECONDS as u64 + 10);

pub(crate) struct ReportQueue {
    client: Client,
    url: String,
}

impl ReportQueue {
    pub async fn connect(url: String) -> Self {
        Self { client: Client::new(&crate::aws::config(TIMEOUT).await), url }
    }

    /// Waits for some. They come back unless they are deleted. The error is SQS's code.
    pub async fn receive(&self) -> Result<Vec<Message>, String> {
        let request = self.client.receive_message().queue_url(&self.url);
        let request = request.wait_time_seconds(WAIT_SECONDS).max_number_of_messages(MOST_MESSAGES);
        Ok(request.send().await.map_err(code)?.messages.unwrap_or_default())
    }

    pub async fn delete(&self, messages: Vec<Message>) -> Result<(), String> {
        let entry = |(number, message): (usize, Message)| {
            let entry = DeleteMessageBatchRequestEntry::builder().id(number.to_string());
            entry.set_receipt_handle(message.receipt_handle).build().ok()
        };
        let entries: Vec<_> = messages.into_iter().enumerate().filter_map(entry).collect();
        if entries.is_empty() {
            return Ok(());
        }
        let request = self.client.delete_message_batch().queue_url(&self.url);
        let answer = request.set_entries(Some(entries)).send().await.map_err(code)?;
        answer.failed().first().map_or(Ok(()), |entry| Err(entry.code().to_owned()))
    }
}

fn code(error: impl ProvideErrorMetadata) -> String {
    error.code().unwrap_or("no answer").to_owned()
}
