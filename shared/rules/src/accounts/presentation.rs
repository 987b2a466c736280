//! Whether a presented link or code is honoured.

use std::time::Duration;

use jiff::Timestamp;
use uuid::Uuid;

use super::Account;
use super::effects;
use crate::addresses::Address;
use crate::events::EventType;
use crate::flows::{Cause, Effect, Flow, FlowName};
use crate::keys::Digest;
use crate::named::Open;
use crate::tokens::{Ending, OneTimeCode, Reason, Token};
use crate::users::UserId;

const TRIES_PER_CODE: u32 = 5;
/// How long a granted redeem can be repeated: enough for a retry or a double click.
pub const REPEAT_WINDOW: Duration = Duration::from_mins(1);

/// Who is presenting the credential, which decides what a second presentation gets.
#[derive(Clone, Copy)]
pub enum Presenter<'a> {
    /// Anybody. The answer proves nothing, so it can be repeated for as long as it stays true.
    /// `typed` is what they entered, where the page asks for the address.
    Public { typed: Option<&'a str> },
    /// The application, which will act on the answer.
    Application { binding: Option<Digest> },
}

impl Presenter<'_> {
    fn binding(self) -> Option<Digest> {
        match self {
            Self::Application { binding } => binding,
            Self::Public { .. } => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Honoured {
    FirstUse,
    Repeat,
}

pub struct Grant {
    pub user_id: UserId,
    pub token: Token,
    pub newly_verified: bool,
    pub honoured: Honoured,
    /// The receipt of an email that the use queued.
    pub queued: Option<Uuid>,
}

/// What is being claimed about a token.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub flow: &'a Flow,
    /// Without one, the token was found by its link.
    pub code: Option<&'a OneTimeCode>,
    pub presenter: Presenter<'a>,
    /// Answers as a use would, without using the token.
    pub only_looking: bool,
}

/// A refusal changes nothing, except that a wrong code is counted.
pub fn present(account: &mut Account, token: Token, attempt: Attempt) -> Result<Grant, Reason> {
    let Attempt { flow, code, presenter, only_looking } = attempt;
    check_owner(account, &token, flow)?;
    if let Some(code) = code {
        compare(account, &token, code, presenter)?;
    }
    let honoured = judge(account, &token, flow, presenter)?;
    let newly_verified = match honoured {
        Honoured::Repeat => token.newly_verified,
        Honoured::FirstUse => effects::would_verify(account, &token),
    };
    let mut queued = None;
    match honoured {
        _ if only_looking => {}
        Honoured::Repeat => account.emit(EventType::VerificationReplayed, Some(&token), None),
        Honoured::FirstUse => queued = effects::spend(account, flow, &token, presenter.binding()),
    }
    Ok(Grant { user_id: account.user.user_id.clone(), token, newly_verified, honoured, queued })
}

/// For the caller who was granted, as their idempotency key proves. That is not enough once the
/// grant has been taken back.
pub fn grant_again(account: &Account, token: Token, flow: &Flow) -> Result<Grant, Reason> {
    check_owner(account, &token, flow)?;
    if !grant_stands(account, &token) {
        return Err(Reason::Used);
    }
    Ok(Grant {
        user_id: account.user.user_id.clone(),
        newly_verified: token.newly_verified,
        token,
        honoured: Honoured::Repeat,
        queued: None,
    })
}

fn judge(
    account: &Account,
    token: &Token,
    flow: &Flow,
    presenter: Presenter,
) -> Result<Honoured, Reason> {
    if let Presenter::Public { typed: Some(typed) } = presenter
        && !typed.parse::<Address>().is_ok_and(|typed| typed.is(&token.email))
    {
        return Err(Reason::BindingMismatch);
    }
    if !token.is_live(account.context.now) {
        return if may_repeat(account, token, flow, presenter) {
            Ok(Honoured::Repeat)
        } else {
            Err(cause_of_death(token))
        };
    }
    check_binding(token, presenter)?;
    if token.address_holder.as_ref().is_some_and(|holder| holder.user_id != account.user.user_id) {
        return Err(Reason::EmailTaken);
    }
    Ok(Honoured::FirstUse)
}

/// Compares a code with the flow's newest, and counts a wrong one. Everything that can refuse
/// without comparing comes first, so that no guess is free.
fn compare(
    account: &mut Account,
    token: &Token,
    code: &OneTimeCode,
    presenter: Presenter,
) -> Result<(), Reason> {
    if token.is_live(account.context.now) {
        check_binding(token, presenter)?;
    }
    let now = account.context.now;
    if token.wrong_tries >= TRIES_PER_CODE || is_out_of_guesses(account, &token.flow) {
        return Err(Reason::TooManyTries);
    }
    let key = account
        .context
        .keys
        .find(&token.key_id)
        .filter(|_| token.code_expires_at > Some(now))
        .ok_or(Reason::Expired)?;
    if Some(code.hash(key, token.receipt_id)) == token.code_hash {
        return Ok(());
    }
    let recent = recent_wrong_codes(account, &token.flow).chain([now]).collect();
    account.user.wrong_codes.insert(token.flow.clone(), recent);
    account.count_wrong_try(token);
    Err(Reason::WrongCode)
}

fn recent_wrong_codes(account: &Account, flow: &FlowName) -> impl Iterator<Item = Timestamp> {
    let times = account.user.wrong_codes.get(flow).into_iter().flatten().copied();
    times.filter(|&time| {
        account
            .context
            .policy
            .code_limit
            .is_some_and(|limit| time + limit.window > account.context.now)
    })
}

/// Whether `CODE_LIMIT` stops every code of the flow, a new one too.
pub(super) fn is_out_of_guesses(account: &Account, flow: &FlowName) -> bool {
    let wrong = recent_wrong_codes(account, flow).count();
    account.context.policy.code_limit.is_some_and(|limit| wrong as i64 >= limit.count)
}

/// Of a live token. One with only a code is of no use once that code cannot match.
pub(super) fn can_be_used(account: &Account, token: &Token) -> bool {
    let newest_code = account.live(&token.flow).rfind(|other| other.code_hash.is_some());
    token.options.method.has_link()
        || (newest_code.is_some_and(|newest| newest.receipt_id == token.receipt_id)
            && token.wrong_tries < TRIES_PER_CODE
            && account.context.keys.find(&token.key_id).is_some()
            && !is_out_of_guesses(account, &token.flow))
}

fn check_owner(account: &Account, token: &Token, flow: &Flow) -> Result<(), Reason> {
    if token.flow != flow.name {
        Err(Reason::WrongFlow)
    } else if account.user.is_suspended() && flow.ended_by.contains(&Cause::Suspended) {
        Err(Reason::UserSuspended)
    } else {
        Ok(())
    }
}

fn check_binding(token: &Token, presenter: Presenter) -> Result<(), Reason> {
    match presenter {
        Presenter::Application { binding }
            if token.binding_hash.is_some() && token.binding_hash != binding =>
        {
            Err(Reason::BindingMismatch)
        }
        _ => Ok(()),
    }
}

fn may_repeat(account: &Account, token: &Token, flow: &Flow, presenter: Presenter) -> bool {
    match (presenter, flow.effect) {
        (Presenter::Application { binding }, _) => {
            binding.is_some() && binding == token.binding_hash && grant_stands(account, token)
        }
        (Presenter::Public { .. }, Effect::Verify) => account.user.has_verified(&token.email),
        (Presenter::Public { .. }, _) => {
            !flow.hands_over() && token.is_used() && account.user.email.is(&token.email)
        }
    }
}

/// Whether the token was used a moment ago, and nothing has taken that back since.
fn grant_stands(account: &Account, token: &Token) -> bool {
    let used_at = token.ended_at.filter(|_| token.is_used());
    used_at.is_some_and(|used_at| {
        account.context.now < used_at + REPEAT_WINDOW
            && account.user.grants_valid_from <= Some(used_at)
    })
}

fn cause_of_death(token: &Token) -> Reason {
    match token.ending.as_ref().map(Open::known) {
        Some(Some(Ending::Used)) => Reason::Used,
        Some(Some(Ending::Superseded)) => Reason::Superseded,
        Some(Some(Ending::Revoked) | None) => Reason::Revoked,
        None => Reason::Expired,
    }
}
