//! Where this process listens and logs, and what the stack tells its functions.

use std::net::SocketAddr;

use tracing::level_filters::LevelFilter;

use super::reader::Reader;
use super::values;

pub struct ProcessSettings {
    pub listen: SocketAddr,
    pub log_level: LevelFilter,
    pub metrics_namespace: String,
    pub queue_url: Option<String>,
    pub admin_secret_arn: Option<String>,
}

pub(super) fn read(reader: &mut Reader) -> ProcessSettings {
    let level = |text: &str| {
        text.parse().map_err(|_| "must be one of off, error, warn, info, debug, trace".into())
    };
    ProcessSettings {
        listen: reader.get("LISTEN", values::socket).unwrap_or(([127, 0, 0, 1], 8080).into()),
        log_level: reader.get("LOG_LEVEL", level).unwrap_or(LevelFilter::INFO),
        metrics_namespace: reader
            .get("METRICS_NAMESPACE", values::line)
            .unwrap_or_else(|| "Counterfoil".into()),
        queue_url: reader.get("QUEUE_URL", values::web_url).map(String::from),
        admin_secret_arn: reader.get("ADMIN_SECRET_ARN", values::line),
    }
}
