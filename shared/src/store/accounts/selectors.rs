//! How each use case finds its account, and what else it reads under the lock. `open_account`
//! refuses a key that it does not know, so a misspelt one cannot skip a lock.

use std::time::Duration;

use counterfoil_rules::accounts::MailHistory;
use counterfoil_rules::addresses::Address;
use counterfoil_rules::flows::{Flow, FlowName, Kind};
use counterfoil_rules::keys::Digest;
use counterfoil_rules::limits::Quota;
use counterfoil_rules::receipts::{Options, Receipt};
use counterfoil_rules::requests::{RecipientFacts, Target};
use counterfoil_rules::users::{Holder, UserId};
use serde::Serialize;
use uuid::Uuid;

use super::Opened;

pub(crate) trait Selector: Serialize {
    type Facts;

    fn facts(opened: &mut Opened) -> Self::Facts;

    /// The flow that the database has to know.
    fn flow(&self) -> Option<&Flow> {
        None
    }

    /// A counter that is hit once the request is known not to be a replay.
    fn quota(&self) -> Option<Quota> {
        None
    }
}

/// For work on no one account.
#[derive(Serialize)]
pub(crate) struct Unselected {}

impl Selector for Unselected {
    type Facts = ();

    fn facts(_: &mut Opened) {}
}

#[derive(Serialize)]
pub(crate) struct ForUser<'a> {
    pub user_id: &'a UserId,
}

impl Selector for ForUser<'_> {
    type Facts = ();

    fn facts(_: &mut Opened) {}
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub(crate) struct ForUpdate<'a> {
    user_id: &'a UserId,
    creatable_at: Option<String>,
    wanted_address: Option<String>,
}

impl<'a> ForUpdate<'a> {
    /// With an address, the id is locked even if no such user exists, and so is the mailbox.
    pub fn new(user_id: &'a UserId, address: Option<&Address>) -> Self {
        let address = address.map(Address::normalized);
        Self { user_id, creatable_at: address.clone(), wanted_address: address }
    }
}

impl Selector for ForUpdate<'_> {
    /// Who holds the address, unless it is the user's present one.
    type Facts = Option<Holder>;

    fn facts(opened: &mut Opened) -> Self::Facts {
        opened.holder.take()
    }
}

#[derive(Serialize)]
pub(crate) struct ForReceipt {
    pub receipt_id: Uuid,
}

impl Selector for ForReceipt {
    /// Whether the receipt exists.
    type Facts = bool;

    fn facts(opened: &mut Opened) -> bool {
        opened.receipt.is_some()
    }
}

/// Which `MailHistory` to read.
#[derive(Serialize)]
pub(crate) struct Asking<'a> {
    #[serde(skip)]
    whole_flow: &'a Flow,
    flow: &'a FlowName,
    brand: Option<&'a str>,
    window_seconds: f64,
    most: i64,
    /// Has the history read from receipts, where tokens do not tell it.
    #[serde(skip_serializing_if = "Option::is_none")]
    cooldown_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    budget: Option<Quota>,
}

impl<'a> Asking<'a> {
    pub fn of(flow: &'a Flow, options: &'a Options, budget: Option<Quota>) -> Self {
        let (most, window) =
            flow.policy.limit.map_or((0, Duration::ZERO), |limit| (limit.count, limit.window));
        let from_receipts = options.external || options.sign_up || flow.kind() != Kind::Account;
        Self {
            whole_flow: flow,
            flow: &flow.name,
            brand: options.brand.as_deref(),
            window_seconds: window.as_secs_f64(),
            most,
            cooldown_seconds: from_receipts.then_some(flow.policy.cooldown.as_secs_f64()),
            budget,
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub(crate) struct ForEmail<'a> {
    user_id: Option<&'a UserId>,
    address: Option<String>,
    creatable_at: Option<String>,
    wanted_address: Option<String>,
    addressee: Option<String>,
    /// Looks for no user behind the addressee.
    unheld: Option<bool>,
    asking: Asking<'a>,
}

impl<'a> ForEmail<'a> {
    pub fn new(asking: Asking<'a>, to: &'a Target) -> Self {
        let mut selector = Self {
            user_id: to.user_id(),
            address: None,
            creatable_at: None,
            wanted_address: None,
            addressee: None,
            unheld: None,
            asking,
        };
        match to {
            Target::User { user, new_email } => {
                let role = if user.id().is_some() {
                    &mut selector.creatable_at
                } else {
                    &mut selector.address
                };
                *role = user.address().map(Address::normalized);
                selector.wanted_address =
                    new_email.as_ref().or(user.address()).map(Address::normalized);
            }
            Target::SignUp(email) => selector.addressee = Some(email.normalized()),
            Target::Address(email) | Target::External { email, .. } => {
                (selector.addressee, selector.unheld) = (Some(email.normalized()), Some(true));
            }
        }
        selector
    }
}

impl Selector for ForEmail<'_> {
    /// For a replay, with the receipt of the first answer.
    type Facts = (RecipientFacts, Option<Receipt>);

    fn flow(&self) -> Option<&Flow> {
        Some(self.asking.whole_flow)
    }

    fn facts(opened: &mut Opened) -> Self::Facts {
        let facts = RecipientFacts {
            holder: opened.holder.take(),
            first_address_holder: opened.first_address_holder.take(),
            history: opened.history.take().unwrap_or_default(),
        };
        (facts, opened.receipt.take().map(|stored| stored.receipt))
    }
}

#[derive(Serialize)]
pub(crate) struct ForResend<'a> {
    address: String,
    asking: Asking<'a>,
    last_request: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<Quota>,
}

impl<'a> ForResend<'a> {
    pub fn new(asking: Asking<'a>, address: &Address, count: Option<Quota>) -> Self {
        Self { address: address.normalized(), asking, last_request: true, count }
    }
}

pub(crate) struct ResendFacts {
    pub history: MailHistory,
    pub last_options: Options,
}

impl Selector for ForResend<'_> {
    type Facts = ResendFacts;

    fn facts(opened: &mut Opened) -> ResendFacts {
        ResendFacts {
            history: opened.history.take().unwrap_or_default(),
            last_options: opened.receipt.take().map(|last| last.options).unwrap_or_default(),
        }
    }

    fn quota(&self) -> Option<Quota> {
        self.count
    }
}

#[derive(Serialize)]
pub(crate) struct ForCredential<'a> {
    #[serde(skip)]
    pub flow: &'a Flow,
    /// Has the holder of the token's address read too.
    pub moves: bool,
    #[serde(flatten)]
    pub by: TokenLookup<'a>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum TokenLookup<'a> {
    Link {
        token_hash: Digest,
    },
    Code {
        #[serde(flatten)]
        owner: CodeOwner<'a>,
        newest_code_of: &'a FlowName,
        scope: Option<&'a str>,
        count: Option<Quota>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CodeOwner<'a> {
    UserId(&'a UserId),
    /// The user who has it.
    Address(String),
    /// The address itself, and the user who has it.
    Addressee(String),
}

impl Selector for ForCredential<'_> {
    /// The receipt whose token was found, or that an earlier answer was about.
    type Facts = Option<Uuid>;

    fn flow(&self) -> Option<&Flow> {
        Some(self.flow)
    }

    fn facts(opened: &mut Opened) -> Self::Facts {
        opened.presented
    }

    fn quota(&self) -> Option<Quota> {
        match self.by {
            TokenLookup::Code { count, .. } => count,
            TokenLookup::Link { .. } => None,
        }
    }
}
