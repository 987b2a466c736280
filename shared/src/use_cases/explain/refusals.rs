//! Requests that got an error and no receipt, in sentences.

use counterfoil_rules::flows::Flows;

use super::wording::{counted, time, with_article};
use crate::store::refusals::{Refusals, RefusedRequest};
use crate::use_cases::error::ErrorCode;

/// How many there were, and the newest.
pub(super) fn summarize(flows: &Flows, refused: &Refusals) -> Vec<String> {
    let Some(newest) = refused.listed.first() else { return Vec::new() };
    let verb = if refused.total == 1 { "was refused, and has" } else { "were refused, and have" };
    vec![format!("{} {verb} no receipt.", counted(refused.total, "request")), tell(flows, newest)]
}

fn tell(flows: &Flows, refused: &RefusedRequest) -> String {
    let RefusedRequest { created_at, flow, code, detail, .. } = refused;
    let email = with_article(&flow.as_ref().map_or("email".into(), |flow| flows.noun(flow)));
    let what = if code == ErrorCode::InvalidToken.name() { "the code of" } else { "a request for" };
    format!("At {}, {what} {email} was refused with {code}: {detail}.", time(*created_at))
}
