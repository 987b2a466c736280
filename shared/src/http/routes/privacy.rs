//! Access requests, and erasure.

use std::time::Duration;

use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use counterfoil_rules::audit::AuditAction;

use super::addressed::AddressedRequest;
use crate::http::toolkit::{Access, Call, Problem, Reply, Route, ok};
use crate::store::users;
use crate::use_cases::app::App;
use crate::use_cases::erase;
use crate::use_cases::explain::export::{self, AddressExport, UserExport};

/// For a long history. It fits the 15 seconds of a function.
const ERASING: Duration = Duration::from_secs(13);

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/users/{user_id}/export", Access::Application, export_user)
            .described("exportUser", "Read everything that is stored about a user")
            .audited_as(AuditAction::Export)
            .with_query(&["limit", "after"])
            .answers::<UserExport>(&[200]),
        Route::post("/v1/addresses/export", Access::Application, export_address)
            .described(
                "exportAddress",
                "Read everything about an address's receipts that have no user",
            )
            .keeps_to_a_brand()
            .audited_as(AuditAction::Export)
            .with_query(&["limit", "after"])
            .takes::<AddressedRequest>()
            .answers::<AddressExport>(&[200]),
        Route::post("/v1/addresses/erase", Access::Application, erase_address)
            .described("eraseAddress", "Erase an address's receipts that have no user")
            .keeps_to_a_brand()
            .within(|_| ERASING)
            .takes::<AddressedRequest>(),
        Route::new(Method::DELETE, "/v1/users/{user_id}", Access::Application, erase_user)
            .described("eraseUser", "Erase a user")
            .within(|_| ERASING),
    ]
}

async fn export_user(app: &App, call: &mut Call) -> Reply {
    let (user_id, query) = (call.path_user_id()?, call.query());
    let (after, limit) = (query.cursor()?, query.limit()?);
    let user = users::by_id(&app.db, app.flows(), &user_id)
        .await?
        .ok_or_else(|| Problem::not_found("user"))?;
    ok(&export::of_user(app, user, after, limit).await?)
}

async fn export_address(app: &App, call: &mut Call) -> Reply {
    let (addressed, query) = (AddressedRequest::read(call)?, call.query());
    let (after, limit) = (query.cursor()?, query.limit()?);
    call.hold_to_floor(app);
    call.log.receipt_id = addressed.any_receipt(&app.db).await?;
    let within = call.identity.confinement();
    ok(&export::of_addressed(app, &addressed, after, limit, within.as_ref()).await?)
}

async fn erase_address(app: &App, call: &mut Call) -> Reply {
    erase::addressed(app, call.caller(None), &AddressedRequest::read(call)?).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn erase_user(app: &App, call: &mut Call) -> Reply {
    erase::user(app, call.caller(None), &call.path_user_id()?).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}
