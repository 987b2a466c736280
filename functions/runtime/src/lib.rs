//! What the Lambda functions share: starting up, and the loops that take their events.

mod events;
mod http;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use counterfoil_shared::queue::Queue;
use counterfoil_shared::settings::needs::Needs;
use counterfoil_shared::settings::{self, PREFIX, Settings, SettingsError};
use counterfoil_shared::telemetry::{logs, metrics};
use counterfoil_shared::use_cases::app::App;

pub use events::{serve_events, take_events};
pub use http::serve_http;
pub use lambda_runtime::Error;

/// For each connection that is opened ahead of the first request. Lambda allows 10 s for a start.
const WARM_UP: Duration = Duration::from_secs(1);

/// Runs a function's whole life. An instance handles one event at a time, so one thread will do.
pub fn run(function: impl Future<Output = Result<(), Error>>) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.map_err(Error::from).and_then(|runtime| runtime.block_on(function)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Checks the settings and starts the log.
pub fn start<N: Needs>() -> Result<(Settings, N), SettingsError> {
    // The stack counts on one connection for each instance.
    let one_connection = (format!("{PREFIX}DATABASE_POOL_SIZE"), "1".to_owned());
    let (settings, needed) = Settings::load(settings::environment().chain([one_connection]))?;
    logs::init(settings.process.log_level, std::io::stdout);
    Ok((settings, needed))
}

/// For a function that handles links and codes, and needs `N` besides.
pub fn start_app<N: Needs>() -> Result<(App, N), SettingsError> {
    let (settings, (core, needed)) = start()?;
    Ok((App::new(settings, core)?, needed))
}

/// Not through the log, which a level could silence, and which would nest what must be at the root.
pub fn publish_metrics(settings: &Settings, oldest_due_seconds: Option<f64>) {
    if let Some(line) =
        metrics::take_embedded(&settings.process.metrics_namespace, oldest_due_seconds)
    {
        println!("{line}");
    }
}

/// Has requests push the emails that they queue to SQS, if `QUEUE_URL` is set.
pub async fn with_queue(app: App) -> App {
    let Some(url) = app.settings.process.queue_url.clone() else { return app };
    let queue = Queue::connect(url).await;
    queue.warm_up().await;
    app.with_waker(Arc::new(queue))
}
