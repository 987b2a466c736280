//! The optional body in which a person says why they make a change.

use counterfoil_rules::masking::without_addresses_or_tokens;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::http::toolkit::{Call, Problem};

const LONGEST_REASON: usize = 500;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Justification {
    /// For the audit trail. Any address in it is masked.
    #[schema(max_length = 500)]
    reason: Option<String>,
}

impl Justification {
    pub fn read(call: &Call) -> Result<Option<String>, Problem> {
        checked(if call.has_body() { call.json::<Self>()?.reason } else { None })
    }
}

pub(super) fn checked(reason: Option<String>) -> Result<Option<String>, Problem> {
    if reason.as_ref().is_some_and(|it| it.chars().count() > LONGEST_REASON) {
        return Err(Problem::invalid(
            "reason",
            format!("must have at most {LONGEST_REASON} characters"),
        ));
    }
    Ok(reason.map(|it| without_addresses_or_tokens(&it)).filter(|it| !it.is_empty()))
}
