//! Stored reasons, in words for someone who has not read the manual.

use counterfoil_rules::delivery::DeliveryReason;
use counterfoil_rules::flows::Cause;
use counterfoil_rules::receipts::snapshot::{PolicySnapshot, Snapshot};
use counterfoil_rules::receipts::{Decision, Receipt};
use counterfoil_rules::tokens::Reason;

pub(crate) use super::wording::{counted, span, time};

/// Why a request sent nothing. From the snapshot, and so by the rules that were in force then.
pub(crate) fn rule(receipt: &Receipt) -> String {
    let unexplained = || format!("the decision was {}", receipt.decision);
    let snapshot = receipt.policy_snapshot.read();
    // Nothing else stops an undo email.
    let is_listed = matches!(&snapshot, Some(Snapshot::Request { facts, .. }) if !facts.not_listed);
    if receipt.decision == Decision::AddressPolicy && !is_listed {
        return "this installation sends only to certain recipients (ONLY_SEND_TO)".into();
    }
    let Some(Snapshot::Request { rules, facts }) = snapshot else {
        return unexplained();
    };
    let listed = |cause| format!("{cause}, which put it on the suppression list");
    match receipt.decision.known() {
        Some(Decision::Suspended) => "the user was suspended".into(),
        Some(Decision::AlreadyVerified) => "the address was already verified".into(),
        Some(Decision::EmailTaken) => "another user holds that address".into(),
        Some(Decision::AddressPolicy) if facts.domain.domain_blocked => {
            "its domain is blocked (BLOCKED_DOMAINS)".into()
        }
        Some(Decision::AddressPolicy) if !facts.domain.domain_allowed => {
            "its domain is not among those allowed (ALLOWED_DOMAINS)".into()
        }
        Some(Decision::AddressPolicy) => {
            "its domain gives out disposable addresses (BLOCK_DISPOSABLE)".into()
        }
        Some(Decision::Undeliverable) if facts.blocked_by_hand => {
            "the address had been put on the suppression list by hand".into()
        }
        Some(Decision::Undeliverable) if facts.bounced => {
            listed("an earlier email to this address bounced")
        }
        Some(Decision::Undeliverable) if facts.complained => {
            listed("an earlier email to this address was reported as spam")
        }
        Some(Decision::Undeliverable) => "the address was on the suppression list".into(),
        Some(Decision::Cooldown) => format!(
            "the same email had been queued within the cooldown of {} ({}){}",
            span(rules.cooldown_seconds.0),
            receipt.flow.setting("COOLDOWN"),
            if facts.method.is_some() { " and could still be used" } else { "" }
        ),
        Some(Decision::OverLimit) if let Some(limit) = rules.limit => format!(
            "the limit of {} in {} had been reached ({})",
            limit.count,
            span(limit.window_seconds.0),
            receipt.flow.setting("LIMIT")
        ),
        Some(Decision::OverBudget) => {
            "the budget for emails to unverified addresses had been spent (SEND_BUDGET, or the brand's own)".into()
        }
        _ => unexplained(),
    }
}

/// From the snapshot of the receipt that revoked it.
pub(super) fn revocation(snapshot: Option<&PolicySnapshot>) -> &'static str {
    let Some(Snapshot::Revocation { cause }) = snapshot.and_then(PolicySnapshot::read) else {
        return "it was revoked";
    };
    match cause {
        Cause::Requested => "the application revoked it",
        Cause::Suspended => "the user was suspended",
        Cause::AddressChanged => "the user's address changed",
        Cause::ChangeUndone => "an address change was undone",
        Cause::BecameVerified => "the user's present address was verified",
        Cause::Restored => "the database was restored from a backup",
        Cause::PasswordReset => "a password reset was used",
        Cause::AnotherLinkUsed => "another link of the same kind was used",
    }
}

pub(super) fn refusal(name: &str) -> String {
    let Ok(reason) = name.parse() else { return format!("of the reason {name}") };
    let words = match reason {
        Reason::Unknown => "it matched no email",
        Reason::Expired => "it had expired",
        Reason::Used => "it had already been used",
        Reason::Superseded => "a newer email had replaced it",
        Reason::Revoked => "it had been revoked",
        Reason::WrongFlow => "it was presented for another kind of email",
        Reason::WrongCode => "the code was wrong",
        Reason::TooManyTries => "too many wrong codes had been tried",
        Reason::BindingMismatch => {
            "it was opened in another browser than the one that asked, or the wrong address was typed"
        }
        Reason::ScopeMismatch => "it was presented for something other than what it approves",
        Reason::UserSuspended => "the user was suspended",
        Reason::EmailTaken => "another user had taken the new address",
    };
    words.into()
}

/// The reason of a try or a delivery. One without a gloss is shown as it is.
pub(crate) fn provider(reason: Option<&DeliveryReason>) -> String {
    let Some(reason) = &reason.map(ToString::to_string) else { return "no reason given".into() };
    match (super::glossary::reason(reason), reason.strip_prefix("smtp_")) {
        (Some(gloss), _) => format!("{gloss} ({reason})"),
        (None, Some(reply)) => {
            let answer = format!("the mail server answered {}", reply.replace('_', " "));
            let gloss = super::glossary::smtp_reply(reply);
            gloss.map_or(answer.clone(), |gloss| format!("{gloss} ({answer})"))
        }
        (None, None) => reason.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_rules::delivery::KnownReason;

    use super::*;

    #[test]
    fn every_reason_of_this_release_has_words() {
        for reason in KnownReason::ALL {
            assert!(super::super::glossary::reason(reason.name()).is_some(), "{reason}");
        }
    }

    #[test]
    fn a_reply_is_put_into_words_only_where_its_code_says_enough() {
        for (reason, words) in [
            ("smtp_550_5.1.1", "no such mailbox (the mail server answered 550 5.1.1)"),
            ("smtp_452_4.2.2", "the mailbox is full (the mail server answered 452 4.2.2)"),
            ("smtp_550", "the mail server answered 550"),
            ("from_a_later_release", "from_a_later_release"),
        ] {
            assert_eq!(provider(Some(&DeliveryReason::named(reason.into()))), words);
        }
    }
}
