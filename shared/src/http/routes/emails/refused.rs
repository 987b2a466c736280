//! Finding out whom a refused request was about, whatever is wrong with it.

use counterfoil_rules::addresses::Address;
use counterfoil_rules::flows::Recipient;
use counterfoil_rules::receipts::DEFAULT_BRAND;
use counterfoil_rules::scalar::Scalar;
use counterfoil_rules::text::{cut, one_line};
use counterfoil_rules::traces::Named;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::http::toolkit::{Call, Problem, end_user};
use crate::use_cases::app::App;
use crate::use_cases::trace;

#[derive(Deserialize)]
struct Unchecked {
    flow: RawField,
    user_id: RawField,
    email: RawField,
    external_user_id: RawField,
    brand: RawField,
    client_ip: RawField,
    external: RawField,
    external_link: RawField,
    external_code: RawField,
    content: Option<IgnoredAny>,
}

type RawField = Option<Box<RawValue>>;

fn text(field: RawField) -> Option<String> {
    serde_json::from_str::<Scalar>(field?.get()).ok().map(String::from)
}

/// If the trace cannot be written, the caller is told to try again instead.
pub(super) async fn leave_trace(app: &App, call: &Call, problem: &Problem) -> Result<(), Problem> {
    let body = serde_json::from_slice::<Unchecked>(call.bytes());
    let (400 | 403 | 404 | 409 | 429, Ok(body)) = (problem.status(), body) else { return Ok(()) };
    let is_relayed = body.flow.is_none() && body.content.is_some();
    let flow = text(body.flow).and_then(|name| app.flows().find(&name));
    let is_external =
        is_relayed || body.external.or(body.external_link).or(body.external_code).is_some();
    let is_for_a_user = !is_external && flow.is_none_or(|flow| flow.sent_to != Recipient::Address);
    let email = text(body.email);
    let holder_of = email.as_ref().filter(|_| is_for_a_user).and_then(|it| it.parse().ok());
    let brand = call.identity.brand().map(str::to_owned).or(text(body.brand));
    let brand = brand.filter(|brand| brand != DEFAULT_BRAND);
    let named = Named {
        flow: flow.map(|flow| flow.name.clone()),
        user_id: text(body.user_id).and_then(|id| id.parse().ok()),
        email,
        external_user_id: text(body.external_user_id),
        brand: brand.map(|brand| cut(&one_line(&brand), 100).to_owned()),
        client: end_user(text(body.client_ip)).ok().flatten(),
    };
    let holder_of = holder_of.as_ref().map(Address::normalized);
    let Problem { code, detail, .. } = problem;
    Ok(trace::refused_email(app, call.caller(None), named, holder_of.as_deref(), *code, detail)
        .await?)
}
