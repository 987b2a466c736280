//! How an email was asked to look and where it leads. Only an export shows it, and it is never archived.

use std::collections::BTreeMap;
use std::ops::Not;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::addresses::{Address, Byline};
use crate::flows::{Flow, Kind, Method};
use crate::users::ExternalUserId;

/// What is not used is left out. It takes no space, and adds nothing to a request's fingerprint.
#[serde_with::skip_serializing_none]
#[serde_with::apply(bool => #[serde(skip_serializing_if = "Not::not")])]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub method: Method,
    pub link_url: Option<String>,
    pub undo_link_url: Option<String>,
    pub redirect_url: Option<String>,
    pub locale: Option<String>,
    pub time_zone: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// In an undo email, the address that the account was moved to.
    pub new_email: Option<Address>,
    pub scope: Option<String>,
    pub brand: Option<String>,
    /// Decides the form of the link's token, so it outlasts any change to the brand.
    pub brand_is_stored: bool,
    /// A JSON object as text, since PostgreSQL's own JSON refuses some strings and rewrites numbers.
    pub data: Option<String>,
    pub ttl_seconds: Option<u64>,
    pub sign_up: bool,
    pub hand_over: bool,
    /// Whether the email is sent for another system, which has its own users and tokens.
    pub external: bool,
    pub external_user_id: Option<ExternalUserId>,
    pub sealed: Option<Sealed>,
    pub send_after: Option<Timestamp>,
    /// Whether it replaced an unsent email, which is counted towards `LIMIT` in its stead.
    pub took_a_place: bool,
    /// Whether the address was suppressed for a bounce when the email was asked for.
    pub after_a_bounce: bool,
    /// Whether it is someone's way back in after trouble, which a provider's own list must not stop.
    pub passes_blocks: bool,
    /// For the email with which `doctor` tries out one transport.
    pub only_through: Option<String>,
    /// That of a finished email is in its content instead.
    #[serde(skip_serializing_if = "Byline::is_empty")]
    pub byline: Byline,
    /// Whether the request brought its own content.
    pub finished: bool,
    /// Whether it left the flow to the rules. Such an email has no bearing on any other.
    pub relayed: bool,
}

impl Options {
    /// What a public resend takes over from the last request. Anybody can ask for one, so it gets
    /// nothing that grants or carries more than a plain verification does.
    pub fn for_resend(self) -> Self {
        let Self {
            method,
            link_url,
            redirect_url,
            locale,
            time_zone,
            variables,
            brand,
            brand_is_stored,
            byline,
            ..
        } = self;
        Self {
            method,
            link_url,
            redirect_url,
            locale,
            time_zone,
            variables,
            brand,
            brand_is_stored,
            byline,
            ..Self::default()
        }
    }

    /// Whether two emails in a flow are about the same thing.
    pub fn has_the_topic_of(&self, other: &Self) -> bool {
        !self.relayed
            && !other.relayed
            && (&self.scope, self.external, &self.external_user_id)
                == (&other.scope, other.external, &other.external_user_id)
    }

    /// The flows that change an account say the same whatever their variables are.
    pub fn repeats(&self, other: &Self, flow: &Flow) -> bool {
        self.has_the_topic_of(other)
            && (&self.brand, &self.data, self.hand_over, self.finished)
                == (&other.brand, &other.data, other.hand_over, other.finished)
            && (flow.kind() == Kind::Account || self.variables == other.variables)
    }

    pub fn ttl(&self, flow: &Flow) -> Duration {
        self.ttl_seconds.map_or(flow.policy.ttl, Duration::from_secs)
    }

    /// An email with only a code of ours ends with that code.
    pub fn lifetime(&self, ttl: Duration, code_ttl: Duration) -> Duration {
        if self.method == Method::Code && !self.external { ttl.min(code_ttl) } else { ttl }
    }

    pub fn parsed_data(&self) -> Option<serde_json::Value> {
        serde_json::from_str(self.data.as_ref()?).ok()
    }
}

/// Another system's link and code, which only the email's own link token opens. That token is not
/// stored, and can be derived only until delivery ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sealed(pub(crate) String);
