//! Who is calling, and how much of the record they may see.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::receipts::{DEFAULT_BRAND, Receipt};

named_enum! {
    pub enum KeyRole {
        Application = "application",
        Support = "support",
        Feedback = "feedback",
        Metrics = "metrics",
        Admin = "admin",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ApiKey {
    /// Null for a key from a setting.
    #[schema(required = true)]
    pub id: Option<Uuid>,
    pub name: String,
    pub role: KeyRole,
    /// If set, the key sees nothing of any other brand.
    #[schema(required = true)]
    pub brand: Option<String>,
}

impl ApiKey {
    /// Whether a person is taken to be behind it, whose reading is audited.
    pub fn is_staff(&self) -> bool {
        matches!(self.role, KeyRole::Support | KeyRole::Admin)
    }

    pub fn confinement(&self) -> Option<Confinement> {
        let with_users = self.role == KeyRole::Support;
        self.brand.clone().map(|brand| Confinement { brand, with_users })
    }
}

/// What a key with a brand is limited to.
#[derive(Clone)]
pub struct Confinement {
    pub brand: String,
    /// Whether it also reads the brand's emails to users, whose accounts span brands.
    pub with_users: bool,
}

impl Confinement {
    pub fn is_brand(&self, brand: Option<&str>) -> bool {
        brand.unwrap_or(DEFAULT_BRAND) == self.brand
    }

    pub fn sees(&self, receipt: &Receipt) -> bool {
        self.is_brand(receipt.brand.as_deref()) && (self.with_users || receipt.user_id.is_none())
    }

    /// Takes out what was counted across brands, or may point into another.
    pub fn redact(&self, receipt: &mut Receipt) {
        receipt.attempt_number = 0;
        receipt.policy_snapshot.forget_counts();
        if receipt.user_id.is_some() {
            receipt.supersedes_receipt_id = None;
        }
    }
}
