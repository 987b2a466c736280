//! A brand as the rules know it, and the values that a stored one is made of.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits::{Limit, Quota};
use crate::redirects::AllowedRedirects;

pub const NO_SUCH_BRAND: &str = "is neither declared in counterfoil.toml nor stored";
const LONGEST_NAME: usize = 63;

/// What a brand means for a request that names it.
#[derive(Clone, Default)]
pub struct BrandRules {
    /// The default brand has none.
    pub name: Option<String>,
    /// Whether it was made through the API, and so may hold what a customer typed.
    pub is_stored: bool,
    /// The installation's, and then its own.
    pub redirects: AllowedRedirects,
    pub send_budget: Option<Limit>,
}

impl BrandRules {
    pub fn budget(&self) -> Option<Quota> {
        let (name, limit) = self.name.as_ref().zip(self.send_budget)?;
        Some(Quota::named(&format!("send budget of {name}"), limit))
    }
}

/// Whether a stored brand could have this name. A subdomain or a UUID in lower case is one.
pub fn is_name(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    text.len() <= LONGEST_NAME
        && text.bytes().next().is_some_and(is_plain)
        && text.bytes().all(|byte| is_plain(byte) || b"-_".contains(&byte))
}

/// What is left out, or null, comes from the installation. An empty string means none, for any but
/// the first three.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct BrandValues {
    #[schema(max_length = 100)]
    pub product_name: Option<String>,
    /// Without it, the address is the installation's, and the name is `product_name`.
    pub mail_from: Option<String>,
    /// Where its links lead. No other brand may have that host.
    pub public_url: Option<String>,
    pub reply_to: Option<String>,
    pub app_url: Option<String>,
    pub support_url: Option<String>,
    #[schema(max_length = 1000)]
    pub footer: Option<String>,
    pub logo_url: Option<String>,
    pub dark_logo_url: Option<String>,
    #[schema(example = "#2454d6")]
    pub brand_color: Option<String>,
    /// Its own cap within `SEND_BUDGET`.
    #[schema(example = "500/24h")]
    pub send_budget: Option<String>,
    /// Beside `ALLOWED_REDIRECTS`, for this brand's emails alone.
    #[schema(max_items = 50)]
    pub allowed_redirects: Option<Vec<String>>,
    /// As `LANGUAGES`.
    #[schema(max_items = 50)]
    pub languages: Option<Vec<String>>,
}
