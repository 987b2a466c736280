//! The flows that every installation has. A new one needs an entry here and its phrases.

use std::time::Duration;

use super::Cause::*;
use super::{
    Carries, Cause, Confirm, Effect, Flow, FlowName, FlowPolicy, Method, Recipient, Urgency,
};

use crate::limits::Limit;

const ROUTINE: &[Cause] = &[Requested, Suspended, AddressChanged, ChangeUndone, AnotherLinkUsed];
/// For whatever lets its holder do something, which a reset has to take from a thief.
pub(super) const ROUTINE_OR_RESET: &[Cause] =
    &[Requested, Suspended, AddressChanged, ChangeUndone, AnotherLinkUsed, PasswordReset];

pub(super) fn all() -> Vec<Flow> {
    let hours = Duration::from_hours;
    vec![
        Flow {
            effect: Effect::Verify,
            ended_by: ROUTINE,
            ..base("email_verification", "ev", "verification email", hours(24))
        },
        Flow {
            effect: Effect::Reset,
            ..base("password_reset", "pr", "password reset email", hours(1))
        },
        Flow {
            effect: Effect::SignIn,
            ..base("magic_link", "ml", "magic link email", Duration::from_mins(15))
        },
        Flow {
            sent_to: Recipient::NewAddress,
            effect: Effect::ChangeAddress,
            // Whoever registered the address first may have a change pending, to take it back.
            ended_by: Cause::ALL,
            ..base("email_change", "ec", "change-of-address email", hours(1))
        },
        Flow {
            sent_to: Recipient::FormerAddress,
            carries: Carries::Link,
            effect: Effect::UndoChange,
            // It is the owner's defence against a thief, so routine revocations spare it.
            ended_by: &[ChangeUndone],
            urgency: Urgency::Like(Duration::from_mins(15)),
            policy: FlowPolicy { confirm: Confirm::Typed, ..FlowPolicy::lasting(hours(7 * 24)) },
            ..base("email_change_undo", "eu", "notice of the address change", hours(7 * 24))
        },
        Flow {
            sent_to: Recipient::Address,
            unsolicited: true,
            ..proof("invitation", "in", "invitation", hours(7 * 24))
        },
        Flow {
            sent_to: Recipient::Address,
            ..proof("address_confirmation", "ac", "address confirmation email", hours(1))
        },
        Flow {
            carries: Carries::LinkOrCode { default: Method::Code },
            needs_scope: true,
            policy: FlowPolicy {
                limit: Some(Limit { count: 20, window: hours(1) }),
                ..FlowPolicy::lasting(Duration::from_mins(10))
            },
            ..proof("step_up", "su", "step-up email", Duration::from_mins(10))
        },
        proof("account_deletion", "ad", "account deletion email", hours(1)),
        notice("password_changed", "notice of a password change"),
        notice("sign_in_method_changed", "notice of a changed sign-in method"),
        notice("new_sign_in", "notice of a new sign-in"),
        // A stranger can cause this one, so it keeps the usual limit.
        Flow {
            policy: FlowPolicy::lasting(hours(1)),
            unsolicited: true,
            ..notice("account_exists", "notice that the account exists")
        },
        Flow {
            sent_to: Recipient::Address,
            urgency: Urgency::ByLifetime,
            is_for_the_rest: true,
            ..notice("other_email", "general email")
        },
    ]
}

pub(super) fn proof(name: &'static str, letters: &str, noun: &str, ttl: Duration) -> Flow {
    Flow { effect: Effect::Prove, ..base(name, letters, noun, ttl) }
}

/// It has no limit, so that a thief cannot silence it by using one up.
pub(super) fn notice(name: &'static str, noun: &str) -> Flow {
    let ttl = Duration::from_hours(24);
    Flow {
        carries: Carries::Nothing,
        effect: Effect::Notify,
        ended_by: &[],
        urgency: Urgency::Like(Duration::from_hours(1)),
        policy: FlowPolicy { limit: None, ..FlowPolicy::lasting(ttl) },
        ..base(name, "", noun, ttl)
    }
}

fn base(name: &'static str, letters: &str, noun: &str, ttl: Duration) -> Flow {
    Flow {
        name: FlowName::new(name),
        token_prefix: format!("cf{letters}"),
        noun: noun.into(),
        sent_to: Recipient::User,
        carries: Carries::LinkOrCode { default: Method::Link },
        effect: Effect::SignIn,
        ended_by: ROUTINE_OR_RESET,
        urgency: Urgency::ByLifetime,
        needs_scope: false,
        unsolicited: false,
        is_for_the_rest: false,
        declared: false,
        policy: FlowPolicy::lasting(ttl),
    }
}
