//! What using a token does to the account, effect by effect.

use uuid::Uuid;

use super::Account;
use crate::events::EventType;
use crate::flows::{Cause, Effect, Flow, Method};
use crate::keys::Digest;
use crate::receipts::snapshot::{Snapshot, UndoFacts, UndoRules};
use crate::receipts::{Decision, Options};
use crate::tokens::Token;

/// Every flow proves the mailbox that it was sent to.
pub(super) fn would_verify(account: &Account, token: &Token) -> bool {
    !account.user.has_verified(&token.email)
}

/// Returns the receipt of an email that this queued.
pub(super) fn spend(
    account: &mut Account,
    flow: &Flow,
    token: &Token,
    binding: Option<Digest>,
) -> Option<Uuid> {
    account.mark_used(token.receipt_id, would_verify(account, token), binding);
    account.emit(EventType::VerificationConsumed, Some(token), None);
    let mut queued = None;
    match flow.effect {
        Effect::Verify | Effect::SignIn => {
            account.revoke_chosen(Cause::AnotherLinkUsed, |other| other.flow == token.flow);
        }
        Effect::Reset => {
            account.void_grants();
            account.revoke(Cause::PasswordReset);
        }
        Effect::ChangeAddress => queued = change_address(account, token),
        Effect::UndoChange => {
            account.void_grants();
            // An earlier undo link went to an earlier owner, whose claim is the better one.
            account.revoke_chosen(Cause::ChangeUndone, |other| {
                other.flow != token.flow || other.attempt_number > token.attempt_number
            });
            account.set_address(&token.email);
            account.emit(EventType::EmailChangeUndone, Some(token), None);
        }
    }
    account.verify(Some(token));
    queued
}

fn change_address(account: &mut Account, token: &Token) -> Option<Uuid> {
    let old = account.user.email.clone();
    let was_verified = account.user.has_verified(&old);
    account.change_address(&token.email, Some(token));
    if !was_verified {
        return None;
    }
    // No policy applies: a thief must not be able to silence the notice by using up a limit.
    let flow = account.context.policy.flows.undo();
    let snapshot = Snapshot::Undo {
        rules: UndoRules { ttl_seconds: flow.policy.ttl.as_secs() },
        facts: UndoFacts { method: Method::Link, change_receipt_id: token.receipt_id },
    };
    let receipt = account.draft_receipt(&flow.name, &old, Decision::Queued, snapshot);
    let receipt_id = receipt.receipt_id;
    let options = Options {
        link_url: token.options.undo_link_url.clone(),
        locale: token.options.locale.clone(),
        variables: token.options.variables.clone(),
        new_email: Some(token.email.clone()),
        ..Options::default()
    };
    account.file(flow, receipt, options, None);
    Some(receipt_id)
}
