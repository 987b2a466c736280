//! Asking again for the email of an earlier receipt.

use super::{Allowed, EmailRequest, Target, UserKey};
use crate::accounts::Parties;
use crate::brands::BrandRules;
use crate::flows::{Flow, Recipient};
use crate::receipts::snapshot::Snapshot;
use crate::receipts::{Options, StoredReceipt};
use crate::redirects::AllowedRedirects;
use crate::tokens::{Ending, External};

type Cause = &'static str;

impl<'a> EmailRequest<'a> {
    /// As near to the earlier request as its receipt can tell, to see how it would be decided now.
    pub fn like(earlier: &StoredReceipt, flow: &'a Flow, brand: &BrandRules) -> Self {
        let (receipt, email) = (&earlier.receipt, earlier.receipt.email.clone());
        let to = match &receipt.user_id {
            Some(user_id) => Target::User {
                user: UserKey::Id(user_id.clone()),
                new_email: (flow.sent_to == Recipient::NewAddress).then_some(email),
            },
            None if earlier.options.external => Target::External {
                email,
                credential: (!flow.is_notice()).then_some(External { link: None, code: None }),
                verified: receipt.policy_snapshot.was_verified(),
            },
            None if earlier.options.sign_up => Target::SignUp(email),
            None => Target::Address(email),
        };
        let options =
            Options { sealed: None, brand_is_stored: brand.is_stored, ..earlier.options.clone() };
        Self {
            flow,
            to,
            options,
            binding: None,
            brand_budget: brand.budget(),
            content: None,
            as_given: None,
        }
    }

    /// The very same request, if it can be made again and that is safe.
    pub fn repeating(earlier: &StoredReceipt, allowed: &Allowed<'a, '_>) -> Result<Self, Cause> {
        let (receipt, options) = (&earlier.receipt, &earlier.options);
        let Some(Snapshot::Request { facts, .. }) = receipt.policy_snapshot.read() else {
            return Err("is of a revocation or an undo email, which nobody asked for");
        };
        let flow = allowed.flows.find(receipt.flow.as_str());
        let flow = flow.ok_or("is of a flow that is no longer declared")?;
        let brand = allowed.brand.ok_or("is of a brand that no longer exists")?;
        first_of([
            (options.finished, "is of a finished email, whose content is not kept"),
            (
                options.external,
                "is of an external email, which only its auth library can send again",
            ),
            (facts.bound, "is of a bound email, which works only in the browser that asked"),
            (flow.needs_scope, "is of a step-up code, which only its user may ask for"),
            (
                !leads_where_allowed(options, &brand.redirects),
                "has a URL that is no longer allowed",
            ),
        ])?;
        Ok(Self::like(earlier, flow, brand))
    }

    /// Whether anything since `earlier` has taken back what it asked for. `parties` are its own.
    pub fn check_repeat(&self, earlier: &StoredReceipt, parties: &Parties) -> Result<(), Cause> {
        let receipt = &earlier.receipt;
        let user = parties.account.as_ref().map(|account| &account.user);
        let has_moved = self.flow.sent_to == Recipient::User
            && user.is_some_and(|user| !user.email.is(&receipt.email));
        let ending = parties.token(receipt.receipt_id).and_then(|token| token.ending.as_ref());
        let ended_as = |wanted| ending.is_some_and(|ending| *ending == wanted);
        // A revocation passes over what has expired, and over what was never sent.
        let is_void = !self.flow.is_notice()
            && user.is_some_and(|user| user.grants_valid_from > Some(receipt.created_at));
        first_of([
            (has_moved, "is of an email to an address that the user has left"),
            (ended_as(Ending::Used), "is of an email that was used"),
            (ended_as(Ending::Superseded), Self::REPLACED),
            (ending.is_some() || is_void, "is of an email that was revoked"),
        ])
    }

    pub const REPLACED: Cause = "is of an email that a newer one has replaced";
}

fn first_of<const N: usize>(causes: [(bool, Cause); N]) -> Result<(), Cause> {
    causes.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, cause)| Err(cause))
}

fn leads_where_allowed(options: &Options, allowed: &AllowedRedirects) -> bool {
    let mut links = options.link_url.iter().chain(&options.undo_link_url);
    links.all(|url| allowed.check_link(url).is_ok())
        && options.redirect_url.iter().all(|url| allowed.check_redirect(url).is_ok())
}
