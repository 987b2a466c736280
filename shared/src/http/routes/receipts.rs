//! Reading receipts, and what support does with one.

use axum::http::StatusCode;
use counterfoil_rules::addresses::Address;
use counterfoil_rules::audit::AuditAction;
use counterfoil_rules::receipts::Receipt;
use counterfoil_rules::text::pasted;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::reason::Justification;
use crate::http::toolkit::{Access, Call, Problem, Reply, Route, json, ok};
use crate::mail::templates::RenderedEmail;
use crate::store::receipts::{self, ReceiptStatus};
use crate::use_cases::app::App;
use crate::use_cases::error::ErrorCode;
use crate::use_cases::explain::preview;
use crate::use_cases::repeat::repeat;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/receipts/{receipt_id}", Access::Support, get_receipt)
            .described("getReceipt", "Read a receipt, with what became of its token and its email")
            .keeps_to_a_brand()
            .audited_as(AuditAction::ReadReceipt)
            .answers::<ReceiptStatus>(&[200]),
        Route::get("/v1/receipts/{receipt_id}/preview", Access::Support, preview_email)
            .described("previewEmail", "Render a receipt's email, with a dummy link and code")
            .keeps_to_a_brand()
            .audited_as(AuditAction::Preview)
            .answers::<RenderedEmail>(&[200]),
        Route::post("/v1/receipts/{receipt_id}/resend", Access::Support, resend_email)
            .described("resendEmail", "Ask for a receipt's email again, under the same rules")
            .keeps_to_a_brand()
            .may_take::<Justification>()
            .idempotent()
            .answers::<Receipt>(&[201]),
        Route::post("/v1/domains/lookup", Access::Support, look_up_domain)
            .described(
                "lookUpDomain",
                "List a domain's newest emails that are deferred, failed or bounced",
            )
            .keeps_to_a_brand()
            .audited_as(AuditAction::LookUpDomain)
            .with_query(&["limit"])
            .takes::<DomainLookup>()
            .answers::<ReceiptList>(&[200]),
    ]
}

/// As much of it as the caller may see.
pub(super) fn redact(call: &Call, receipt: &mut Receipt) {
    call.identity.confinement().inspect(|within| within.redact(receipt));
}

async fn get_receipt(app: &App, call: &mut Call) -> Reply {
    let found = receipts::by_id(&app.db, call.path_receipt_id()?).await?;
    let found = found.filter(|it| call.caller(None).sees(&it.receipt));
    let mut status = found.ok_or_else(|| Problem::not_found("receipt"))?;
    call.log.user_id = status.receipt.user_id.clone();
    redact(call, &mut status.receipt);
    ok(&status)
}

async fn preview_email(app: &App, call: &mut Call) -> Reply {
    let found = receipts::stored(&app.db, call.path_receipt_id()?).await?;
    let found = found.filter(|it| call.caller(None).sees(&it.receipt));
    let stored = found.ok_or_else(|| Problem::not_found("receipt"))?;
    call.log.user_id = stored.receipt.user_id.clone();
    let theme = app.brand(stored.options.brand.as_deref()).await?;
    let rendered = preview::render(app, &stored, theme.as_deref());
    ok(&rendered.map_err(|cause| Problem::new(ErrorCode::NotFound, cause))?)
}

async fn resend_email(app: &App, call: &mut Call) -> Reply {
    let receipt_id = call.path_receipt_id()?;
    let idempotency = call.idempotency(&receipt_id)?;
    let mut caller = call.caller(idempotency.as_ref());
    caller.reason = Justification::read(call)?;
    let answer = repeat(app, caller, receipt_id).await?;
    let mut receipt = call.accept(answer);
    call.log.user_id = receipt.user_id.clone();
    call.log.about(receipt.receipt_id, &receipt.decision);
    redact(call, &mut receipt);
    Ok(json(StatusCode::CREATED, &receipt))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DomainLookup {
    /// Or any address at it.
    #[schema(example = "example.com")]
    domain: String,
}

#[derive(Serialize, ToSchema)]
struct ReceiptList {
    receipts: Vec<ReceiptStatus>,
}

async fn look_up_domain(app: &App, call: &mut Call) -> Reply {
    let DomainLookup { domain } = call.json()?;
    let domain = pasted(domain.rsplit('@').next().unwrap_or_default()).trim_end_matches(['.', '>']);
    let at_it: Address = (format!("a@{domain}").parse())
        .map_err(|_| Problem::invalid("domain", "must be a domain, such as example.com"))?;
    let (within, limit) = (call.identity.confinement(), call.query().limit()?);
    let mut receipts =
        receipts::in_trouble(&app.db, &at_it.domain(), within.as_ref(), limit).await?;
    receipts.iter_mut().for_each(|status| redact(call, &mut status.receipt));
    ok(&ReceiptList { receipts })
}
