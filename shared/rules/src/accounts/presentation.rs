//! Whether a presented link or code is honoured.

use std::time::Duration;

use jiff::Timestamp;

use super::{Grant, Honoured, Parties, codes, effects};
use crate::addresses::Address;
use crate::events::EventType;
use crate::flows::{Cause, Effect, Flow, Kind};
use crate::keys::Digest;
use crate::named::Open;
use crate::tokens::{Ending, OneTimeCode, Reason, Token};
use crate::users::{User, UserId};

/// How long a granted redeem can be repeated: enough for a retry or a double click.
pub const REPEAT_WINDOW: Duration = Duration::from_mins(1);

/// Who is presenting the credential, which decides what a second presentation gets.
#[derive(Clone, Copy)]
pub enum Presenter<'a> {
    /// Anybody. The answer proves nothing, so it can be repeated for as long as it stays true.
    /// `typed` is what they entered, where the page asks for the address.
    Public { typed: Option<&'a str> },
    /// The application, which will act on the answer.
    Application { binding: Option<Digest>, scope: Option<&'a str> },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Use,
    /// Answers as a use would, and leaves the token as it is.
    Look,
    /// The confirm page's button, which uses a token only if nobody else has to act on it.
    Press,
}

/// What is being claimed about a token.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub flow: &'a Flow,
    /// Without one, the token was found by its link.
    pub code: Option<&'a OneTimeCode>,
    pub presenter: Presenter<'a>,
    pub purpose: Purpose,
}

/// A refusal changes nothing, except that a wrong code is counted.
pub fn present(parties: &mut Parties, token: Token, attempt: Attempt) -> Result<Grant, Reason> {
    let Attempt { flow, code, presenter, purpose } = attempt;
    let now = parties.owner(&token).ok_or(Reason::Unknown)?.context.now;
    if token.options.external && purpose != Purpose::Press {
        return Err(Reason::WrongFlow);
    }
    check_owner(parties, &token, flow)?;
    if let Presenter::Application { scope: Some(scope), .. } = presenter
        && token.options.scope.as_deref() != Some(scope)
    {
        return Err(Reason::ScopeMismatch);
    }
    if let Some(code) = code {
        if token.is_live(now) {
            check_binding(&token, presenter)?;
        }
        codes::compare(parties.owner(&token).ok_or(Reason::Unknown)?, &token, code)?;
    }
    let honoured = judge(parties, &token, attempt, now)?;
    let is_passed_on = flow.hands_over() || token.options.hand_over || token.options.external;
    let untouched = purpose == Purpose::Look || (purpose == Purpose::Press && is_passed_on);
    let mut grant = describe(parties, token, flow, honoured, untouched);
    let owner = parties.owner(&grant.token).ok_or(Reason::Unknown)?;
    match honoured {
        _ if grant.token.options.external => effects::open(owner, &grant.token),
        _ if untouched => {}
        Honoured::Repeat => owner.emit(EventType::VerificationReplayed, Some(&grant.token)),
        Honoured::FirstUse => {
            grant.queued = effects::spend(parties, flow, &grant, presenter.binding())
        }
    }
    Ok(grant)
}

/// What would stop the email's own recipient from using it, apart from a mistake of theirs.
pub fn obstacle(parties: &Parties, token: &Token, flow: &Flow, now: Timestamp) -> Option<Reason> {
    let presenter = Presenter::Application { binding: token.binding_hash, scope: None };
    let attempt = Attempt { flow, code: None, presenter, purpose: Purpose::Look };
    check_owner(parties, token, flow).and_then(|()| judge(parties, token, attempt, now)).err()
}

/// For the caller who was granted, as their idempotency key proves. That is not enough once the
/// grant has been taken back.
pub fn grant_again(
    parties: &Parties,
    token: Token,
    flow: &Flow,
    now: Timestamp,
) -> Result<Grant, Reason> {
    check_owner(parties, &token, flow)?;
    if !grant_stands(parties, &token, now) {
        return Err(Reason::Used);
    }
    Ok(describe(parties, token, flow, Honoured::Repeat, false))
}

impl Presenter<'_> {
    fn binding(self) -> Option<Digest> {
        match self {
            Self::Application { binding, .. } => binding,
            Self::Public { .. } => None,
        }
    }
}

/// The user whose account the token acts on. For a sign-up link, that is whoever has the address.
fn affected<'p>(parties: &'p Parties, token: &Token) -> Option<&'p User> {
    let user = parties.account.as_ref().map(|account| &account.user);
    user.filter(|_| token.user_id.is_some() || token.options.sign_up)
}

fn describe(
    parties: &Parties,
    token: Token,
    flow: &Flow,
    honoured: Honoured,
    untouched: bool,
) -> Grant {
    let (user_id, newly_verified) = match (honoured, affected(parties, &token)) {
        (Honoured::Repeat, _) => (token.granted_user().cloned(), token.newly_verified),
        (Honoured::FirstUse, Some(user)) => (
            Some(user.user_id.clone()),
            flow.kind() == Kind::Account && !user.has_verified(&token.email),
        ),
        (Honoured::FirstUse, None) => {
            // Someone who has merely registered the address must not receive what was sent to it.
            let holder = parties.account.as_ref().map(|account| &account.user);
            (
                holder
                    .filter(|user| user.has_verified(&token.email))
                    .map(|user| user.user_id.clone()),
                false,
            )
        }
    };
    Grant { user_id, token, newly_verified, honoured, untouched, queued: None }
}

fn judge(
    parties: &Parties,
    token: &Token,
    attempt: Attempt,
    now: Timestamp,
) -> Result<Honoured, Reason> {
    if let Presenter::Public { typed: Some(typed) } = attempt.presenter
        && !typed.parse::<Address>().is_ok_and(|typed| typed.is(&token.email))
    {
        return Err(Reason::BindingMismatch);
    }
    if !token.is_live(now) {
        return if may_repeat(parties, token, attempt, now) {
            Ok(Honoured::Repeat)
        } else {
            Err(cause_of_death(token))
        };
    }
    // It had no user who could revoke it, so it is compared with the last time that they did so.
    let user = affected(parties, token);
    if token.user_id.is_none()
        && user.is_some_and(|user| user.links_valid_from > Some(token.created_at))
    {
        return Err(Reason::Revoked);
    }
    check_binding(token, attempt.presenter)?;
    if token
        .address_holder
        .as_ref()
        .is_some_and(|holder| Some(&holder.user_id) != token.user_id.as_ref())
    {
        return Err(Reason::EmailTaken);
    }
    Ok(Honoured::FirstUse)
}

fn check_owner(parties: &Parties, token: &Token, flow: &Flow) -> Result<(), Reason> {
    if token.flow != flow.name {
        Err(Reason::WrongFlow)
    } else if affected(parties, token).is_some_and(User::is_suspended)
        && flow.ended_by.contains(&Cause::Suspended)
    {
        Err(Reason::UserSuspended)
    } else {
        Ok(())
    }
}

fn check_binding(token: &Token, presenter: Presenter) -> Result<(), Reason> {
    match presenter {
        Presenter::Application { binding, .. }
            if token.binding_hash.is_some() && token.binding_hash != binding =>
        {
            Err(Reason::BindingMismatch)
        }
        _ => Ok(()),
    }
}

fn may_repeat(parties: &Parties, token: &Token, attempt: Attempt, now: Timestamp) -> bool {
    match (attempt.presenter, affected(parties, token)) {
        (Presenter::Application { binding, .. }, _) => {
            binding.is_some() && binding == token.binding_hash && grant_stands(parties, token, now)
        }
        (Presenter::Public { .. }, Some(user)) if attempt.flow.effect == Effect::Verify => {
            user.has_verified(&token.email)
        }
        (Presenter::Public { .. }, Some(user)) => {
            !attempt.flow.hands_over() && token.is_used() && user.email.is(&token.email)
        }
        (Presenter::Public { .. }, None) => false,
    }
}

/// Whether the token was used a moment ago, and nothing has taken that back since.
fn grant_stands(parties: &Parties, token: &Token, now: Timestamp) -> bool {
    let Some(used_at) = token.ended_at.filter(|_| token.is_used()) else { return false };
    let user = parties.account.as_ref().map(|account| &account.user);
    let is_upheld_by = |granted: &UserId| {
        user.is_some_and(|user| user.user_id == *granted && user.grants_valid_from <= Some(used_at))
    };
    now < used_at + REPEAT_WINDOW && token.granted_user().is_none_or(is_upheld_by)
}

fn cause_of_death(token: &Token) -> Reason {
    match token.ending.as_ref().map(Open::known) {
        Some(Some(Ending::Used)) => Reason::Used,
        Some(Some(Ending::Superseded)) => Reason::Superseded,
        Some(Some(Ending::Revoked) | None) => Reason::Revoked,
        None => Reason::Expired,
    }
}
