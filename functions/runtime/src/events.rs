use std::time::{Duration, SystemTime};

use counterfoil_shared::settings::Settings;
use lambda_runtime::{Context, Error, LambdaEvent, service_fn};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

/// Kept back from an invocation's time, to finish the last step and answer.
const MARGIN: Duration = Duration::from_secs(5);

/// Gives `handle` each event but the daily call that keeps Lambda from deactivating the function.
pub async fn take_events<Event: DeserializeOwned, Answer: Serialize>(
    handle: impl AsyncFn(Event, Context) -> Result<Answer, Error>,
) -> Result<(), Error> {
    lambda_runtime::run(service_fn(async |LambdaEvent::<Value> { payload, context }| {
        if payload["keep_active"] == true {
            return Ok(None);
        }
        // Boxed, or the nested futures pass the compiler's depth limit.
        Box::pin(handle(Event::deserialize(&payload)?, context)).await.map(Some)
    }))
    .await
}

/// Gives `handle` each event, with the moment after which it should begin nothing new.
pub async fn serve_events<Event: DeserializeOwned, Answer: Serialize>(
    settings: &Settings,
    handle: impl AsyncFn(Event, Instant) -> Result<Answer, Error>,
) -> Result<(), Error> {
    take_events(async |event, context: Context| {
        let left = context.deadline().duration_since(SystemTime::now()).unwrap_or_default();
        let deadline = Instant::now() + left - MARGIN.min(left / 2);
        let answer = handle(event, deadline).await;
        crate::publish_metrics(settings, None);
        answer
    })
    .await
}
