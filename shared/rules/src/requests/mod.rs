//! An application's request for an email: from its body, to a value that cannot be wrong, to its receipt.

mod body;
mod deciding;
mod fields;
mod finished;
mod plain;
mod repeating;

use std::ops::Not;

use serde::{Serialize, Serializer};

pub use body::{Allowed, AuthEmailRequest};
pub use deciding::{RecipientFacts, Unmet};
pub use fields::{LONGEST_TTL_SECONDS, scope};
pub use plain::PlainEmail;

use crate::addresses::Address;
use crate::content::Packed;
use crate::flows::{Flow, FlowName};
use crate::keys::Digest;
use crate::limits::Quota;
use crate::receipts::Options;
use crate::tokens::External;
use crate::users::UserId;

pub struct EmailRequest<'a> {
    pub flow: &'a Flow,
    pub to: Target,
    pub options: Options,
    pub binding: Option<Digest>,
    pub brand_budget: Option<Quota>,
    pub content: Option<Packed>,
    /// Of a relayed request before it was recognised, so that a retry is one even if the rules change.
    as_given: Option<Digest>,
}

pub enum Target {
    User {
        user: UserKey,
        new_email: Option<Address>,
    },
    /// The user who has the address, and else the address itself.
    SignUp(Address),
    /// Whoever may have it.
    Address(Address),
    /// Another system's user, and what that system says of the address. A notice has no credential.
    External {
        email: Address,
        credential: Option<External>,
        verified: bool,
    },
}

pub enum UserKey {
    Id(UserId),
    Address(Address),
    /// A user who is created if need be.
    Both(UserId, Address),
}

impl UserKey {
    pub fn id(&self) -> Option<&UserId> {
        match self {
            Self::Id(id) | Self::Both(id, _) => Some(id),
            Self::Address(_) => None,
        }
    }

    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Address(address) | Self::Both(_, address) => Some(address),
            Self::Id(_) => None,
        }
    }
}

impl Target {
    pub fn user_id(&self) -> Option<&UserId> {
        if let Self::User { user, .. } = self { user.id() } else { None }
    }

    /// Whether the work depends on who has an address, which its duration must not show.
    pub fn finds_a_user_by_address(&self) -> bool {
        matches!(self, Self::User { user: UserKey::Address(_), .. } | Self::SignUp(_))
    }

    fn email(&self) -> Option<&Address> {
        match self {
            Self::User { user, .. } => user.address(),
            Self::SignUp(email) | Self::Address(email) | Self::External { email, .. } => {
                Some(email)
            }
        }
    }

    fn new_email(&self) -> Option<&Address> {
        if let Self::User { new_email, .. } = self { new_email.as_ref() } else { None }
    }

    fn credential(&self) -> Option<&External> {
        if let Self::External { credential, .. } = self { credential.as_ref() } else { None }
    }

    fn is_vouched_for(&self) -> bool {
        matches!(self, Self::External { verified: true, .. })
    }
}

/// What an idempotency key stands for. Its hash is stored, so the form must not change.
impl Serialize for EmailRequest<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<'a> {
            flow: &'a FlowName,
            user_id: Option<&'a UserId>,
            email: Option<&'a Address>,
            new_email: Option<&'a Address>,
            options: &'a Options,
            binding: Option<Digest>,
            #[serde(skip_serializing_if = "Option::is_none")]
            external: Option<&'a External>,
            #[serde(skip_serializing_if = "Not::not")]
            verified: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            content: Option<Digest>,
        }
        let Self { flow, to, options, binding, content, as_given, .. } = self;
        if let Some(digest) = as_given {
            return digest.serialize(serializer);
        }
        let flat = Flat {
            flow: &flow.name,
            user_id: to.user_id(),
            email: to.email(),
            new_email: to.new_email(),
            options,
            binding: *binding,
            external: to.credential(),
            verified: to.is_vouched_for(),
            content: content.as_ref().map(|content| content.digest),
        };
        flat.serialize(serializer)
    }
}
