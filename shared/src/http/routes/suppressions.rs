use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use counterfoil_rules::audit::AuditAction;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::reason::{self, Justification};
use crate::http::toolkit::{
    Access, AddressRequest, Call, Problem, Reply, Route, address_in, end_page, json, ok,
};
use crate::store::suppressions::Suppression;
use crate::use_cases::app::App;
use crate::use_cases::error::{Error, ErrorCode};
use crate::use_cases::suppressions::Lifted;
use crate::{store, use_cases};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/suppressions", Access::Support, list_suppressions)
            .described("listSuppressions", "List the addresses that are suppressed, newest first")
            .audited_as(AuditAction::ReadSuppressions)
            .with_query(&["limit", "after"])
            .answers::<SuppressionPage>(&[200]),
        Route::post("/v1/suppressions", Access::Application, add_suppression)
            .described("addSuppression", "Stop mail to an address until the entry is lifted")
            .takes::<AddressAndReason>()
            .answers::<Suppression>(&[201]),
        Route::post("/v1/suppressions/lookup", Access::Support, look_up)
            .described("lookUpSuppressions", "List the entries in force for one address")
            .audited_as(AuditAction::ReadSuppressions)
            .takes::<AddressRequest>()
            .answers::<SuppressionList>(&[200]),
        Route::post("/v1/suppressions/lift", Access::Support, lift_address)
            .described("liftAddress", "Let mail go to an address again, here and at the providers")
            .takes::<AddressAndReason>()
            .answers::<Lifted>(&[200]),
        Route::new(Method::DELETE, "/v1/suppressions/{id}", Access::Support, lift_suppression)
            .described("liftSuppression", "Let mail go to this entry's address again")
            .may_take::<Justification>(),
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AddressAndReason {
    #[schema(example = "someone@example.com")]
    email: String,
    /// For the audit trail. Any address in it is masked.
    #[schema(max_length = 500)]
    reason: Option<String>,
}

async fn add_suppression(app: &App, call: &mut Call) -> Reply {
    let AddressAndReason { email, reason } = call.json()?;
    let (address, mut caller) = (address_in("email", &email)?, call.caller(None));
    caller.reason = reason::checked(reason)?;
    Ok(json(StatusCode::CREATED, &use_cases::suppressions::add(app, caller, &address).await?))
}

async fn lift_address(app: &App, call: &mut Call) -> Reply {
    let AddressAndReason { email, reason } = call.json()?;
    let (address, mut caller) = (address_in("email", &email)?, call.caller(None));
    caller.reason = reason::checked(reason)?;
    ok(&use_cases::suppressions::lift_address(app, caller, &address).await?)
}

async fn look_up(app: &App, call: &mut Call) -> Reply {
    let address = AddressRequest::read(call)?;
    let suppressions = store::suppressions::of_address(&app.db, &address).await?;
    call.log.receipt_id = suppressions.iter().find_map(|entry| entry.receipt_id);
    call.log.user_id = suppressions.iter().find_map(|entry| entry.user_id.clone());
    ok(&SuppressionList { suppressions })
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
    let mut caller = call.caller(None);
    caller.reason = Justification::read(call)?;
    match use_cases::suppressions::lift(app, caller, id).await {
        Ok(()) => Ok(StatusCode::NO_CONTENT.into_response()),
        // The caller's list may be stale: the entry has gone, and the address has bounced again.
        Err(Error::NotFound(_)) => Err(Problem::new(
            ErrorCode::NotFound,
            "There is no such suppression. Nothing was lifted, and the address may have a newer entry",
        )),
        Err(error) => Err(error.into()),
    }
}
