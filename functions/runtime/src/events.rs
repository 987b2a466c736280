use std::time::{Duration, SystemTime};

use counterfoil_shared::settings::Settings;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

/// Kept back from an invocation's time, to finish the last step and answer.
const MARGIN: Duration = Duration::from_secs(5);

/// Gives `handle` each event, with the moment after which it should begin nothing new.
pub async fn serve_events<Event: DeserializeOwned, Answer: Serialize>(
    settings: &Settings,
    handle: impl AsyncFn(Event, Instant) -> Result<Answer, Error>,
) -> Result<(), Error> {
    lambda_runtime::run(service_fn(async |event: LambdaEvent<Event>| {
        let left = event.context.deadline().duration_since(SystemTime::now()).unwrap_or_default();
        let deadline = Instant::now() + left - MARGIN.min(left / 2);
        // Boxed, or the nested futures pass the compiler's depth limit.
        let answer = Box::pin(handle(event.payload, deadline)).await;
        crate::publish_metrics(settings, None);
        answer
    }))
    .await
}
