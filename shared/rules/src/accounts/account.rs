//! What can happen to an account. Nothing here reads a clock or a database: each step changes the
//! account in memory, and `into_changes` says what has to be written.

use std::collections::BTreeMap;

use jiff::Timestamp;
use uuid::Uuid;

use super::Changes;
use super::changes::{AddressClaim, Ended, FormerAddress, QueuedEmail, WrongTry};
use crate::addresses::Address;
use crate::context::Context;
use crate::events::{Event, EventType};
use crate::flows::{Cause, Flow, FlowName, Urgency};
use crate::keys::Digest;
use crate::receipts::snapshot::Snapshot;
use crate::receipts::{Decision, Options, Receipt, StoredReceipt};
use crate::tokens::{Ending, NewToken, Token};
use crate::users::{User, UserId};

pub struct Account<'a> {
    pub context: Context<'a>,
    pub user: User,
    /// The live tokens, and the presented one whatever its state. Oldest first.
    tokens: Vec<Token>,
    /// The user and their addresses as they were read; `None` for a new user.
    stored: Option<(User, Vec<AddressClaim>)>,
    changes: Changes,
}

impl<'a> Account<'a> {
    pub fn existing(context: Context<'a>, user: User, mut tokens: Vec<Token>) -> Self {
        tokens.sort_by_key(|token| (token.attempt_number, token.created_at));
        let mut account = Self { context, user, tokens, stored: None, changes: Changes::default() };
        account.stored = Some((account.user.clone(), account.claims()));
        account
    }

    pub fn create(context: Context<'a>, user_id: UserId, email: Address) -> Self {
        let user = User::new(user_id, email, context.now);
        Self { context, user, tokens: Vec::new(), stored: None, changes: Changes::default() }
    }

    pub fn token(&self, receipt_id: Uuid) -> Option<&Token> {
        self.tokens.iter().find(|token| token.receipt_id == receipt_id)
    }

    pub fn live(&self, flow: &FlowName) -> impl DoubleEndedIterator<Item = &Token> {
        self.tokens
            .iter()
            .filter(move |token| token.flow == *flow && token.is_live(self.context.now))
    }

    /// An event about this user, and about the email of `token` if there is one.
    pub fn emit(&mut self, kind: EventType, token: Option<&Token>, reason: Option<&str>) {
        self.changes.events.push(Event {
            user_id: Some(self.user.user_id.clone()),
            flow: token.map(|token| token.flow.clone()),
            receipt_id: token.map(|token| token.receipt_id),
            reason: reason.map(str::to_owned),
            ..self.context.event(kind)
        });
    }

    /// Takes the flow's next attempt number. The caller fills in the rest and calls `file`.
    pub fn draft_receipt(
        &mut self,
        flow: &FlowName,
        email: &Address,
        decision: Decision,
        snapshot: Snapshot,
    ) -> Receipt {
        let attempts = self.user.attempts.entry(flow.clone()).or_default();
        *attempts += 1;
        Receipt {
            receipt_id: (self.context.entropy.id)(),
            user_id: self.user.user_id.clone(),
            flow: flow.clone(),
            email: email.clone(),
            normalized_email: email.normalized(),
            attempt_number: *attempts,
            decision: decision.into(),
            supersedes_receipt_id: None,
            policy_snapshot: snapshot.into(),
            created_at: self.context.now,
            retry_after_seconds: None,
            did_you_mean: None,
            correlation_id: self.context.correlation_id,
        }
    }

    /// Records a decision about an email that was asked for. A queued one gets its token.
    pub fn file(
        &mut self,
        flow: &Flow,
        receipt: Receipt,
        options: Options,
        binding: Option<Digest>,
    ) {
        self.changes.events.push(Event {
            user_id: Some(receipt.user_id.clone()),
            flow: Some(receipt.flow.clone()),
            receipt_id: Some(receipt.receipt_id),
            reason: Some(receipt.decision.to_string()),
            ..self.context.event(EventType::VerificationRequested)
        });
        if receipt.decision == Decision::Queued {
            let nonce = (self.context.entropy.nonce)();
            let new = NewToken::new(&self.context, flow, &receipt, options.clone(), binding, nonce);
            let (created_at, expires_at) = (new.token.created_at, new.token.expires_at);
            let urgency = match flow.urgency {
                Urgency::ByLifetime => expires_at.duration_since(created_at).unsigned_abs(),
                Urgency::Like(lifetime) => lifetime,
            };
            self.changes.queued.push(QueuedEmail {
                receipt_id: receipt.receipt_id,
                nonce: Some(nonce),
                created_at,
                expires_at,
                priority: urgency.as_secs(),
            });
            self.tokens.push(new.token.clone());
            self.changes.tokens.push(new);
        }
        self.changes.receipts.push(StoredReceipt { receipt, options });
    }

    pub fn end(&mut self, receipt_id: Uuid, ending: Ending) {
        self.end_as(receipt_id, ending, false, None);
    }

    /// `binding` is the redeemer's. It is kept if the token had none, so that their double click works.
    pub fn mark_used(&mut self, receipt_id: Uuid, newly_verified: bool, binding: Option<Digest>) {
        self.end_as(receipt_id, Ending::Used, newly_verified, binding);
    }

    fn end_as(
        &mut self,
        receipt_id: Uuid,
        ending: Ending,
        newly_verified: bool,
        binding: Option<Digest>,
    ) {
        for token in self.tokens.iter_mut().filter(|token| token.receipt_id == receipt_id) {
            token.ending = Some(ending.into());
            let binding_hash = token.binding_hash.or(binding);
            self.changes.ended.push(Ended {
                receipt_id,
                ending,
                ended_at: self.context.now,
                newly_verified,
                binding_hash,
            });
        }
    }

    pub fn count_wrong_try(&mut self, token: &Token) {
        self.changes
            .wrong_tries
            .push(WrongTry { receipt_id: token.receipt_id, earlier_tries: token.wrong_tries });
    }

    /// Ends the live tokens of the flows that `cause` ends.
    pub fn revoke(&mut self, cause: Cause) -> usize {
        let flows = &self.context.policy.flows;
        self.revoke_chosen(cause, |token| flows.is_ended_by(&token.flow, cause))
    }

    /// Ends each chosen live token, with an `invalidated` receipt that says why.
    pub fn revoke_chosen(&mut self, cause: Cause, chosen: impl Fn(&Token) -> bool) -> usize {
        let revoked: Vec<Token> = self
            .tokens
            .iter()
            .filter(|token| token.is_live(self.context.now) && chosen(token))
            .cloned()
            .collect();
        for token in &revoked {
            self.end(token.receipt_id, Ending::Revoked);
            let mut receipt = self.draft_receipt(
                &token.flow,
                &token.email,
                Decision::Invalidated,
                Snapshot::Revocation { cause },
            );
            receipt.supersedes_receipt_id = Some(token.receipt_id);
            self.changes.receipts.push(StoredReceipt { receipt, options: Options::default() });
        }
        revoked.len()
    }

    /// Ends the short time in which a redeem that was already granted can be repeated.
    pub fn void_grants(&mut self) {
        self.user.grants_valid_from = Some(self.context.now);
    }

    pub fn verify(&mut self, by: Option<&Token>) {
        if self.user.standing.verified_at.is_none() {
            self.user.standing.verified_at = Some(self.context.now);
            self.emit(EventType::UserVerified, by, None);
            self.revoke(Cause::BecameVerified);
        }
    }

    pub fn set_suspended(&mut self, suspended: bool) {
        if suspended == self.user.is_suspended() {
            return;
        }
        self.user.standing.suspended_at = suspended.then_some(self.context.now);
        self.emit(
            if suspended { EventType::UserSuspended } else { EventType::UserUnsuspended },
            None,
            None,
        );
        if suspended {
            self.void_grants();
            self.revoke(Cause::Suspended);
        }
    }

    /// Another spelling of the same address is stored, and has no other effect.
    pub fn change_address(&mut self, address: &Address, by: Option<&Token>) {
        if !self.user.email.is(address) {
            self.void_grants();
            self.revoke(Cause::AddressChanged);
            self.emit(EventType::EmailChanged, by, None);
        }
        self.set_address(address);
    }

    pub fn set_address(&mut self, address: &Address) {
        if !self.user.email.is(address) {
            self.changes.former_addresses.push(FormerAddress {
                user_id: self.user.user_id.clone(),
                normalized_email: std::mem::replace(
                    &mut self.user.normalized_email,
                    address.normalized(),
                ),
                left_at: self.context.now,
            });
            self.user.standing.verified_at = None;
        }
        self.user.email = address.clone();
    }

    /// The present address, and each that a live undo link could restore.
    fn claims(&self) -> Vec<AddressClaim> {
        let mut claims = BTreeMap::new();
        for token in self.live(&self.context.policy.flows.undo().name) {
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
        let changed = Some(self.user).filter(|user| Some(user) != stored_user.as_ref());
        Changes { users: changed.into_iter().collect(), released, claimed, ..self.changes }
    }
}
