//! The routes that a load balancer and Prometheus call.

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::http::toolkit::{Access, Acknowledgement, Call, Reply, Route, ok};
use crate::telemetry::metrics;
use crate::use_cases::app::App;
use crate::use_cases::health;

pub(super) fn health_routes() -> Vec<Route> {
    vec![
        Route::get("/healthz", Access::Open, health)
            .described(
                "health",
                "Check that the database answers, takes writes and has a usable schema",
            )
            .answers::<Acknowledgement>(&[200]),
        Route::get("/livez", Access::Open, liveness)
            .never_shed()
            .described("liveness", "Check that the process answers, without asking the database")
            .answers::<Acknowledgement>(&[200]),
    ]
}

pub(super) fn metrics_routes() -> Vec<Route> {
    vec![Route::get("/metrics", Access::Metrics, prometheus).never_shed()]
}

async fn health(app: &App, _: &mut Call) -> Reply {
    health::ensure_ready(&app.db).await?;
    ok(&Acknowledgement { status: "ok", message: "The database answers and its schema is usable" })
}

async fn liveness(_: &App, _: &mut Call) -> Reply {
    ok(&Acknowledgement { status: "ok", message: "The process answers" })
}

async fn prometheus(app: &App, _: &mut Call) -> Reply {
    let page = metrics::prometheus_text(&health::readings(&app.db).await);
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], page).into_response())
}
