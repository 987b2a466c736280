//! Whom receipts are about, a user or a bare address, together with their tokens. Each step changes
//! the subject in memory, and notes what has to be written.

use jiff::Timestamp;
use uuid::Uuid;

use super::Changes;
use super::changes::{Ended, ExternalFingerprint, QueuedEmail, WrongTry};
use crate::addresses::Address;
use crate::context::Context;
use crate::delivery::{KnownReason, priority};
use crate::events::{Event, EventType};
use crate::flows::{Carries, Cause, Flow, FlowName, Urgency};
use crate::keys::Digest;
use crate::receipts::snapshot::Snapshot;
use crate::receipts::{Decision, Options, Receipt, StoredReceipt};
use crate::tokens::{Ending, External, LinkToken, NewToken, Token};
use crate::users::{Tally, UserId};

pub struct Subject<'a> {
    pub context: Context<'a>,
    /// `None` for an address that stands for no user.
    pub user_id: Option<UserId>,
    pub tally: Tally,
    /// The live tokens, and the presented one whatever its state. Oldest first.
    tokens: Vec<Token>,
    pub(super) changes: Changes,
}

/// How a queued email is sent, besides what its receipt says.
#[derive(Default)]
pub(super) struct Sending {
    pub options: Options,
    pub binding: Option<Digest>,
    pub external: Option<External>,
    pub fingerprint: Option<Digest>,
    pub content_bytes: Option<usize>,
    /// Its place in the queue, if that is not the end.
    pub due_at: Option<Timestamp>,
}

impl<'a> Subject<'a> {
    pub(super) fn new(
        context: Context<'a>,
        user_id: Option<UserId>,
        tally: Tally,
        mut tokens: Vec<Token>,
    ) -> Self {
        tokens.sort_by_key(|token| (token.attempt_number, token.created_at));
        Self { context, user_id, tally, tokens, changes: Changes::default() }
    }

    pub fn token(&self, receipt_id: Uuid) -> Option<&Token> {
        self.tokens.iter().find(|token| token.receipt_id == receipt_id)
    }

    pub fn live(&self, flow: &FlowName) -> impl DoubleEndedIterator<Item = &Token> {
        let now = self.context.now;
        self.tokens.iter().filter(move |token| token.flow == *flow && token.is_live(now))
    }

    /// An event about this subject, and about the email of `token` if there is one.
    pub(super) fn emit(&mut self, kind: EventType, token: Option<&Token>) {
        self.changes.events.push(Event {
            user_id: self.user_id.clone(),
            flow: token.map(|token| token.flow.clone()),
            receipt_id: token.map(|token| token.receipt_id),
            ..self.context.event(kind)
        });
    }

    /// Takes the flow's next attempt number. The caller fills in the rest and calls `file`.
    pub(super) fn draft_receipt(
        &mut self,
        flow: &FlowName,
        email: &Address,
        options: &Options,
        decision: Decision,
        snapshot: Snapshot,
    ) -> Receipt {
        let attempts = self.tally.attempts.entry(flow.clone()).or_default();
        *attempts += 1;
        Receipt {
            receipt_id: (self.context.entropy.id)(),
            user_id: self.user_id.clone(),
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
            scope: options.scope.clone(),
            brand: options.brand.clone(),
            external_user_id: options.external_user_id.clone(),
            language: None,
            finished: None,
            asked_by: self.context.asked_by.map(str::to_owned),
        }
    }

    /// Records a decision about an email that was asked for. A queued one goes to the outbox.
    pub(super) fn file(&mut self, flow: &Flow, receipt: Receipt, mut sending: Sending) {
        let event = self.context.event(EventType::VerificationRequested).because(&receipt.decision);
        self.changes.events.push(event.about(
            self.user_id.as_ref(),
            &flow.name,
            Some(receipt.receipt_id),
        ));
        if receipt.decision == Decision::Queued {
            self.queue(flow, &receipt, &mut sending);
        }
        self.changes.receipts.push(StoredReceipt { receipt, options: sending.options });
    }

    fn queue(&mut self, flow: &Flow, receipt: &Receipt, sending: &mut Sending) {
        let Context { now, keys, policy, entropy, .. } = self.context;
        let Sending { options, binding, external, fingerprint, content_bytes, due_at } = sending;
        let nonce = (flow.carries != Carries::Nothing).then(entropy.nonce);
        let ttl = options.ttl(flow);
        if let Some(nonce) = nonce {
            if let Some(external) = external {
                let token = LinkToken::derive(keys.current(), nonce, flow, options);
                options.sealed = Some(external.seal(&token));
            }
            let mut new =
                NewToken::new(&self.context, flow, receipt, options.clone(), *binding, nonce, ttl);
            new.token.external_link_hash =
                external.as_ref().and_then(|it| it.link_hash(keys.current()));
            self.tokens.push(new.token.clone());
            self.changes.tokens.push(new);
        }
        self.changes.fingerprints.extend(fingerprint.map(|fingerprint| ExternalFingerprint {
            receipt_id: receipt.receipt_id,
            fingerprint,
            expires_at: now + flow.policy.cooldown,
        }));
        let urgency = match flow.urgency {
            // Not the request's own lifetime, with which one caller could pass everybody else.
            Urgency::ByLifetime => options.lifetime(flow.policy.ttl, policy.code_ttl),
            Urgency::Like(lifetime) => lifetime,
        };
        self.changes.queued.push(QueuedEmail {
            receipt_id: receipt.receipt_id,
            nonce,
            created_at: now,
            due_at: *due_at,
            expires_at: now + options.lifetime(ttl, policy.code_ttl),
            priority: priority(urgency, content_bytes.unwrap_or_default()),
            content_key_id: content_bytes.map(|_| keys.current().id.clone()),
            domain: receipt.email.domain(),
            brand: options.brand.clone(),
        });
    }

    /// Ends each chosen live token, and returns them, oldest first.
    pub(super) fn end(
        &mut self,
        ending: Ending,
        mut chosen: impl FnMut(&Token) -> bool,
    ) -> Vec<Token> {
        let now = self.context.now;
        let mut ended = Vec::new();
        for token in self.tokens.iter_mut().filter(|token| token.is_live(now) && chosen(token)) {
            token.ending = Some(ending.into());
            self.changes.ended.push(Ended::of(token, ending, now));
            ended.push(token.clone());
        }
        ended
    }

    /// Supersedes the oldest live tokens of a flow, until `kept` are left. An address has that many
    /// in each brand.
    pub(super) fn keep_newest(
        &mut self,
        flow: &FlowName,
        brand: Option<&str>,
        kept: usize,
    ) -> Vec<Token> {
        let counts =
            |token: &Token| token.user_id.is_some() || token.options.brand.as_deref() == brand;
        let mut surplus = 0..self.live(flow).filter(|it| counts(it)).count().saturating_sub(kept);
        self.discard(|token| token.flow == *flow && counts(token) && surplus.next().is_some())
    }

    /// Supersedes tokens, and has them expire too, since a request looks through the unexpired ones.
    pub(super) fn discard(&mut self, chosen: impl FnMut(&Token) -> bool) -> Vec<Token> {
        let already = self.changes.ended.len();
        let ended = self.end(Ending::Superseded, chosen);
        for ended in &mut self.changes.ended[already..] {
            ended.expires_at = Some(ended.ended_at);
        }
        ended
    }

    /// Takes an unsent email out of the queue. The write fails if a sender has leased it meanwhile.
    pub(super) fn withdraw(&mut self, token: &Token) {
        self.changes.withdrawn.push(token.receipt_id);
        let event =
            self.context.event(EventType::DeliverySkipped).because(KnownReason::TokenSuperseded);
        self.changes.events.push(event.about(None, &token.flow, Some(token.receipt_id)));
    }

    pub(super) fn mark_used(&mut self, token: &Token, used: Use) {
        self.end(Ending::Used, |other| other.receipt_id == token.receipt_id);
        if let Some(ended) = self.changes.ended.last_mut() {
            ended.newly_verified = used.newly_verified;
            // The redeemer's is kept if the token had none, so that their double click works.
            ended.binding_hash = token.binding_hash.or(used.binding);
            ended.granted_to = used.granted_to.filter(|_| self.user_id.is_none());
        }
    }

    pub(super) fn count_wrong_try(&mut self, token: &Token) {
        self.changes
            .wrong_tries
            .push(WrongTry { receipt_id: token.receipt_id, earlier_tries: token.wrong_tries });
    }

    /// Ends each chosen live token, with an `invalidated` receipt that says why.
    pub fn revoke_chosen(&mut self, cause: Cause, chosen: impl Fn(&Token) -> bool) -> usize {
        let revoked = self.end(Ending::Revoked, chosen);
        for token in &revoked {
            let snapshot = Snapshot::Revocation { cause };
            let mut receipt = self.draft_receipt(
                &token.flow,
                &token.email,
                &token.options,
                Decision::Invalidated,
                snapshot,
            );
            receipt.supersedes_receipt_id = Some(token.receipt_id);
            self.changes.receipts.push(StoredReceipt { receipt, options: Options::default() });
        }
        revoked.len()
    }
}

pub(super) struct Use {
    pub newly_verified: bool,
    pub binding: Option<Digest>,
    pub granted_to: Option<UserId>,
}
