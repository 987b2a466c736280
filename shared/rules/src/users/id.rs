use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, Schema, SchemaType, Type};

use crate::scalar::Scalar;

/// The application's own id. It is logged, so it cannot be an address; and it must survive a path
/// that API Gateway decodes and the Lambda runtime then parses again.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UserId(String);

impl UserId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for UserId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl FromStr for UserId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !(1..=255).contains(&text.chars().count()) {
            Err("must have 1 to 255 characters")
        } else if text
            .contains(|character: char| character.is_control() || "@/\\?#%".contains(character))
        {
            Err("must hold no control character and none of @ / \\ ? # %")
        } else if matches!(text, "." | ".." | "batch" | "lookup") {
            Err("must not be ., .., batch or lookup")
        } else {
            Ok(Self(text.to_owned()))
        }
    }
}

impl<'de> Deserialize<'de> for UserId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize(deserializer)
    }
}

impl utoipa::PartialSchema for UserId {
    fn schema() -> RefOr<Schema> {
        schema("The application's own id.")
    }
}

impl utoipa::ToSchema for UserId {}

pub(super) fn deserialize<'de, D, Id>(deserializer: D) -> Result<Id, D::Error>
where
    D: Deserializer<'de>,
    Id: FromStr<Err = &'static str>,
{
    match Scalar::deserialize(deserializer)? {
        Scalar::Text(text) => text.parse(),
        Scalar::Number(number) if !number.is_f64() => number.to_string().parse(),
        Scalar::Number(_) => Err("must be a string, or an integer of at most 64 bits"),
    }
    .map_err(de::Error::custom)
}

pub(super) fn schema(meaning: &str) -> RefOr<Schema> {
    ObjectBuilder::new()
        .schema_type(SchemaType::from_iter([Type::String, Type::Integer]))
        .min_length(Some(1))
        .max_length(Some(255))
        .description(Some(format!("{meaning} An integer is accepted, and returned as a string.")))
        .into()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_id_that_would_not_survive_a_path_or_a_log_is_refused() {
        let long = "x".repeat(256);
        let texts =
            "|a@b|a/b|a\\b|a?b|a#b|a%b|a\nb|a\u{85}b|.|..|batch|lookup".split('|').chain([&*long]);
        for id in texts.map(Value::from).chain([json!(1.5), json!(true), json!([1])]) {
            assert!(UserId::deserialize(&id).is_err(), "{id}");
        }
    }
}
