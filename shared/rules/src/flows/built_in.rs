//! The flows that every installation has. A new one needs an entry here and its phrases.

use std::time::Duration;

use super::Cause::*;
use super::{
    Carries, Cause, Confirm, Effect, Flow, FlowName, FlowPolicy, Method, Recipient, Urgency,
};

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
            policy: FlowPolicy { confirm: Confirm::Typed, ..FlowPolicy::lasting(hours(7 * 24)) },
            ..base("email_change_undo", "eu", "notice of the address change", hours(7 * 24))
        },
    ]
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
        policy: FlowPolicy::lasting(ttl),
    }
}
