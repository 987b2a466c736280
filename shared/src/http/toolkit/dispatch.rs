//! What every request goes through: its key, its limits, its deadline, the floor and the log line.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Request};
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderName, Method};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter};
use axum::{RequestPartsExt, Router};
use counterfoil_rules::audit::{AuditAction, Concerned};
use counterfoil_rules::wildcards;
use futures_util::FutureExt;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until, timeout};
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::Problem;
use super::keys::identify;
use super::response::{self, IDEMPOTENT_REPLAYED, REQUEST_ID};
use super::route::USUAL_DEADLINE;
use super::{Access, Call, Reply, Route, body, repeated_id};
use crate::store::audit;
use crate::store::reports::Mishap;
use crate::telemetry::logs::millis_since;
use crate::telemetry::metrics;
use crate::use_cases::app::App;
use crate::use_cases::error::ErrorCode;
use crate::use_cases::report;

/// Past this many requests at work, the next gets a 503 at once instead of a place in a queue.
static AT_WORK: Semaphore = Semaphore::const_new(512);

/// Each request must carry its `Peer` as an extension.
pub fn router(app: &Arc<App>, routes: Vec<Route>) -> Router {
    let endpoint = |route: Route| {
        let (app, route) = (Arc::clone(app), Arc::new(route));
        // Spawned, because the server drops this future when its client hangs up, and work that
        // has committed must still be announced and logged.
        move |request: Request| {
            tokio::spawn(serve(app, route, request)).map(|served| {
                served.unwrap_or_else(|_| {
                    response::problem(Problem::internal(), uuid::Uuid::now_v7())
                })
            })
        }
    };
    let refusing = |route: Route| endpoint(route.up_to(0));
    let mut by_path: BTreeMap<_, MethodRouter> = BTreeMap::new();
    for route in routes {
        let (path, access) = (route.path, route.access);
        let filter =
            MethodFilter::try_from(route.method.clone()).expect("routes use standard methods");
        let methods = by_path.remove(path).unwrap_or_else(|| {
            MethodRouter::new().fallback(refusing(Route::get(path, Access::Open, wrong_method)))
        });
        let methods = methods.on(filter, endpoint(route));
        by_path.insert(
            path,
            if access == Access::Browser { methods.layer(cors(app)) } else { methods },
        );
    }
    let router = by_path
        .into_iter()
        .fold(Router::new(), |router, (path, methods)| router.route(path, methods));
    router
        .fallback(refusing(Route::get("(unknown)", Access::Open, wrong_path)))
        .layer(map_response(response::with_common_headers))
}

async fn wrong_method(_: &App, _: &mut Call) -> Reply {
    Err(Problem::new(ErrorCode::MethodNotAllowed, "This route does not take that method"))
}

async fn wrong_path(_: &App, _: &mut Call) -> Reply {
    Err(Problem::not_found("route"))
}

fn cors(app: &App) -> CorsLayer {
    let origins = app.settings.access.cors_origins.clone();
    let allowed = if origins.iter().any(|origin| origin == "*") {
        AllowOrigin::any()
    } else {
        AllowOrigin::predicate(move |origin, _| {
            let origin = origin.to_str().unwrap_or_default();
            origins.iter().any(|pattern| wildcards::matches(pattern, origin))
        })
    };
    CorsLayer::new()
        .allow_origin(allowed)
        .allow_methods([Method::POST])
        .allow_headers([CONTENT_TYPE, HeaderName::from_static("idempotency-key")])
        .expose_headers([REQUEST_ID, IDEMPOTENT_REPLAYED, RETRY_AFTER])
        .max_age(Duration::from_hours(2))
}

async fn serve(app: Arc<App>, route: Arc<Route>, request: Request) -> Response {
    let started = Instant::now();
    let (mut parts, body) = request.into_parts();
    let parameter = parts.extract().await.map(|Path(parameter)| parameter).unwrap_or_default();
    let mut call = Call::new(route.path, parameter, parts);
    let handled = AssertUnwindSafe(handle(&app, &route, &mut call, body)).catch_unwind().await;
    let reply = handled.unwrap_or_else(|_panic| Err(Problem::internal()));
    let (code, cause) =
        reply.as_ref().err().map(|problem| (problem.code.name(), problem.cause.clone())).unzip();
    let response = call.finish(&app, &route, reply);
    if let Some(floor) = call.floor {
        sleep_until(floor).await;
    }
    metrics::count_request(route.path, response.status().as_u16(), started.elapsed());
    // The route's pattern, never the path or the query, which can hold anything.
    tracing::info!(
        request_id = %call.id,
        method = call.method(),
        route = route.path,
        status = response.status().as_u16(),
        outcome = call.log.outcome.as_deref().or(code).unwrap_or("ok"),
        replayed = call.replayed.then_some(true),
        receipt_id = call.log.receipt_id.map(tracing::field::display),
        user_id = call.log.user_id.as_ref().filter(|_| call.identity.key.is_some()).map(tracing::field::display),
        cause = cause.flatten().map(tracing::field::display),
        latency_ms = millis_since(started),
        "request"
    );
    response
}

async fn handle(app: &App, route: &Route, call: &mut Call, body: axum::body::Body) -> Reply {
    let late = |_| Problem::unavailable("The request did not finish in time; try again");
    let identified =
        timeout(USUAL_DEADLINE, identify(app, route, call.headers())).await.map_err(late)?;
    if route.access == Access::Feedback && identified.as_ref().is_err_and(|it| it.status() < 500) {
        report::note(&app.db, Mishap::WrongKey).await;
    }
    call.identity = identified?;
    let mut _room = None;
    if route.body_limit > 0 {
        (call.body, _room) = body::read(body, call.headers(), route.body_limit).await?;
    }
    repeated_id::check(route, call)?;
    if !route.query.is_empty() {
        call.query().allow_only(route.query)?;
    }
    let _at_work = (route.is_shed_under_load.then(|| AT_WORK.try_acquire()))
        .transpose()
        .map_err(|_| Problem::unavailable("The service is overloaded; try again"))?;
    // It starts only now, so that a slow caller cannot make the service look unavailable.
    let handled = async {
        let reply = (route.handler)(app, call).await;
        let is_answered =
            reply.as_ref().err().is_none_or(|problem| problem.code == ErrorCode::NotFound);
        if is_answered {
            audit_reading(app, route, call).await?;
        }
        reply
    };
    timeout((route.deadline)(app), handled).await.map_err(late)?
}

/// That somebody is not on record is an answer too. None is given unless its entry is written.
async fn audit_reading(app: &App, route: &Route, call: &Call) -> Result<(), Problem> {
    let is_staff = call.identity.key.as_ref().is_some_and(|key| key.is_staff());
    let reading = route.reading.filter(|&action| is_staff || action == AuditAction::Export);
    let Some(action) = reading else { return Ok(()) };
    let (user_id, receipt_id) = (call.log.user_id.clone(), call.log.receipt_id);
    let entry = call.caller(None).audit(action).about(Concerned {
        user_id,
        receipt_id,
        ..Concerned::default()
    });
    audit::write(&app.db, &entry).await.map_err(|cause| Problem {
        cause: Some(cause),
        ..Problem::unavailable("The audit trail cannot be written; try again")
    })
}
