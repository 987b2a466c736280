//! What using a token does, effect by effect.

use uuid::Uuid;

use super::changes::OpenedLink;
use super::subject::{Sending, Use};
use super::{Account, Grant, Parties, Subject};
use crate::events::EventType;
use crate::flows::{Cause, Effect, Flow, Method};
use crate::keys::Digest;
use crate::receipts::snapshot::{Snapshot, UndoFacts, UndoRules};
use crate::receipts::{Decision, Options};
use crate::suppressions::address_hash;
use crate::tokens::Token;

/// Returns the receipt of an email that this queued.
pub(super) fn spend(
    parties: &mut Parties,
    flow: &Flow,
    grant: &Grant,
    binding: Option<Digest>,
) -> Option<Uuid> {
    let (token, user_id) = (&grant.token, grant.user_id.clone());
    let owner = parties.owner(token)?;
    owner.mark_used(
        token,
        Use { newly_verified: grant.newly_verified, binding, granted_to: user_id.clone() },
    );
    let event = owner.context.event(EventType::VerificationConsumed);
    owner.changes.events.push(event.about(user_id.as_ref(), &token.flow, Some(token.receipt_id)));
    note_arrival(owner, token);

    let is_rival = |other: &Token| other.flow == token.flow && other.competes_with(&token.options);
    let queued = match flow.effect {
        Effect::Prove | Effect::Notify => {
            owner.revoke_chosen(Cause::AnotherLinkUsed, is_rival);
            return None;
        }
        Effect::Verify | Effect::SignIn => {
            for subject in parties.subjects() {
                subject.revoke_chosen(Cause::AnotherLinkUsed, is_rival);
            }
            if flow.effect == Effect::SignIn {
                parties.account.as_mut()?.void_sign_up_links();
            }
            None
        }
        Effect::Reset => {
            parties.account.as_mut()?.revoke_everything(Cause::PasswordReset);
            None
        }
        Effect::ChangeAddress => change_address(parties.account.as_mut()?, token),
        Effect::UndoChange => {
            undo_change(parties.account.as_mut()?, token);
            None
        }
    };
    parties.account.as_mut()?.verify(Some(token));
    queued
}

/// Another system's link is that system's to use. All that is known here is the first press.
pub(super) fn open(subject: &mut Subject, token: &Token) {
    if token.opened_at.is_none() {
        subject
            .changes
            .opened
            .push(OpenedLink { receipt_id: token.receipt_id, opened_at: subject.context.now });
        subject.emit(EventType::LinkOpened, Some(token));
        note_arrival(subject, token);
    }
}

/// An email that was sent in spite of a bounce, and was read, shows that the mailbox works again.
fn note_arrival(subject: &mut Subject, token: &Token) {
    if token.options.after_a_bounce {
        subject.changes.lifted_bounces.push(address_hash(&token.email));
    }
}

fn change_address(account: &mut Account, token: &Token) -> Option<Uuid> {
    let old = account.user.email.clone();
    let was_verified = account.user.has_verified(&old);
    account.change_address(&token.email, Some(token));
    if !was_verified {
        return None;
    }
    // No limit applies: a thief must not be able to silence the notice by using one up.
    let policy = account.subject.context.policy;
    let (flow, is_listed) = (policy.flows.undo(), policy.domains.may_send_to(&old));
    let decision = if is_listed { Decision::Queued } else { Decision::AddressPolicy };
    let snapshot = Snapshot::Undo {
        rules: UndoRules { ttl_seconds: flow.policy.ttl.as_secs() },
        facts: UndoFacts { method: Method::Link, change_receipt_id: token.receipt_id },
    };
    let options = Options {
        link_url: token.options.undo_link_url.clone(),
        locale: token.options.locale.clone(),
        time_zone: token.options.time_zone.clone(),
        variables: token.options.variables.clone(),
        brand: token.options.brand.clone(),
        brand_is_stored: token.options.brand_is_stored,
        new_email: Some(token.email.clone()),
        ..Options::default()
    };
    let mut receipt = account.subject.draft_receipt(&flow.name, &old, &options, decision, snapshot);
    receipt.language = token.language.clone();
    let receipt_id = receipt.receipt_id;
    account.subject.file(flow, receipt, Sending { options, ..Sending::default() });
    is_listed.then_some(receipt_id)
}

fn undo_change(account: &mut Account, token: &Token) {
    account.void_links();
    // An earlier undo link went to an earlier owner, whose claim is the better one.
    account.subject.revoke_chosen(Cause::ChangeUndone, |other| {
        other.flow != token.flow || other.attempt_number > token.attempt_number
    });
    account.set_address(&token.email);
    account.subject.emit(EventType::EmailChangeUndone, Some(token));
}
