//! Stored reasons and times, in words for someone who has not read the manual.

use std::time::Duration;

use counterfoil_rules::delivery::{DeliveryReason, KnownReason};
use counterfoil_rules::flows::Cause;
use counterfoil_rules::named::Open;
use counterfoil_rules::tokens::Reason;
use jiff::Timestamp;

pub(crate) fn time(moment: Timestamp) -> String {
    moment.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub(crate) fn span(seconds: f64) -> String {
    humantime::format_duration(Duration::from_secs(seconds.ceil() as u64)).to_string()
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn revocation(cause: Cause) -> &'static str {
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

pub(crate) fn refusal(reason: Reason) -> &'static str {
    match reason {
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
    }
}

/// The reason of a try or a delivery. One without a gloss is shown as it is.
pub(crate) fn provider(reason: Option<&DeliveryReason>) -> String {
    let Some(reason) = reason else { return "no reason given".into() };
    let gloss = match reason {
        Open::Known(known) => gloss_of_known(*known),
        Open::Other(code) if let Some(reply) = code.strip_prefix("smtp_") => {
            return format!("the mail server answered {}", reply.replace('_', " "));
        }
        Open::Other(code) => gloss_of_code(code),
    };
    gloss.map_or_else(|| reason.to_string(), |gloss| format!("{gloss} ({reason})"))
}

fn gloss_of_known(reason: KnownReason) -> Option<&'static str> {
    Some(match reason {
        KnownReason::Timeout => "no answer came in time",
        KnownReason::LeaseLapsed => "the sender stopped before it could record the answer",
        KnownReason::ConnectionFailed => "the provider could not be reached",
        KnownReason::ConnectionLost => "the connection broke",
        KnownReason::TlsFailed => "no secure connection to the mail server could be set up",
        KnownReason::SmtpLoginFailed => "the mail server did not accept the login",
        KnownReason::SesThrottled => "the send rate was exceeded",
        KnownReason::SesDailyQuota => "the daily quota was spent",
        KnownReason::SesIdentityNotVerified => {
            "the sender is not verified, or the SES account is in the sandbox"
        }
        KnownReason::SesNotConfigured => "no AWS region or credentials were found",
        KnownReason::OutcomeUnknown => {
            "three tries ended without an answer, though any of them may have arrived"
        }
        KnownReason::KeyMissing => "the key that makes its link is missing from TOKEN_KEYS",
        KnownReason::TokenExpired => "it expired first",
        KnownReason::TokenSuperseded => "a newer email replaced it first",
        KnownReason::TokenRevoked => "it was revoked first",
        KnownReason::TokenUsed => "it had been used, so an earlier try did arrive",

        KnownReason::FlowUnknown => "its flow is not known to the sender",
        _ => return None,
    })
}

fn gloss_of_code(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "permanent_on_account_suppression_list" => {
            "the address is on the SES account's own suppression list"
        }
        _ if reason.starts_with("permanent") => "the receiving server refused the address for good",
        _ if reason.starts_with("transient") => {
            "the receiving server could not take it, and the provider gave up"
        }
        _ if reason.starts_with("delayed") => "the receiving server has not taken it yet",
        _ => return None,
    })
}
