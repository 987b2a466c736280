//! An address is sent in a body, since a URL would carry it into access logs.

use counterfoil_rules::addresses::Address;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Call, Problem, address_in};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AddressRequest {
    #[schema(example = "someone@example.com")]
    email: String,
}

impl AddressRequest {
    pub fn read(call: &Call) -> Result<Address, Problem> {
        address_in("email", &call.json::<Self>()?.email)
    }
}
