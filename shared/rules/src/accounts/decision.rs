//! Whether an email that was asked for goes out.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use uuid::Uuid;

use super::codes;
use super::history::EarlierEmail;
use super::subject::Sending;
use super::{MailHistory, Subject};
use crate::addresses::Address;
use crate::content::Packed;
use crate::context::Context;
use crate::flows::{Carries, Effect, Flow, FlowPolicy, Kind, OnResend};
use crate::keys::{Digest, KeyRing};
use crate::limits::Quota;
use crate::receipts::snapshot::{RequestFacts, RulesInForce, Snapshot};
use crate::receipts::{Decision, Options, Receipt};
use crate::suppressions::SuppressionReason;
use crate::tokens::{Ending, External, Token};
use crate::users::UserState;

/// For one subject and flow. Past it the oldest is superseded, so that a request's cost is bounded.
pub const MOST_LIVE_TOKENS: usize = 100;

pub struct Ask<'a> {
    pub flow: &'a Flow,
    pub address: Address,
    pub options: Options,
    pub binding: Option<Digest>,
    pub brand_budget: Option<Quota>,
    pub external: Option<External>,
    pub content: Option<&'a Packed>,
    pub language: Option<String>,
    /// Anybody can ask for a resend, which repeats the last email whatever that carried.
    pub is_resend: bool,
    pub history: &'a MailHistory,
}

impl Ask<'_> {
    /// Tells a repeat of what is not stored in the clear. A short code can be guessed against it, so
    /// it is kept only for the cooldown.
    fn fingerprint(&self, keys: &KeyRing) -> Option<Digest> {
        let external = self.external.as_ref().map(|external| external.fingerprint(keys));
        let of_content = |content: &Packed| {
            let both = [content.digest.0, external.map(|it| it.0).unwrap_or_default()];
            keys.current().hash("content", both.as_flattened())
        };
        self.content.map(of_content).or(external).filter(|_| !self.options.relayed)
    }

    fn policy(&self) -> FlowPolicy {
        let own = self.flow.policy.clone();
        let unhindered =
            FlowPolicy { cooldown: Duration::ZERO, limit: None, on_resend: OnResend::Keep, ..own };
        if self.options.relayed { unhindered } else { own }
    }
}

/// What is known of whoever is behind the address.
#[derive(Clone, Copy)]
pub struct Circumstances {
    /// `None` if there is no user.
    pub user_state: Option<UserState>,
    pub verified: bool,
    pub taken_by_another: bool,
}

struct Weighing {
    decision: Decision,
    /// Until the rule that applied no longer would.
    wait: Option<Duration>,
    /// When a queued email is due, if not now: at its turn, or at the place that it takes.
    due_at: Option<Timestamp>,
    facts: RequestFacts,
}

/// Files the receipt, and for a queued email supersedes what it replaces.
pub fn decide(subject: &mut Subject, who: Circumstances, ask: Ask) -> Receipt {
    let (flow, policy) = (ask.flow, subject.context.policy);
    let (in_force, fingerprint) = (ask.policy(), ask.fingerprint(subject.context.keys));
    let replaced = replaced_by(subject, &ask);
    let unsent = unsent_among(&replaced, &ask);
    let Weighing { decision, wait, due_at, facts } = weigh(subject, who, &ask, &unsent);
    let may_be_held_by_the_provider =
        leads_in(&facts, flow) && (facts.complained || !ask.history.lost().is_empty());
    let options = Options {
        send_after: due_at.filter(|&due_at| due_at > subject.context.now),
        took_a_place: decision == Decision::Queued && !unsent.is_empty(),
        after_a_bounce: facts.bounced,
        passes_blocks: decision == Decision::Queued
            && (facts.bounced || may_be_held_by_the_provider),
        ..ask.options
    };
    let rules = RulesInForce {
        ttl_seconds: options.ttl(flow).into(),
        cooldown_seconds: in_force.cooldown.into(),
        limit: in_force.limit.map(Into::into),
        on_resend: in_force.on_resend,
        block_disposable: policy.domains.block_disposable,
    };
    let snapshot = Snapshot::Request { rules, facts };
    let mut receipt = subject.draft_receipt(&flow.name, &ask.address, &options, decision, snapshot);
    receipt.retry_after_seconds = wait.map(|wait| wait.as_secs_f64().ceil().max(1.0) as u64);
    receipt.language = ask.language;
    receipt.finished = options.finished.then_some(true);
    receipt.did_you_mean = ask.address.did_you_mean();
    if decision == Decision::Queued {
        let is_replaced = |token: &Token| replaced.contains(&token.receipt_id);
        // No cooldown holds external emails back, so there can be any number of them.
        let mut ended = if options.external {
            subject.discard(is_replaced)
        } else {
            subject.end(Ending::Superseded, is_replaced)
        };
        let is_unsent = |token: &&Token| unsent.iter().any(|it| it.receipt_id == token.receipt_id);
        ended.iter().filter(is_unsent).for_each(|token| subject.withdraw(token));
        if !options.relayed {
            let brand = options.brand.as_deref();
            ended.splice(..0, subject.keep_newest(&flow.name, brand, MOST_LIVE_TOKENS - 1));
        }
        receipt.supersedes_receipt_id = ended.last().map(|token| token.receipt_id);
        if !who.verified && unsent.is_empty() {
            subject.changes.budget.extend(policy.budgets(ask.brand_budget));
        }
    }
    subject.file(
        flow,
        receipt.clone(),
        Sending {
            options,
            binding: ask.binding,
            external: ask.external,
            fingerprint,
            content_bytes: ask.content.map(|content| content.json.len()),
            due_at,
        },
    );
    receipt
}

fn replaced_by(subject: &Subject, ask: &Ask) -> HashSet<Uuid> {
    let is_kept = |token: &Token| {
        // One that still waits for its turn has only ever stood for the newest.
        let waits = token.options.send_after > Some(subject.context.now);
        ask.flow.policy.on_resend == OnResend::Keep && token.email.is(&ask.address) && !waits
    };
    // A reminder leaves the first email working.
    let has_the_same_link = |token: &Token| {
        let external = ask.external.as_ref().zip(subject.context.keys.find(&token.key_id));
        let hash = external.and_then(|(external, key)| external.link_hash(key));
        hash.is_some() && hash == token.external_link_hash
    };
    let rivals = subject.live(&ask.flow.name).filter(|token| token.competes_with(&ask.options));
    let replaced = rivals.filter(|token| !is_kept(token) && !has_the_same_link(token));
    replaced.map(|token| token.receipt_id).collect()
}

/// An external email takes the place of these in the queue. If it went to the end, whoever asks
/// faster than mail leaves could keep all of it from leaving.
fn unsent_among<'a>(replaced: &HashSet<Uuid>, ask: &Ask<'a>) -> Vec<&'a EarlierEmail> {
    let earlier = ask.history.to_user.iter().filter(|_| ask.options.external);
    earlier.filter(|email| email.is_unsent() && replaced.contains(&email.receipt_id)).collect()
}

/// The first rule that applies.
fn weigh(subject: &Subject, who: Circumstances, ask: &Ask, unsent: &[&EarlierEmail]) -> Weighing {
    let (Context { now, policy, .. }, flow, history) = (subject.context, ask.flow, ask.history);
    let lost = history.lost();
    let usable: Vec<&Token> = subject
        .live(&flow.name)
        .filter(|token| codes::can_be_used(subject, token) && !lost.contains(&token.receipt_id))
        .collect();
    let same_email = same_email(subject, ask, &usable);
    let cooldown = same_email.and_then(|(queued_at, expires_at)| {
        time_until((queued_at + flow.policy.cooldown).min(expires_at), now)
    });
    let to_user = history.counted_for_user(flow.policy.limit, now);
    let mut limited = limited_until(subject, who, ask, &usable, &to_user)
        .and_then(|until| time_until(until, now));
    // The library may have cancelled its earlier token, so refusing this one could lock the owner out.
    let may_wait = !unsent.is_empty() || (who.verified && ask.external.is_some());
    let takes_turns = limited.take_if(|_| may_wait).is_some();
    let place =
        |email: &&EarlierEmail| Some(email.due_at?.min(email.turn().unwrap_or(now).max(now)));
    let turn = || Some(history.last_departure(now)? + flow.policy.cooldown).filter(|&it| it > now);
    let due_at = unsent.iter().filter_map(place).min().or(takes_turns.then(turn).flatten());
    let expires_at = now + ask.options.ttl(flow);
    if let Some(due_at) = due_at.filter(|&due_at| due_at >= expires_at) {
        limited = Some(due_at.duration_since(expires_at).unsigned_abs() + Duration::from_secs(1));
    }
    let over_budget = history
        .budget_spent_until
        .filter(|_| !who.verified && unsent.is_empty())
        .and_then(|until| time_until(until, now));

    let facts = RequestFacts {
        method: (flow.carries != Carries::Nothing).then_some(ask.options.method),
        bound: ask.binding.is_some(),
        external: ask.options.external,
        relayed: ask.options.relayed,
        can_unsubscribe: ask.options.relayed && ask.content.is_some_and(|it| it.can_unsubscribe),
        user_state: who.user_state,
        address_verified: who.verified,
        address_taken: who.taken_by_another,
        domain: policy.domains.examine(&ask.address),
        not_listed: !policy.domains.may_send_to(&ask.address),
        bounced: history.has(SuppressionReason::Bounce),
        complained: history.has(SuppressionReason::Complaint),
        blocked_by_hand: history.is_blocked_by_hand(),
        same_email_queued_at: same_email.map(|(queued_at, _)| queued_at),
        usable_emails: usable.len(),
        recent_to_user: to_user.len(),
        recent_to_mailbox: history.to_mailbox.len(),
    };
    let (decision, wait) = if who.user_state == Some(UserState::Suspended) {
        (Decision::Suspended, None)
    } else if flow.effect == Effect::Verify && who.verified && !facts.relayed {
        (Decision::AlreadyVerified, None)
    } else if who.taken_by_another {
        (Decision::EmailTaken, None)
    } else if facts.not_listed || (!who.verified && policy.domains.refuses(facts.domain)) {
        (Decision::AddressPolicy, None)
    } else if is_undeliverable(&facts, flow, history.bounce_has_rested(now)) {
        (Decision::Undeliverable, None)
    } else if cooldown.is_some() {
        (Decision::Cooldown, cooldown.max(limited))
    } else if limited.is_some() {
        (Decision::OverLimit, limited.max(over_budget))
    } else if over_budget.is_some() {
        (Decision::OverBudget, over_budget)
    } else {
        (Decision::Queued, None)
    };
    Weighing { decision, wait, due_at: due_at.filter(|_| decision == Decision::Queued), facts }
}

fn leads_in(facts: &RequestFacts, flow: &Flow) -> bool {
    facts.address_verified && matches!(flow.effect, Effect::Reset | Effect::SignIn)
}

/// A wrong entry would lock its owner out, so what a verified person needs passes some.
fn is_undeliverable(facts: &RequestFacts, flow: &Flow, bounce_has_rested: bool) -> bool {
    let (is_way_in, is_unsolicited) = if facts.relayed {
        // Without rules, nothing but that header tells a notification from a reset.
        (!facts.can_unsubscribe, facts.can_unsubscribe)
    } else {
        (leads_in(facts, flow), flow.unsolicited || !facts.address_verified)
    };
    facts.blocked_by_hand
        || (facts.bounced && !(is_way_in && bounce_has_rested))
        || (facts.complained && is_unsolicited)
}

/// When the newest email that this one would only repeat was queued, and when it expires.
fn same_email(subject: &Subject, ask: &Ask, usable: &[&Token]) -> Option<(Timestamp, Timestamp)> {
    let (earlier, fingerprint) = (&ask.history.to_user, ask.fingerprint(subject.context.keys));
    let says_the_same = |email: &Address, options: &Options| {
        email.is(&ask.address)
            && options.method == ask.options.method
            && (ask.is_resend || options.repeats(&ask.options, ask.flow))
    };
    if ask.flow.carries == Carries::Nothing {
        let arrived =
            earlier.iter().filter(|it| !it.never_arrived() && it.fingerprint == fingerprint);
        let same = arrived.filter(|it| {
            it.email
                .as_ref()
                .zip(it.options.as_ref())
                .is_some_and(|(email, options)| says_the_same(email, options))
        });
        return same.map(|it| (it.created_at, Timestamp::MAX)).max();
    }
    let carries_the_same = |token: &Token| {
        fingerprint.is_none()
            || earlier
                .iter()
                .any(|it| it.receipt_id == token.receipt_id && it.fingerprint == fingerprint)
    };
    let same = usable.iter().rfind(|token| {
        says_the_same(&token.email, &token.options)
            && token.binding_hash == ask.binding
            && carries_the_same(token)
    });
    same.map(|token| (token.created_at, token.expires_at))
}

fn limited_until(
    subject: &Subject,
    who: Circumstances,
    ask: &Ask,
    usable: &[&Token],
    to_user: &[Timestamp],
) -> Option<Timestamp> {
    let limit = ask.policy().limit?;
    if !who.verified {
        return limit.full_until(to_user).max(limit.full_until(&ask.history.to_mailbox));
    }
    // Another code would be of no use either, so nothing else would stop a flood of them.
    let is_useless =
        !ask.options.method.has_link() && codes::is_out_of_guesses(subject, &ask.flow.name);
    if ask.flow.kind() != Kind::Account || ask.options.external || is_useless {
        return limit.full_until(to_user);
    }
    // Otherwise anyone could lock a user out of their reset by using up the limit.
    limit.full_until(to_user).min(usable.iter().map(|token| token.expires_at).max())
}

fn time_until(moment: Timestamp, now: Timestamp) -> Option<Duration> {
    (moment > now).then(|| moment.duration_since(now).unsigned_abs())
}
