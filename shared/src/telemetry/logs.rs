use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::log_queue;
pub use super::log_queue::LogGuard;

/// Writes one JSON object a line. `level` applies to Counterfoil alone: at their lower levels the
/// Lambda runtime, the AWS SDK and the database driver log whole events, emails and parameters.
pub fn init(level: LevelFilter, writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) {
    let targets = Targets::new()
        .with_target("counterfoil", level)
        .with_target("lambda_runtime", level.min(LevelFilter::ERROR));
    let json = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_current_span(false)
        .with_span_list(false)
        .with_target(false)
        .with_writer(writer);
    tracing_subscriber::registry().with(json).with(targets).init();
}

/// The same, for a server: lines that `output` does not take in time are dropped and counted.
pub fn init_lossy(level: LevelFilter, output: impl std::io::Write + Send + 'static) -> LogGuard {
    let (queue, guard) = log_queue::start(output);
    init(level, move || queue.clone());
    guard
}

/// For a `latency_ms` field: milliseconds, to the microsecond.
pub fn millis_since(start: tokio::time::Instant) -> f64 {
    start.elapsed().as_micros() as f64 / 1000.0
}
