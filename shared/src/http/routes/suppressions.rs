use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::toolkit::{
    Access, AddressRequest, Call, Problem, Reply, Route, end_page, json, ok,
};
use crate::store::suppressions::Suppression;
use crate::use_cases::app::App;
use crate::use_cases::error::{Error, ErrorCode};
use crate::{store, use_cases};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/suppressions", Access::Support, list_suppressions)
            .described("listSuppressions", "List the addresses that are suppressed, newest first")
            .with_query(&["limit", "after"])
            .answers::<SuppressionPage>(&[200]),
        Route::post("/v1/suppressions", Access::Application, add_suppression)
            .described("addSuppression", "Stop mail to an address until the entry is lifted")
            .takes::<AddressRequest>()
            .answers::<Suppression>(&[201]),
        Route::post("/v1/suppressions/lookup", Access::Support, look_up)
            .described("lookUpSuppressions", "List the entries in force for one address")
            .takes::<AddressRequest>()
            .answers::<SuppressionList>(&[200]),
        Route::new(Method::DELETE, "/v1/suppressions/{id}", Access::Support, lift_suppression)
            .described("liftSuppression", "Let mail go to this entry's address again"),
    ]
}

#[derive(Serialize, ToSchema)]
struct SuppressionPage {
    suppressions: Vec<Suppression>,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct SuppressionList {
    suppressions: Vec<Suppression>,
}

async fn add_suppression(app: &App, call: &mut Call) -> Reply {
    let address = AddressRequest::read(call)?;
    Ok(json(StatusCode::CREATED, &use_cases::suppressions::add(app, &address).await?))
}

async fn look_up(app: &App, call: &mut Call) -> Reply {
    let address = AddressRequest::read(call)?;
    ok(&SuppressionList { suppressions: store::suppressions::of_address(&app.db, &address).await? })
}

async fn list_suppressions(app: &App, call: &mut Call) -> Reply {
    let query = call.query();
    let limit = query.limit()?;
    let mut suppressions =
        store::suppressions::newest_first(&app.db, query.cursor()?, limit + 1).await?;
    let next_cursor = end_page(&mut suppressions, limit, |last| last.id.to_string());
    ok(&SuppressionPage { suppressions, next_cursor })
}

async fn lift_suppression(app: &App, call: &mut Call) -> Reply {
    let id = call.parameter.parse().map_err(|_| Problem::not_found("suppression"))?;
    match use_cases::suppressions::lift(app, id).await {
        Ok(()) => Ok(StatusCode::NO_CONTENT.into_response()),
        // The caller's list may be stale: the entry has gone, and the address has bounced again.
        Err(Error::NotFound(_)) => Err(Problem::new(
            ErrorCode::NotFound,
            "There is no such suppression. Nothing was lifted, and the address may have a newer entry",
        )),
        Err(error) => Err(error.into()),
    }
}
