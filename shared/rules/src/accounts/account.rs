//! What can happen to a user. Each step changes the account in memory, and `into_changes` says what
//! has to be written.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::changes::{AddressClaim, LeftAddress};
use super::decision::Circumstances;
use super::{Changes, Subject};
use crate::addresses::Address;
use crate::context::Context;
use crate::events::EventType;
use crate::flows::{Cause, Effect, FlowName};
use crate::tokens::Token;
use crate::users::{Holder, Tally, User, UserId, UserView};

pub struct Account<'a> {
    pub user: User,
    /// The user's receipts and tokens.
    pub subject: Subject<'a>,
    /// The user and their addresses as they were read; `None` for a new user.
    stored: Option<(User, Vec<AddressClaim>)>,
}

impl<'a> Account<'a> {
    pub fn existing(context: Context<'a>, user: User, tokens: Vec<Token>) -> Self {
        let subject = Subject::new(context, Some(user.user_id.clone()), user.tally.clone(), tokens);
        let mut account = Self { user, subject, stored: None };
        account.stored = Some((account.user.clone(), account.claims()));
        account
    }

    pub fn create(context: Context<'a>, user_id: UserId, email: Address) -> Self {
        let subject = Subject::new(context, Some(user_id.clone()), Tally::default(), Vec::new());
        Self { user: User::new(user_id, email, context.now), subject, stored: None }
    }

    fn now(&self) -> Timestamp {
        self.subject.context.now
    }

    /// For an email to `address`, which `holder` has if it is not this user's present one.
    pub fn circumstances(&self, address: &Address, holder: Option<&Holder>) -> Circumstances {
        Circumstances {
            user_state: Some(self.user.standing.state()),
            verified: self.user.has_verified(address),
            taken_by_another: holder.is_some_and(|holder| holder.user_id != self.user.user_id),
        }
    }

    /// Ends the live tokens that `cause` ends.
    fn revoke(&mut self, cause: Cause) -> usize {
        let flows = &self.subject.context.policy.flows;
        self.subject.revoke_chosen(cause, |token| {
            // A link that is handed over signs its holder in, whatever its flow.
            flows.is_ended_by(&token.flow, cause)
                || (token.options.hand_over && cause == Cause::PasswordReset)
        })
    }

    /// As when the account may be in other hands. Returns how many tokens that ended.
    pub fn revoke_everything(&mut self, cause: Cause) -> usize {
        self.void_links();
        self.revoke(cause)
    }

    pub fn revoke_flows(&mut self, flows: &[FlowName]) -> usize {
        self.user.grants_valid_from = Some(self.now());
        let known = &self.subject.context.policy.flows;
        let mut named = flows.iter().filter_map(|name| known.find(name.as_str()));
        if named.any(|flow| flow.effect == Effect::SignIn) {
            self.void_sign_up_links();
        }
        self.subject.revoke_chosen(Cause::Requested, |token| flows.contains(&token.flow))
    }

    /// Ends the short time in which a granted redeem can be repeated, and earlier sign-up links.
    pub(super) fn void_links(&mut self) {
        self.user.grants_valid_from = Some(self.now());
        self.void_sign_up_links();
    }

    /// They belong to the address, so they are not among this user's tokens.
    pub(super) fn void_sign_up_links(&mut self) {
        self.user.links_valid_from = Some(self.now());
    }

    pub fn verify(&mut self, by: Option<&Token>) {
        if self.user.standing.verified_at.is_none() {
            self.user.standing.verified_at = Some(self.now());
            self.subject.emit(EventType::UserVerified, by);
            self.revoke(Cause::BecameVerified);
        }
    }

    pub fn unverify(&mut self) {
        if self.user.standing.verified_at.is_some() {
            self.give_up_address();
        }
    }

    pub fn set_suspended(&mut self, suspended: bool) {
        if suspended == self.user.is_suspended() {
            return;
        }
        self.user.standing.suspended_at = suspended.then_some(self.now());
        self.subject.emit(
            if suspended { EventType::UserSuspended } else { EventType::UserUnsuspended },
            None,
        );
        if suspended {
            self.revoke_everything(Cause::Suspended);
        }
    }

    /// Another spelling of the same address is stored, and has no other effect.
    pub fn change_address(&mut self, address: &Address, by: Option<&Token>) {
        if !self.user.email.is(address) {
            self.revoke_everything(Cause::AddressChanged);
            self.subject.emit(EventType::EmailChanged, by);
        }
        self.set_address(address);
    }

    pub(super) fn set_address(&mut self, address: &Address) {
        if !self.user.email.is(address) {
            self.give_up_address();
            self.user.normalized_email = address.normalized();
        }
        self.user.email = address.clone();
    }

    /// Notes that the present address was the user's until now, and whether they had proved it.
    fn give_up_address(&mut self) {
        let now = self.now();
        self.subject.changes.former_addresses.push(LeftAddress {
            user_id: self.user.user_id.clone(),
            normalized_email: self.user.normalized_email.clone(),
            left_at: now,
            verified_until: self.user.standing.verified_at.take().map(|_| now),
        });
    }

    pub fn view(&self) -> UserView {
        let flows = &self.subject.context.policy.flows;
        let change = self.subject.live(&flows.address_change().name).next_back();
        let undo_until = self.subject.live(&flows.undo().name).map(|token| token.expires_at).max();
        self.user.view(change.map(|token| token.email.clone()), undo_until)
    }

    /// The present address, and each that a live undo link could restore.
    fn claims(&self) -> Vec<AddressClaim> {
        let mut claims = BTreeMap::new();
        for token in self.subject.live(&self.subject.context.policy.flows.undo().name) {
            let until: &mut Option<Timestamp> = claims.entry(token.email.normalized()).or_default();
            *until = (*until).max(Some(token.expires_at));
        }
        claims.insert(self.user.normalized_email.clone(), None);
        claims
            .into_iter()
            .map(|(normalized_email, held_until)| AddressClaim {
                user_id: self.user.user_id.clone(),
                normalized_email,
                held_until,
            })
            .collect()
    }

    pub fn into_changes(self) -> Changes {
        let mut claimed = self.claims();
        let (stored_user, stored_claims) = self.stored.unzip();
        let (kept, released): (Vec<_>, _) =
            stored_claims.into_iter().flatten().partition(|stored| {
                claimed.iter().any(|claim| claim.normalized_email == stored.normalized_email)
            });
        claimed.retain(|claim| !kept.contains(claim));
        let changed = Some(User { tally: self.subject.tally, ..self.user })
            .filter(|user| Some(user) != stored_user.as_ref());
        Changes { users: changed.into_iter().collect(), released, claimed, ..self.subject.changes }
    }
}
