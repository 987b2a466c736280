use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::Schema;

use super::id;
use crate::text::is_visible;

/// An auth library's own id for a person. It may be an address, so it is never logged.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ExternalUserId(String);

impl ExternalUserId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ExternalUserId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_sound = (1..=255).contains(&text.chars().count()) && is_visible(text);
        is_sound.then(|| Self(text.to_owned())).ok_or("must have 1 to 255 visible characters")
    }
}

impl<'de> Deserialize<'de> for ExternalUserId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        id::deserialize(deserializer)
    }
}

impl utoipa::PartialSchema for ExternalUserId {
    fn schema() -> RefOr<Schema> {
        id::schema("An auth library's own id for a person.")
    }
}

impl utoipa::ToSchema for ExternalUserId {}
