//! The routes that a load balancer and Prometheus call.

use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::http::toolkit::{Access, Acknowledgement, Call, Reply, Route, handler, ok};
use crate::store::deliveries::backlog;
use crate::store::schema;
use crate::telemetry::metrics;
use crate::use_cases::app::App;

pub(super) fn health_routes() -> Vec<Route> {
    vec![
        Route::new(Method::GET, "/healthz", Access::Open, handler!(health))
            .described("health", "Check that the database answers and its schema is usable")
            .answers::<Acknowledgement>(&[200]),
    ]
}

pub(super) fn metrics_routes() -> Vec<Route> {
    vec![Route::new(Method::GET, "/metrics", Access::Metrics, handler!(prometheus))]
}

async fn health(app: &App, _: &mut Call) -> Reply {
    schema::ensure_usable(&app.db).await?;
    ok(&Acknowledgement { status: "ok", message: "The database answers and its schema is usable" })
}

/// The counters matter most while the database is down, so only the gauge depends on it.
async fn prometheus(app: &App, _: &mut Call) -> Reply {
    let oldest_due = backlog(&app.db).await.ok().map(|backlog| backlog.oldest_due_seconds);
    Ok((
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        metrics::prometheus_text(oldest_due),
    )
        .into_response())
}
