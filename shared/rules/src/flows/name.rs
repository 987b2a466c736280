use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, Schema, Type};

use super::Flows;

/// What is stored, and what callers say. A row may name a flow that this process does not know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FlowName(Cow<'static, str>);

impl FlowName {
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// As in `MAGIC_LINK_TTL`.
    pub fn setting(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.0.to_ascii_uppercase())
    }
}

impl fmt::Display for FlowName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl utoipa::PartialSchema for FlowName {
    fn schema() -> RefOr<Schema> {
        let flows = Flows::built_in();
        let names: Vec<_> = flows.iter().map(|flow| flow.name.as_str()).collect();
        let description =
            format!("A flow that `counterfoil.toml` declares, or one of {}.", names.join(", "));
        ObjectBuilder::new()
            .schema_type(Type::String)
            .description(Some(description))
            .examples(names)
            .into()
    }
}

impl utoipa::ToSchema for FlowName {
    fn name() -> Cow<'static, str> {
        "Flow".into()
    }
}
