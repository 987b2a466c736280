//! An email that the application has written itself: a finished one.

mod body;
mod given;
pub mod headers;
mod html;
mod links;
mod recognition;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use body::Body;
pub use given::{Attachment, GivenContent};
pub(crate) use given::{Need, Needs};
pub use recognition::{LinkPattern, Recognition};

use crate::addresses::Byline;
use crate::keys::Digest;

/// The most that a request with `content` may have.
pub const LARGEST_REQUEST: usize = 4 * 1024 * 1024;
/// Up to this size, an email or a request is too small to be worth rationing.
pub const SMALL: usize = 128 * 1024;

/// Stored as JSON while the email waits, so a later release has to read this form.
#[derive(Serialize, Deserialize)]
pub struct Content {
    pub subject: String,
    pub text: Body,
    pub html: Option<Body>,
    pub headers: BTreeMap<String, String>,
    pub attachments: Vec<Attachment>,
    /// Kept with the rest, since a `Reply-To` can hold a token.
    pub byline: Byline,
}

/// Content that is ready to be encrypted, with all that the rules may know of it.
pub struct Packed {
    pub json: String,
    /// The same for the same content, whichever stand-ins it came with.
    pub digest: Digest,
    pub can_unsubscribe: bool,
    pub has_message_id: bool,
}

impl Content {
    pub fn pack(self) -> Packed {
        let json = serde_json::to_string(&self).expect("it holds only strings");
        let has = |name| self.headers.keys().any(|given| given.eq_ignore_ascii_case(name));
        let (can_unsubscribe, has_message_id) = (has("List-Unsubscribe"), has("Message-ID"));
        Packed { digest: Digest::of(&json), json, can_unsubscribe, has_message_id }
    }
}
