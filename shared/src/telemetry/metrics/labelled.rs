//! The series with labels, which only Prometheus gets. They have names of their own, so that a sum
//! over one of the plain counters counts nothing twice.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

type Labels<const N: usize, Value = String> = [(&'static str, Value); N];

const CALL_SECONDS: [f64; 13] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
const WAIT_SECONDS: [f64; 12] =
    [0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 300.0, 900.0, 3600.0];

/// `increase()` cannot see the step that creates a series, so those that alerts watch start at 0.
const WATCHED_WORKERS: [&str; 3] = ["sender", "notifier", "feedback"];

pub(super) struct Labelled {
    pub responses: Family<(Labels<1, &'static str>, Labels<1, u16>), Counter>,
    pub request_time: Family<Labels<1, &'static str>, Histogram>,
    pub decisions: Family<Labels<2>, Counter>,
    pub presentations: Family<Labels<2>, Counter>,
    pub deliveries: Family<Labels<2>, Counter>,
    pub tries: Family<Labels<2>, Counter>,
    pub try_time: Family<Labels<1>, Histogram>,
    pub time_to_send: Family<Labels<2>, Histogram>,
    pub worker_failures: Family<Labels<1>, Counter>,
}

pub(super) static LABELLED: LazyLock<Labelled> = LazyLock::new(|| {
    let worker_failures = Family::<Labels<1>, Counter>::default();
    for worker in WATCHED_WORKERS {
        worker_failures.get_or_create(&[("worker", worker.to_owned())]).inc_by(0);
    }
    Labelled {
        responses: Family::default(),
        request_time: Family::new_with_constructor(|| Histogram::new(CALL_SECONDS)),
        decisions: Family::default(),
        presentations: Family::default(),
        deliveries: Family::default(),
        tries: Family::default(),
        try_time: Family::new_with_constructor(|| Histogram::new(CALL_SECONDS)),
        time_to_send: Family::new_with_constructor(|| Histogram::new(WAIT_SECONDS)),
        worker_failures,
    }
});

impl Labelled {
    pub fn register_in(&self, registry: &mut Registry) {
        registry.register("responses", "HTTP answers, by route and status", self.responses.clone());
        registry.register(
            "request_duration_seconds",
            "Time to answer a request, including any wait for RESPONSE_FLOOR",
            self.request_time.clone(),
        );
        registry.register(
            "decisions",
            "Requests for an email, by flow and decision",
            self.decisions.clone(),
        );
        registry.register(
            "presentations",
            "Links and codes presented, by flow and outcome",
            self.presentations.clone(),
        );
        registry.register(
            "deliveries",
            "Steps in the delivery of an email, by flow and outcome",
            self.deliveries.clone(),
        );
        registry.register("tries", "Tries to send, by transport and outcome", self.tries.clone());
        registry.register(
            "try_duration_seconds",
            "Time that a transport took over one try",
            self.try_time.clone(),
        );
        registry.register(
            "time_to_send_seconds",
            "Time from the request for an email until a transport accepted it",
            self.time_to_send.clone(),
        );
        registry.register(
            "worker_failures",
            "Rounds of background work that failed",
            self.worker_failures.clone(),
        );
    }
}
