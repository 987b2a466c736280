//! Logs and metrics. Neither ever holds a credential or an address.

mod log_queue;
pub mod logs;
pub mod metrics;
