use counterfoil_rules::flows::FlowName;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::toolkit::{Access, Call, Problem, Reply, Route, ok};
use crate::use_cases::app::App;
use crate::use_cases::revoke;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/users/{user_id}/revoke", Access::Application, revoke_tokens)
            .described("revokeTokens", "Revoke a user's live tokens")
            .takes::<Revocation>()
            .idempotent()
            .answers::<Revoked>(&[200]),
        Route::post("/v1/receipts/{receipt_id}/revoke", Access::Application, revoke_email)
            .described("revokeEmail", "End one email's link and code")
            .keeps_to_a_brand()
            .idempotent()
            .answers::<Revoked>(&[200]),
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Revocation {
    /// Every flow but `email_change_undo` when absent.
    flows: Option<Vec<FlowName>>,
}

#[derive(Serialize, ToSchema)]
struct Revoked {
    revoked: usize,
}

async fn revoke_tokens(app: &App, call: &mut Call) -> Reply {
    let user_id = call.path_user_id()?;
    let flows = if call.has_body() { call.json::<Revocation>()?.flows } else { None };
    for name in flows.iter().flatten() {
        app.flows().named(name).map_err(|cause| Problem::invalid("flows", cause))?;
    }
    let idempotency = call.idempotency(&(&user_id, &flows))?;
    let answer =
        revoke::revoke_user(app, call.caller(idempotency.as_ref()), &user_id, flows.as_deref())
            .await?;
    ok(&Revoked { revoked: call.accept(answer) })
}

async fn revoke_email(app: &App, call: &mut Call) -> Reply {
    let receipt_id = call.path_receipt_id()?;
    let idempotency = call.idempotency(&receipt_id)?;
    let answer = revoke::revoke_receipt(app, call.caller(idempotency.as_ref()), receipt_id).await?;
    ok(&Revoked { revoked: call.accept(answer) })
}
