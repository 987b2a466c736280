//! What `doctor` finds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

named_enum! {
    pub enum CheckStatus {
        Ok = "ok",
        Warning = "warning",
        Failed = "failed",
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub name: String,
    pub status: CheckStatus,
    pub detail: String,
    /// Null when all is well.
    pub remedy: Option<String>,
}

impl Check {
    pub fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.into(), status: CheckStatus::Ok, detail: detail.into(), remedy: None }
    }

    pub fn failed(name: &str, detail: impl Into<String>, remedy: &str) -> Self {
        Self {
            name: name.into(),
            status: CheckStatus::Failed,
            detail: detail.into(),
            remedy: Some(remedy.into()),
        }
    }

    pub fn warning(name: &str, detail: impl Into<String>, remedy: &str) -> Self {
        Self { status: CheckStatus::Warning, ..Self::failed(name, detail, remedy) }
    }
}
