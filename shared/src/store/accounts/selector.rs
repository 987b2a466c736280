//! How each use case finds its account, and what else it reads under the lock. `open_account`
//! refuses a key that it does not know, so a misspelt one cannot skip a lock.

use std::time::Duration;

use counterfoil_rules::addresses::Address;
use counterfoil_rules::content::SMALL;
use counterfoil_rules::flows::{Effect, Flow, FlowName, Kind, Recipient};
use counterfoil_rules::keys::Digest;
use counterfoil_rules::limits::Quota;
use counterfoil_rules::policy::Policy;
use counterfoil_rules::receipts::Options;
use counterfoil_rules::requests::{EmailRequest, Target, UserKey};
use counterfoil_rules::users::UserId;
use serde::Serialize;
use uuid::Uuid;

/// The default is for work on no one account.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
pub(crate) struct Selector<'a> {
    #[serde(skip)]
    pub(super) flow: Option<&'a Flow>,
    user_id: Option<&'a UserId>,
    /// Finds the user who has it.
    address: Option<String>,
    /// Finds the address's own rows, and the user who has it unless that is `unheld`.
    addressee: Option<String>,
    unheld: Option<bool>,
    /// The address of a user who may be new. Their id is locked even if there is no such user.
    creatable_at: Option<String>,
    /// Its mailbox is locked, and its holder is read.
    wanted_address: Option<String>,
    receipt_id: Option<Uuid>,
    token_hash: Option<Digest>,
    newest_code_of: Option<&'a FlowName>,
    scope: Option<&'a str>,
    /// Narrows `newest_code_of`.
    pub brand: Option<&'a str>,
    /// Has the holder of the presented token's address read.
    moves: Option<bool>,
    asking: Option<Asking<'a>>,
    last_request: Option<bool>,
    /// A counter that is hit once the request is known not to be a replay.
    pub count: Option<Quota>,
    /// Whether it writes so much that it would slow down those who shared its transaction.
    #[serde(skip)]
    pub is_bulky: bool,
}

/// Which `MailHistory` to read.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Asking<'a> {
    flow: &'a FlowName,
    brand: Option<&'a str>,
    window_seconds: f64,
    most: i64,
    /// Has the history read from receipts, where tokens do not tell it.
    cooldown_seconds: Option<f64>,
    finished: Option<bool>,
    relayed: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    budgets: Vec<Quota>,
}

impl<'a> Selector<'a> {
    pub fn user(user_id: &'a UserId) -> Self {
        Self { user_id: Some(user_id), ..Self::default() }
    }

    pub fn update(user_id: &'a UserId, address: Option<&Address>) -> Self {
        let address = address.map(Address::normalized);
        Self { creatable_at: address.clone(), wanted_address: address, ..Self::user(user_id) }
    }

    pub fn receipt(receipt_id: Uuid) -> Self {
        Self { receipt_id: Some(receipt_id), ..Self::default() }
    }

    /// Also reads a receipt, with its token in whatever state. Its owner is the one who is locked.
    pub fn with_receipt(self, receipt_id: Uuid) -> Self {
        Self { receipt_id: Some(receipt_id), ..self }
    }

    pub fn email(request: &'a EmailRequest, policy: &Policy) -> Self {
        let budgets = policy.budgets(request.brand_budget);
        let is_bulky = request.content.as_ref().is_some_and(|it| it.json.len() > SMALL);
        let base = Self { is_bulky, ..Self::asking(request.flow, Some(&request.options), budgets) };
        match &request.to {
            Target::User { user, new_email } => {
                let email = user.address().map(Address::normalized);
                let wanted_address = new_email.as_ref().map(Address::normalized).or(email.clone());
                match user {
                    UserKey::Address(_) => Self { address: email, wanted_address, ..base },
                    _ => Self { user_id: user.id(), creatable_at: email, wanted_address, ..base },
                }
            }
            Target::SignUp(email) => Self { addressee: Some(email.normalized()), ..base },
            Target::Address(email) | Target::External { email, .. } => {
                Self { addressee: Some(email.normalized()), unheld: Some(true), ..base }
            }
        }
    }

    pub fn resend(
        flow: &'a Flow,
        address: &Address,
        budgets: Vec<Quota>,
        count: Option<Quota>,
    ) -> Self {
        let address = Some(address.normalized());
        Self { address, last_request: Some(true), count, ..Self::asking(flow, None, budgets) }
    }

    pub fn link(flow: &'a Flow, token_hash: Digest) -> Self {
        Self { token_hash: Some(token_hash), ..Self::presenting(flow) }
    }

    pub fn code_of_user(flow: &'a Flow, scope: Option<&'a str>, user_id: &'a UserId) -> Self {
        Self { user_id: Some(user_id), ..Self::code(flow, scope) }
    }

    pub fn code_of_address(
        flow: &'a Flow,
        scope: Option<&'a str>,
        address: &Address,
        count: Option<Quota>,
    ) -> Self {
        let (address, base) =
            (Some(address.normalized()), Self { count, ..Self::code(flow, scope) });
        let may_have_no_user = flow.sent_to == Recipient::Address || flow.effect == Effect::SignIn;
        if may_have_no_user {
            Self { addressee: address, ..base }
        } else {
            Self { address, ..base }
        }
    }

    fn code(flow: &'a Flow, scope: Option<&'a str>) -> Self {
        Self { newest_code_of: Some(&flow.name), scope, ..Self::presenting(flow) }
    }

    pub fn presenting(flow: &'a Flow) -> Self {
        Self {
            flow: Some(flow),
            moves: Some(flow.sent_to == Recipient::NewAddress),
            ..Self::default()
        }
    }

    fn asking(flow: &'a Flow, options: Option<&'a Options>, budgets: Vec<Quota>) -> Self {
        let (most, window) =
            flow.policy.limit.map_or((0, Duration::ZERO), |limit| (limit.count, limit.window));
        let from_receipts =
            flow.kind() != Kind::Account || options.is_some_and(|it| it.external || it.sign_up);
        let asking = Asking {
            flow: &flow.name,
            brand: options.and_then(|options| options.brand.as_deref()),
            window_seconds: window.as_secs_f64(),
            most,
            cooldown_seconds: from_receipts.then_some(flow.policy.cooldown.as_secs_f64()),
            finished: options.and_then(|it| it.finished.then_some(true)),
            relayed: options.and_then(|it| it.relayed.then_some(true)),
            budgets,
        };
        Self { flow: Some(flow), asking: Some(asking), ..Self::default() }
    }
}
