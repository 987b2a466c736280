//! The protocol of a custom resource, which answers by a PUT to a signed S3 URL.

use std::time::Duration;

use counterfoil_lambda::Error;
use serde::Deserialize;
use serde_json::{Value, json};

/// Were it to change, CloudFormation would take an update for a replacement.
const PHYSICAL_ID: &str = "counterfoil-schema";
/// A whole answer may have 4,096 bytes.
const LONGEST_REASON: usize = 1500;
const TRIES: usize = 5;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Request {
    request_type: String,
    #[serde(rename = "ResponseURL")]
    response_url: String,
    stack_id: String,
    request_id: String,
    logical_resource_id: String,
    physical_resource_id: Option<String>,
}

impl Request {
    /// A Delete does no `work`: the data outlives the stack, and the database may be gone by now.
    pub async fn answer(
        self,
        work: impl Future<Output = Result<Value, Error>>,
    ) -> Result<Value, Error> {
        let outcome = if self.request_type == "Delete" { Ok(Value::Null) } else { work.await };
        let reason = match &outcome {
            Ok(done) => done["warning"].as_str().unwrap_or_default().to_owned(),
            Err(error) => error.to_string(),
        };
        let answer = json!({
            "Status": if outcome.is_ok() { "SUCCESS" } else { "FAILED" },
            "Reason": reason[..reason.floor_char_boundary(LONGEST_REASON)],
            "PhysicalResourceId": self.physical_resource_id.as_deref().unwrap_or(PHYSICAL_ID),
            "StackId": self.stack_id,
            "RequestId": self.request_id,
            "LogicalResourceId": self.logical_resource_id,
        });
        self.put(&answer).await?;
        // Even a failure ends the invocation well, or Lambda would run it again mid-rollback.
        Ok(answer)
    }

    /// With no content type, which the URL's signature does not cover.
    async fn put(&self, answer: &Value) -> Result<(), Error> {
        let client = reqwest::Client::builder().timeout(Duration::from_secs(10)).build()?;
        let mut tries = 1;
        loop {
            let sent = client.put(&self.response_url).body(answer.to_string()).send().await;
            match sent.and_then(reqwest::Response::error_for_status) {
                Ok(_) => return Ok(()),
                Err(error) if tries == TRIES => return Err(error.without_url().into()),
                Err(_) => tries += 1,
            }
        }
    }
}
