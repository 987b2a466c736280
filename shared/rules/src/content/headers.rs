//! Which of an application's own headers travel with its email.

use std::collections::{BTreeMap, BTreeSet};

const MOST: usize = 50;
const LONGEST_NAME: usize = 76;
const LONGEST_VALUE: usize = 16 * 1024;
/// A header is folded at its spaces, and with its name no line may pass 998 characters.
const LONGEST_WORD: usize = 900;

const OUR_OWN: [&str; 3] = ["x-receipt-id", "x-report-id", "x-auto-response-suppress"];
/// With these a provider adds recipients, tracks links, or fills in a template of its own.
const STEERING: [&str; 14] = [
    "x-mailgun-",
    "x-mailin-",
    "x-mailjet-",
    "x-mc-",
    "x-mj-",
    "x-ms-exchange-",
    "x-msys-api",
    "x-pm-",
    "x-receiver",
    "x-resend-",
    "x-ses-",
    "x-sg-",
    "x-sib-",
    "x-smtpapi",
];

pub fn is_passed_on(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_of_a_kind = ["message-id", "in-reply-to", "references"].contains(&&*name)
        || ["list-", "x-"].iter().any(|start| name.starts_with(start));
    is_of_a_kind
        && !OUR_OWN.contains(&&*name)
        && !STEERING.iter().any(|start| name.starts_with(start))
}

/// A complaint names the header, unless that name could be a misplaced secret.
pub(super) fn checked(given: BTreeMap<String, String>) -> Result<BTreeMap<String, String>, String> {
    if given.len() > MOST {
        return Err(format!("must have at most {MOST} entries"));
    }
    let (mut seen, mut headers) = (BTreeSet::new(), BTreeMap::new());
    for (name, value) in given {
        let is_a_name = (1..=LONGEST_NAME).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let words = value.split([' ', '\t']).filter(|word| !word.is_empty());
        let value = words.collect::<Vec<_>>().join(" ");
        let cause = if !is_a_name {
            return Err("must have names of 1 to 76 letters, digits and hyphens".into());
        } else if !is_passed_on(&name) {
            "is not passed on; only Message-ID, In-Reply-To, References, List-* and X-* are, \
             unless they steer a provider or are Counterfoil's own"
        } else if !seen.insert(name.to_ascii_lowercase()) {
            "is given twice"
        } else if value.contains(char::is_control) {
            "is not on one line"
        } else if value.len() > LONGEST_VALUE {
            "is longer than 16 KiB"
        } else if value.split(' ').any(|word| word.len() > LONGEST_WORD) {
            "has more than 900 characters without a space"
        } else {
            headers.extend((!value.is_empty()).then_some((name, value)));
            continue;
        };
        return Err(format!("has {}, which {cause}", crate::text::quotable(&name)));
    }
    Ok(headers)
}
