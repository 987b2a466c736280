//! The page at `/metrics`.

pub(crate) use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::encoding::prometheus_text::encode;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use super::{LABELLED, OLDEST_DUE, Total};

/// What is asked of the database at each scrape.
pub(crate) struct Readings {
    pub database_up: bool,
    pub oldest_due_seconds: Option<f64>,
}

pub(crate) fn prometheus_text(readings: &Readings) -> String {
    let mut registry = Registry::with_prefix("counterfoil");
    for total in Total::all() {
        registry.register(total.name(), total.help(), ConstCounter::new(total.get()));
    }
    registry.register(
        "database_up",
        "1 if the database answers, takes writes and has a usable schema",
        ConstGauge::new(i64::from(readings.database_up)),
    );
    if let Some(age) = readings.oldest_due_seconds {
        let help = "How long the oldest unsent email has waited";
        registry.register(OLDEST_DUE, help, ConstGauge::new(age));
    }
    LABELLED.register_in(&mut registry);
    let mut text = String::new();
    encode(&mut text, &registry).expect("a String takes any text");
    text
}
