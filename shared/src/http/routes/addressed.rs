//! The body of the routes about emails that have no user.

use counterfoil_rules::text::is_visible;
use counterfoil_rules::users::ExternalUserId;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::http::toolkit::{Call, Problem, address_in};
use crate::store::addressed::{Addressed, Person};

/// Either `email` or `external_user_id`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AddressedRequest {
    #[schema(example = "someone@example.com")]
    email: Option<String>,
    /// Covers every address that the person has had.
    external_user_id: Option<ExternalUserId>,
    /// Only this brand's emails, where `default` is the installation's own.
    brand: Option<String>,
}

impl AddressedRequest {
    pub fn read(call: &Call) -> Result<Addressed, Problem> {
        let Self { email, external_user_id, brand } = call.json()?;
        let to = match (email, external_user_id) {
            (Some(email), None) => Person::Address(address_in("email", &email)?),
            (None, Some(id)) => Person::ExternalUser(id),
            _ => {
                return Err(Problem::invalid(
                    "email",
                    "or `external_user_id` is required, not both",
                ));
            }
        };
        // It need not be declared, since a brand's receipts outlive it.
        if brand.as_ref().is_some_and(|brand| brand.is_empty() || !is_visible(brand)) {
            return Err(Problem::invalid("brand", "must be a brand's name, or default"));
        }
        Ok(Addressed { to, brand: call.brand(brand)?, with_users: false })
    }
}
