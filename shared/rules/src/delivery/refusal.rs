//! Whose fault an SMTP refusal is. Servers report a bad sender or a closed relay at `RCPT` too,
//! and suppressing the recipient for that would lock out everybody who signs up meanwhile.

use super::{DeliveryReason, SendResult};

/// RFC 3463 and 7505: no such mailbox, no such domain, bad syntax, moved, null MX, disabled.
const NO_MAILBOX: &[&str] = &["5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.2.1"];
const NO_MAILBOX_IN_WORDS: &[&str] = &[
    "unknown",
    "no such",
    "not exist",
    "not found",
    "no mailbox",
    "invalid recipient",
    "mailbox unavailable",
    "unrouteable",
];
const OUR_FAULT_IN_WORDS: &[&str] = &[
    "sender",
    "relaying",
    "relay access",
    "relay not",
    "authenticat",
    "not verified",
    "client host",
    "helo",
];

/// For the answer to `RCPT`, `DATA` or the message.
pub fn classify(code: u16, text: &str) -> SendResult {
    let is_status = |word: &&str| {
        word.split('.').count() == 3
            && word
                .split('.')
                .all(|part| (1..=3).contains(&part.len()) && part.parse::<u16>().is_ok())
    };
    let status = text.split_whitespace().next().filter(is_status);
    let reason = DeliveryReason::Other(
        status.map_or_else(|| format!("smtp_{code}"), |status| format!("smtp_{code}_{status}")),
    );
    // The quoted address could hold any of the words.
    let words = text
        .split_whitespace()
        .filter(|word| !word.contains('@'))
        .collect::<Vec<_>>()
        .join(" ")
        .to_ascii_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let says_little = status.is_none_or(|status| matches!(status, "5.0.0" | "5.1.0" | "5.5.0"));

    if code < 500 || code == 530 {
        SendResult::Deferred(reason)
    } else if status.is_some_and(|status| NO_MAILBOX.contains(&status))
        && !words.contains("sender address")
    {
        SendResult::Bounced(reason)
    } else if says(OUR_FAULT_IN_WORDS) {
        SendResult::Deferred(reason)
    } else if matches!(code, 550 | 551 | 553) && says_little && says(NO_MAILBOX_IN_WORDS) {
        SendResult::Bounced(reason)
    } else {
        SendResult::Rejected(reason)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use SendResult::*;

    #[test]
    fn only_a_missing_mailbox_bounces() {
        for (code, text, expected) in [
            (
                550,
                "5.1.1 <a@b.com>: User unknown in relay recipient table",
                Bounced(DeliveryReason::Other("smtp_550_5.1.1".into())),
            ),
            (550, "No such user <sender@b.com>", Bounced(DeliveryReason::Other("smtp_550".into()))),
            (
                450,
                "4.1.1 <a@b.com>: User unknown",
                Deferred(DeliveryReason::Other("smtp_450_4.1.1".into())),
            ),
            (
                550,
                "5.1.0 <us@b.com>: Sender address rejected: User unknown",
                Deferred(DeliveryReason::Other("smtp_550_5.1.0".into())),
            ),
            (
                554,
                "5.7.1 <a@b.com>: Relay access denied",
                Deferred(DeliveryReason::Other("smtp_554_5.7.1".into())),
            ),
            (
                554,
                "Message rejected: Email address is not verified.",
                Deferred(DeliveryReason::Other("smtp_554".into())),
            ),
            (552, "5.2.2 Mailbox full", Rejected(DeliveryReason::Other("smtp_552_5.2.2".into()))),
            (550, "5.7.1 Unknown policy", Rejected(DeliveryReason::Other("smtp_550_5.7.1".into()))),
            (
                550,
                "<unknown@b.com> looks like spam",
                Rejected(DeliveryReason::Other("smtp_550".into())),
            ),
        ] {
            assert_eq!(classify(code, text), expected, "{text}");
        }
    }
}
