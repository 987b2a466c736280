//! Whether an email that was asked for goes out.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use uuid::Uuid;

use super::Account;
use super::presentation::{can_be_used, is_out_of_guesses};
use crate::addresses::Address;
use crate::delivery::DeliveryState;
use crate::flows::{Effect, Flow, OnResend};
use crate::keys::Digest;
use crate::limits::Limit;
use crate::named::Open;
use crate::receipts::snapshot::{RequestFacts, RulesInForce, Snapshot};
use crate::receipts::{Decision, Options, Receipt};
use crate::suppressions::SuppressionReason;
use crate::tokens::{Ending, Token};

/// What has lately been sent in this flow.
#[derive(Default, Deserialize)]
pub struct History {
    suppressions: Vec<Open<SuppressionReason>>,
    /// Queued within the limit's window, or still live.
    to_user: Vec<EarlierEmail>,
    /// Queued within the window, and neither skipped nor failed.
    to_mailbox: Vec<Timestamp>,
}

#[derive(Deserialize)]
struct EarlierEmail {
    receipt_id: Uuid,
    created_at: Timestamp,
    delivery: Open<DeliveryState>,
}

pub struct Ask<'a> {
    pub flow: &'a Flow,
    pub address: Address,
    pub options: Options,
    pub binding: Option<Digest>,
    pub taken_by_another: bool,
    pub history: &'a History,
}

/// Files the receipt, and for a queued email supersedes what it replaces.
pub fn decide(account: &mut Account, ask: Ask) -> Receipt {
    let (decision, wait, snapshot) = weigh(account, &ask);
    let mut receipt = account.draft_receipt(&ask.flow.name, &ask.address, decision, snapshot);
    receipt.retry_after_seconds = wait.map(|wait| wait.as_secs_f64().ceil().max(1.0) as u64);
    if !account.user.has_verified(&ask.address) {
        receipt.did_you_mean = ask.address.did_you_mean();
    }
    if decision == Decision::Queued {
        let keep = ask.flow.policy.on_resend == OnResend::Keep;
        let replaced =
            account.live(&ask.flow.name).filter(|token| !(keep && token.email.is(&ask.address)));
        for receipt_id in replaced.map(|token| token.receipt_id).collect::<Vec<_>>() {
            account.end(receipt_id, Ending::Superseded);
            receipt.supersedes_receipt_id = Some(receipt_id);
        }
    }
    account.file(ask.flow, receipt.clone(), ask.options, ask.binding);
    receipt
}

/// The first rule that applies, how long until it no longer would, and the snapshot.
fn weigh(account: &Account, ask: &Ask) -> (Decision, Option<Duration>, Snapshot) {
    let (now, policy, history) = (account.context.now, &ask.flow.policy, ask.history);
    let verified = account.user.has_verified(&ask.address);
    let domain = account.context.policy.domains.examine(&ask.address);
    let bounced = history.suppressions.contains(&SuppressionReason::Bounce.into());
    let complained = history.suppressions.contains(&SuppressionReason::Complaint.into());

    let usable: Vec<&Token> = account
        .live(&ask.flow.name)
        .filter(|token| can_be_used(account, token) && !history.never_arrived(token))
        .collect();
    let is_the_same = |token: &&&Token| {
        token.email.is(&ask.address)
            && token.options.method == ask.options.method
            && token.binding_hash == ask.binding
    };
    let same_email = usable.iter().rfind(is_the_same);
    let cooldown = same_email.and_then(|token| {
        time_until((token.created_at + policy.cooldown).min(token.expires_at), now)
    });

    let to_user = history.counted_for_user(policy.limit, now);
    let full_until = |times: &[Timestamp]| policy.limit.and_then(|limit| limit.full_until(times));
    let limited_until = if !verified {
        full_until(&to_user).max(full_until(&history.to_mailbox))
    } else if !ask.options.method.has_link() && is_out_of_guesses(account, &ask.flow.name) {
        // Another code would be of no use either, so nothing else would stop a flood of them.
        full_until(&to_user)
    } else {
        // Otherwise anyone could lock a user out of their reset by using up the limit.
        full_until(&to_user).min(usable.iter().map(|token| token.expires_at).max())
    };
    let limited = limited_until.and_then(|until| time_until(until, now));

    let decision = if account.user.is_suspended() {
        Decision::Suspended
    } else if ask.flow.effect == Effect::Verify && verified {
        Decision::AlreadyVerified
    } else if ask.taken_by_another {
        Decision::EmailTaken
    } else if !verified && account.context.policy.domains.refuses(domain) {
        Decision::AddressPolicy
    } else if bounced || (complained && !(verified && ask.flow.effect == Effect::Reset)) {
        Decision::Undeliverable
    } else if cooldown.is_some() {
        Decision::Cooldown
    } else if limited.is_some() {
        Decision::OverLimit
    } else {
        Decision::Queued
    };
    let wait = cooldown
        .max(limited)
        .filter(|_| matches!(decision, Decision::Cooldown | Decision::OverLimit));

    let snapshot = Snapshot::Request {
        rules: RulesInForce {
            ttl_seconds: policy.ttl.into(),
            cooldown_seconds: policy.cooldown.into(),
            limit: policy.limit.map(Into::into),
            on_resend: policy.on_resend,
            block_disposable: account.context.policy.domains.block_disposable,
        },
        facts: RequestFacts {
            method: ask.options.method,
            bound: ask.binding.is_some(),
            user_state: account.user.standing.state(),
            address_verified: verified,
            address_taken: ask.taken_by_another,
            domain,
            bounced,
            complained,
            same_email_queued_at: same_email.map(|token| token.created_at),
            usable_emails: usable.len(),
            recent_to_user: to_user.len(),
            recent_to_mailbox: history.to_mailbox.len(),
        },
    };
    (decision, wait, snapshot)
}

impl History {
    fn never_arrived(&self, token: &Token) -> bool {
        let lost = |delivery| {
            matches!(
                delivery,
                Some(DeliveryState::Failed | DeliveryState::Skipped | DeliveryState::Bounced)
            )
        };
        self.to_user
            .iter()
            .any(|email| email.receipt_id == token.receipt_id && lost(email.delivery.known()))
    }

    fn counted_for_user(&self, limit: Option<Limit>, now: Timestamp) -> Vec<Timestamp> {
        let counts = |email: &&EarlierEmail| {
            limit.is_some_and(|limit| email.created_at + limit.window > now)
                && !matches!(
                    email.delivery.known(),
                    Some(DeliveryState::Failed | DeliveryState::Skipped)
                )
        };
        self.to_user.iter().filter(counts).map(|email| email.created_at).collect()
    }
}

fn time_until(moment: Timestamp, now: Timestamp) -> Option<Duration> {
    (moment > now).then(|| moment.duration_since(now).unsigned_abs())
}
