//! Making somebody else's words fit to store. Servers quote addresses, links and even whole lines.

use serde::{Deserialize, Serialize};

use crate::text::{cut, one_line, without_invisible};

const LONGEST_DIAGNOSTIC: usize = 500;
/// A report can be written by anyone, and masks are shorter than what they hide.
const MOST_READ: usize = 4000;
/// No token is shorter, and hardly any word is as long.
const SHORTEST_TOKEN: usize = 20;

/// What a receiving server or a provider said, masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Diagnostic(String);

impl Diagnostic {
    /// `known` are words to hide although they may look harmless, such as the email's own code.
    pub fn of(said: &str, known: &[&str]) -> Option<Self> {
        let is_known =
            |word: &str| !word.is_empty() && known.iter().any(|it| it.eq_ignore_ascii_case(word));
        let masked = mask_words(cut(said, MOST_READ), |word| {
            if is_link(word) {
                "[link]".into()
            } else if is_address(word) {
                "[address]".into()
            } else if is_known(word) {
                "[hidden]".into()
            } else {
                mask_runs(word, |run| looks_like_a_code(run) || is_known(run))
            }
        });
        let masked = cut(masked.trim(), LONGEST_DIAGNOSTIC);
        (!masked.is_empty()).then(|| Self(masked.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// For what an agent types, where a ticket's number or URL has to stay.
pub fn without_addresses_or_tokens(text: &str) -> String {
    mask_words(text, |word| match is_address(word) {
        true => "[address]".into(),
        false => mask_runs(word, |run| run.len() >= SHORTEST_TOKEN),
    })
}

/// Gives `mask` each word without the punctuation around it.
fn mask_words(text: &str, mask: impl Fn(&str) -> String) -> String {
    let is_punctuation = |it| "<>()[]\"'.,;:!?".contains(it);
    let masked = |word: &str| {
        let rest = word.trim_start_matches(is_punctuation);
        let core = rest.trim_end_matches(is_punctuation);
        [&word[..word.len() - rest.len()], &mask(core), &rest[core.len()..]].concat()
    };
    let text = one_line(&without_invisible(text));
    text.split_whitespace().map(masked).collect::<Vec<_>>().join(" ")
}

fn mask_runs(word: &str, is_secret: impl Fn(&str) -> bool) -> String {
    let is_separator = |it: char| !it.is_ascii_alphanumeric();
    let masked = |piece: &str| {
        let run = piece.trim_end_matches(is_separator);
        let shown = if !run.is_empty() && is_secret(run) { "[hidden]" } else { run };
        [shown, &piece[run.len()..]].concat()
    };
    word.split_inclusive(is_separator).map(masked).collect()
}

fn is_address(word: &str) -> bool {
    word.contains(['@', '＠']) || word.contains("%40")
}

/// A host alone is not, since it may be the name of a blocklist.
fn is_link(word: &str) -> bool {
    word.contains("://") || word.split_once(['/', '?']).is_some_and(|(host, _)| host.contains('.'))
}

/// Reply codes, IP addresses and short labels such as `S3150` are what an agent needs, and stay.
fn looks_like_a_code(run: &str) -> bool {
    match run.bytes().filter(u8::is_ascii_digit).count() {
        0 => run.len() >= SHORTEST_TOKEN,
        digits if digits == run.len() => digits >= 4,
        _ => run.len() >= 6,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_stays_and_what_is_personal_or_secret_goes() {
        for (said, kept) in [
            ("550 5.1.1 <ann@acme.test>: No such\r\n user", "550 5.1.1 <[address]>: No such user"),
            (
                "554 5.7.1 [192.0.2.7] is on zen.spamhaus.org (S3150); see https://a.test/?ip=1.",
                "554 5.7.1 [192.0.2.7] is on zen.spamhaus.org (S3150); see [link].",
            ),
            ("URL id.acme.test/confirm?token=abc is listed", "URL [link] is listed"),
            ("to=ann%40acme.test", "[address]"),
            (
                "Body: code 042917, token=cfevAbCdEfGhIjKlMnOpQrSt",
                "Body: code [hidden], token=[hidden]",
            ),
            ("User Ann.Lee unknown: BCDF-GHJK", "User [hidden] unknown: [hidden]"),
            ("\u{1b}[2J\0\u{202e}No", "[2JNo"),
        ] {
            assert_eq!(Diagnostic::of(said, &["ann.lee", "BCDF-GHJK"]).unwrap().as_str(), kept);
        }
        assert_eq!(Diagnostic::of(" \r\n", &[]), None);
    }

    #[test]
    fn a_reason_keeps_its_ticket() {
        let typed = "ann@acme.test asked in https://desk.test/t/123456";
        assert_eq!(
            without_addresses_or_tokens(typed),
            "[address] asked in https://desk.test/t/123456"
        );
    }

    #[test]
    fn fuzz_diagnostics() {
        counterfoil_fuzz::text(&["550 5.1.1 <a@b.test>: see https://b.test/é 123456"], |said| {
            let Some(Diagnostic(kept)) = Diagnostic::of(said, &[]) else { return };
            assert!(
                kept.chars().count() <= LONGEST_DIAGNOSTIC && !kept.contains(['@', '\0', '\n'])
            );
            let mut runs = kept.split(|it: char| !it.is_ascii_alphanumeric());
            assert!(runs.all(|run| run.len() < SHORTEST_TOKEN), "{kept}");
        });
    }
}
