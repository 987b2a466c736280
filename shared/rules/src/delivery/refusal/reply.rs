//! What a mail server's reply gives as its cause. Servers attach any code to any cause, so a
//! mailbox counts as missing only when nothing in the reply points elsewhere.

use std::fmt;

use super::{Step, phrases};

/// Real replies are far shorter, and a report can be written by anyone.
const MOST_BYTES_READ: usize = 8 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyCause {
    /// No such mailbox, or no such domain.
    NoMailbox,
    MailboxFull,
    /// Disabled, or closed to this email.
    MailboxClosed,
    /// Greylisting, or a mailbox that gets too much mail.
    MailboxBusy,
    TooManyConnections,
    /// Our quota or rate.
    SenderLimit,
    /// Our login, name, address or right to relay.
    SenderSetup,
    ServerFault,
    /// It says to try again, and not why.
    Passing,
    /// Spam, reputation, content or size.
    Policy,
    Unexplained,
}

/// An enhanced status code of RFC 3463: class, subject and detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Status(u16, u16, u16);

impl Status {
    fn parse(word: &str) -> Option<Self> {
        let mut numbers = word.split('.').map(|part| digits(part, 1..=3));
        let status = Self(numbers.next()??, numbers.next()??, numbers.next()??);
        numbers.next().is_none().then_some(status)
    }

    fn says_little(self) -> bool {
        matches!(self, Self(_, 0 | 1 | 5, 0))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.0, self.1, self.2)
    }
}

fn digits(word: &str, length: std::ops::RangeInclusive<usize>) -> Option<u16> {
    let is_number = length.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit());
    word.parse().ok().filter(|_| is_number)
}

pub struct ServerReply {
    code: Option<u16>,
    status: Option<Status>,
    words: String,
}

impl ServerReply {
    pub(super) fn new(code: u16, text: &str) -> Self {
        let status = text.split_whitespace().next().and_then(Status::parse);
        Self { code: Some(code), status, words: words_of(text) }
    }

    /// A reply as a report quotes it, with words of the reporting server around it or in place of
    /// it. `status` is the report's own, which counts only if the reply has none that says more.
    pub fn quoted(text: &str, status: Option<&str>) -> Self {
        let words = words_of(text);
        let tokens = || words.split([' ', '-', ';', ':', ',', '(', ')', '#', '\'']);
        let code = tokens().filter_map(|it| digits(it, 3..=3)).find(|it| (400..600).contains(it));
        let reported = status.and_then(|status| status.split_whitespace().next());
        let statuses = tokens().chain(reported).filter_map(Status::parse);
        let status = statuses.filter(|it| matches!(it.0, 4 | 5)).min_by_key(|it| it.says_little());
        Self { code, status, words }
    }

    /// Whether a mail server's own codes are in it, and not just a provider's prose.
    pub fn has_codes(&self) -> bool {
        self.code.is_some() || self.status.is_some()
    }

    pub(super) fn status(&self) -> Option<Status> {
        self.status
    }

    pub(super) fn names_a_mailbox(&self) -> bool {
        matches!(self.status, Some(Status(_, 2, 2))) || self.says(phrases::MAILBOX)
    }

    /// The step that a reporting server names, as Postfix and Exim do.
    pub fn step_named(&self) -> Option<Step> {
        let mut named = phrases::STEPS.iter().filter(|(phrases, _)| self.says(phrases));
        named.next().map(|&(_, step)| step)
    }

    pub fn cause(&self, step: Step) -> ReplyCause {
        let is_temporary = self.code.is_some_and(|code| code < 500)
            || self.status.is_some_and(|status| status.0 != 5);
        match self.other_cause() {
            Some(cause) => cause,
            None if is_temporary => ReplyCause::Passing,
            None if self.names_no_mailbox(step) => ReplyCause::NoMailbox,
            None => self.cause_by_codes(),
        }
    }

    /// Any of these rules out a missing mailbox. The narrower wordings come first.
    fn other_cause(&self) -> Option<ReplyCause> {
        let subject = self.status.map(|Status(_, subject, detail)| (subject, detail));
        let is_about_us = matches!(subject, Some((7, _))) && !self.says(phrases::MAILBOX);
        let may_pass = self.code.is_none_or(|code| code < 500);
        Some(match subject {
            _ if self.says(phrases::TOO_MANY_CONNECTIONS) => ReplyCause::TooManyConnections,
            _ if self.says(phrases::MAILBOX_BUSY) => ReplyCause::MailboxBusy,
            _ if self.says(phrases::SENDING_QUOTA) => ReplyCause::SenderLimit,
            Some((4, 5)) => ReplyCause::SenderLimit,
            Some((2, 2)) => ReplyCause::MailboxFull,
            _ if is_about_us && self.says(phrases::MAILBOX_FULL) => ReplyCause::SenderLimit,
            _ if self.says(phrases::MAILBOX_FULL) => ReplyCause::MailboxFull,
            Some((1, 7 | 8)) => ReplyCause::SenderSetup,
            _ if self.says(phrases::SENDER_SETUP) => ReplyCause::SenderSetup,
            Some((2, 1)) if self.says(phrases::RATE) => ReplyCause::MailboxBusy,
            _ if self.says(phrases::RATE) => ReplyCause::SenderLimit,
            Some((3, 0..=2 | 5)) if may_pass => ReplyCause::ServerFault,
            _ if may_pass && self.says(phrases::SERVER_FAULT) => ReplyCause::ServerFault,
            _ if self.says(phrases::TRY_LATER) => ReplyCause::Passing,
            _ if self.says(phrases::POLICY) => ReplyCause::Policy,
            Some((2, 1 | 3)) => ReplyCause::MailboxClosed,
            _ if is_about_us && self.says(phrases::MAILBOX_CLOSED) => ReplyCause::SenderSetup,
            _ if self.says(phrases::MAILBOX_CLOSED) => ReplyCause::MailboxClosed,
            _ => return None,
        })
    }

    fn names_no_mailbox(&self, step: Step) -> bool {
        let status = self.status.filter(|status| !status.says_little());
        let subject = status.map(|Status(_, subject, detail)| (subject, detail));
        match (step, subject) {
            (Step::Greeting | Step::Helo | Step::Login | Step::Mail, _) => false,
            _ if matches!(self.code, Some(530 | 535 | 552)) => false,
            // RFC 3463 and 7505: no such mailbox, no such domain, bad syntax, moved, null MX.
            (_, Some((1, 1 | 2 | 3 | 6 | 10))) => true,
            // The recipient had been accepted, and filters borrow these words to refuse a sender.
            (Step::Data | Step::Message, _) => self.says(phrases::NO_ACCOUNT),
            _ if self.says(phrases::NOT_OURS) => true,
            _ if self.says(phrases::TAKES_NO_MAIL) && !self.says(phrases::ONLY_SOME) => true,
            (_, Some((2 | 6 | 7, _))) => false,
            _ if self.code == Some(551) && self.says(phrases::NOT_LOCAL) => true,
            _ if self.says(phrases::NO_ACCOUNT) || self.says(phrases::NO_MAILBOX) => true,
            // How Exchange Online refuses an address that is not in its directory.
            (_, Some((4, 1))) => self.says(&["recipient address rejected: access denied"]),
            (_, Some((4, _))) => self.says(phrases::NO_DOMAIN),
            (_, Some(_)) => false,
            (_, None) => {
                self.says(phrases::NO_DOMAIN)
                    || matches!(self.code, Some(550 | 551 | 553))
                        && self.says(phrases::UNAVAILABLE)
                        && !self.says(phrases::OR_FORBIDDEN)
            }
        }
    }

    fn cause_by_codes(&self) -> ReplyCause {
        match (self.code, self.status) {
            // A command that it does not know or expect, or a login that it wants.
            (Some(500 | 502..=504 | 530 | 534 | 535 | 538), _) => ReplyCause::SenderSetup,
            (_, Some(Status(_, 7, _))) => ReplyCause::Policy,
            _ => ReplyCause::Unexplained,
        }
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase))
    }
}

/// In lower case, on one line, and without addresses, which could hold any of the phrases.
fn words_of(text: &str) -> String {
    let words = text[..text.floor_char_boundary(MOST_BYTES_READ)].split_whitespace();
    words.filter(|word| !word.contains('@')).collect::<Vec<_>>().join(" ").to_ascii_lowercase()
}
