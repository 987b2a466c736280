//! Guessing at codes, and what stops it.

use jiff::Timestamp;

use super::Subject;
use crate::context::Context;
use crate::flows::FlowName;
use crate::tokens::{OneTimeCode, Reason, Token};

pub const TRIES_PER_CODE: u32 = 5;

/// Compares a code with the newest one, and counts a wrong one. Everything that can refuse without
/// comparing comes first, so that no guess is free.
pub(super) fn compare(
    subject: &mut Subject,
    token: &Token,
    code: &OneTimeCode,
) -> Result<(), Reason> {
    let Context { now, keys, .. } = subject.context;
    if token.wrong_tries >= TRIES_PER_CODE || is_out_of_guesses(subject, &token.flow) {
        return Err(Reason::TooManyTries);
    }
    let key = keys
        .find(&token.key_id)
        .filter(|_| token.code_expires_at > Some(now))
        .ok_or(Reason::Expired)?;
    if Some(code.hash(key, token.receipt_id)) == token.code_hash {
        return Ok(());
    }
    let recent = recent_wrong_codes(subject, &token.flow).chain([now]).collect();
    subject.tally.wrong_codes.insert(token.flow.clone(), recent);
    subject.count_wrong_try(token);
    Err(Reason::WrongCode)
}

fn recent_wrong_codes(subject: &Subject, flow: &FlowName) -> impl Iterator<Item = Timestamp> {
    let (now, limit) = (subject.context.now, subject.context.policy.code_limit);
    let times = subject.tally.wrong_codes.get(flow).into_iter().flatten().copied();
    times.filter(move |&time| limit.is_some_and(|limit| time + limit.window > now))
}

/// Until when `CODE_LIMIT` stops every code of the flow, in every scope, and a new one too.
pub fn codes_locked_until(subject: &Subject, flow: &FlowName) -> Option<Timestamp> {
    let wrong: Vec<_> = recent_wrong_codes(subject, flow).collect();
    subject.context.policy.code_limit?.full_until(&wrong)
}

pub(super) fn is_out_of_guesses(subject: &Subject, flow: &FlowName) -> bool {
    codes_locked_until(subject, flow).is_some()
}

/// Of a live token. One with only a code of ours is of no use once that code cannot match.
pub(super) fn can_be_used(subject: &Subject, token: &Token) -> bool {
    let is_newest = || {
        let newest = subject
            .live(&token.flow)
            .rfind(|other| other.code_hash.is_some() && other.options.scope == token.options.scope);
        newest.is_some_and(|newest| newest.receipt_id == token.receipt_id)
    };
    token.options.method.has_link()
        || token.options.external
        || (is_newest()
            && token.wrong_tries < TRIES_PER_CODE
            && subject.context.keys.find(&token.key_id).is_some()
            && !is_out_of_guesses(subject, &token.flow))
}
