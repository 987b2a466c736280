//! What an email has to say, in any language and brand.

use std::collections::BTreeMap;
use std::time::Duration;

use counterfoil_rules::flows::FlowName;
use jiff::Timestamp;

use super::untrusted::escape;

#[derive(Clone, Copy)]
pub(crate) struct EmailFacts<'a> {
    pub flow: &'a FlowName,
    pub locale: Option<&'a str>,
    pub time_zone: Option<&'a str>,
    pub email: &'a str,
    pub new_email: Option<&'a str>,
    /// In a notice, the request's `link_url` as it is.
    pub link: Option<&'a str>,
    pub code: Option<&'a str>,
    pub requested_at: Timestamp,
    pub lifetime: Duration,
    pub code_lifetime: Duration,
    pub variables: &'a BTreeMap<String, String>,
}

impl EmailFacts<'_> {
    /// An email with both needs only one of them to be of use.
    pub(super) fn is_shown_in(&self, rendered: &str) -> bool {
        // As the `escape` filter writes them.
        let rendered = rendered.replace("&#x2f;", "/").replace("&#x27;", "&#39;");
        let mut credentials = self.link.into_iter().chain(self.code);
        credentials.any(|it| rendered.contains(it) || rendered.contains(&escape(it)))
    }
}
