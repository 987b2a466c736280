//! The public resends. They answer alike, and in the same time, whether or not the address is known.

use axum::http::StatusCode;
use counterfoil_rules::addresses::Address;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::http::toolkit::{
    Access, Acknowledgement, Call, Problem, Reply, Route, address_in, json,
};
use crate::use_cases::app::App;
use crate::use_cases::ask;
use crate::use_cases::idempotency::Idempotency;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/email-verifications/resend", Access::Browser, resend_from_app)
            .described(
                "resendVerification",
                "Send the verification email again, if the address needs one",
            )
            .takes::<ResendRequest>()
            .idempotent()
            .answers::<Acknowledgement>(&[202]),
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ResendRequest {
    #[schema(example = "someone@example.com")]
    email: String,
}

async fn resend_from_app(app: &App, call: &mut Call) -> Reply {
    let address = address_in("email", &call.json::<ResendRequest>()?.email)?;
    let idempotency = call.idempotency(&address)?;
    resend(app, call, idempotency.as_ref(), &address).await?;
    let message = "If that address needs verifying, a new email is on its way";
    Ok(json(StatusCode::ACCEPTED, &Acknowledgement { status: "accepted", message }))
}

pub(super) async fn resend(
    app: &App,
    call: &mut Call,
    idempotency: Option<&Idempotency>,
    address: &Address,
) -> Result<(), Problem> {
    let caller = call.caller(idempotency).on_behalf_of(app, Some(call.client_ip(app)))?;
    let floor = call.hold_to_floor_and_wake(app).await;
    let answer = ask::resend(app, caller, address, floor).await?;
    if let Some(receipt) = call.accept(answer) {
        call.log.about(receipt.receipt_id, &receipt.decision);
    }
    Ok(())
}
