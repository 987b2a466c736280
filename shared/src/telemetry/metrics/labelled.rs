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

/// Each series once: its name, its labels, its buckets if it is a histogram, and its help.
macro_rules! series {
    ($($name:ident: $labels:ty => $metric:ident$(($buckets:expr))?, $help:literal;)+) => {
        pub(super) struct Labelled {
            $(pub $name: Family<$labels, $metric>,)+
        }

        impl Labelled {
            fn new() -> Self {
                Self { $($name: Family::new_with_constructor(|| series!(@new $metric $($buckets)?)),)+ }
            }

            pub fn register_in(&self, registry: &mut Registry) {
                $(registry.register(stringify!($name), $help, self.$name.clone());)+
            }
        }
    };
    (@new Counter) => { Counter::default() };
    (@new Histogram $buckets:expr) => { Histogram::new($buckets) };
}

series! {
    responses: (Labels<1, &'static str>, Labels<1, u16>) => Counter, "HTTP answers, by route and status";
    request_duration_seconds: Labels<1, &'static str> => Histogram(CALL_SECONDS),
        "Time to answer a request, including any wait for RESPONSE_FLOOR";
    decisions: Labels<2> => Counter, "Requests for an email, by flow and decision";
    presentations: Labels<2> => Counter, "Links and codes presented, by flow and outcome";
    deliveries: Labels<2> => Counter, "Steps in the delivery of an email, by flow and outcome";
    tries: Labels<2> => Counter, "Tries to send, by transport and outcome";
    try_duration_seconds: Labels<1> => Histogram(CALL_SECONDS), "Time that a transport took over one try";
    time_to_send_seconds: Labels<2> => Histogram(WAIT_SECONDS),
        "Time from the request for an email until a transport accepted it";
    worker_failures: Labels<1> => Counter, "Rounds of background work that failed";
}

pub(super) static LABELLED: LazyLock<Labelled> = LazyLock::new(|| {
    let labelled = Labelled::new();
    for worker in WATCHED_WORKERS {
        labelled.worker_failures.get_or_create(&[("worker", worker.to_owned())]).inc_by(0);
    }
    labelled
});
