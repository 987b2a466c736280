//! Finding whose email it is, among the rows that have been locked.

use super::{EmailRequest, Target, UserKey};
use crate::accounts::decision::{Ask, Circumstances, decide};
use crate::accounts::{Account, MailHistory, Parties};
use crate::addresses::Address;
use crate::context::Context;
use crate::receipts::Receipt;
use crate::users::Holder;

pub struct RecipientFacts {
    /// Who holds the address to write to, unless it is the user's present one.
    pub holder: Option<Holder>,
    /// Who holds the address of a user who does not exist yet.
    pub first_address_holder: Option<Holder>,
    pub history: MailHistory,
}

/// Why a request that is well formed gets no receipt.
#[derive(Debug)]
pub enum Unmet {
    NoSuchUser,
    EmailTaken(Holder),
    EmailMismatch,
    SameAddress,
}

impl EmailRequest<'_> {
    pub fn decide<'a>(
        &self,
        parties: &mut Parties<'a>,
        context: Context<'a>,
        facts: RecipientFacts,
        language: Option<String>,
    ) -> Result<Receipt, Unmet> {
        let ask = |address: &Address| Ask {
            flow: self.flow,
            address: address.clone(),
            options: self.options.clone(),
            binding: self.binding,
            brand_budget: self.brand_budget,
            external: self.to.credential().cloned(),
            content: self.content.as_ref(),
            language,
            is_resend: false,
            history: &facts.history,
        };
        if let (None, Some(addressee), Some(email)) =
            (&parties.account, &mut parties.addressee, self.to.email())
        {
            let who = Circumstances {
                user_state: None,
                verified: self.to.is_vouched_for(),
                taken_by_another: false,
            };
            return Ok(decide(&mut addressee.subject, who, ask(email)));
        }
        let account = match (&mut parties.account, &self.to, facts.first_address_holder) {
            (Some(account), ..) => account,
            (None, _, Some(holder)) => return Err(Unmet::EmailTaken(holder)),
            (none, Target::User { user: UserKey::Both(user_id, email), .. }, None) => {
                none.insert(Account::create(context, user_id.clone(), email.clone()))
            }
            (None, ..) => return Err(Unmet::NoSuchUser),
        };
        let present = &account.user.email;
        if self.to.email().is_some_and(|email| !email.is(present)) {
            return Err(Unmet::EmailMismatch);
        } else if self.to.new_email().is_some_and(|email| email.is(present)) {
            return Err(Unmet::SameAddress);
        }
        let ask = ask(self.to.new_email().unwrap_or(present));
        let who = account.circumstances(&ask.address, facts.holder.as_ref());
        Ok(decide(&mut account.subject, who, ask))
    }
}
