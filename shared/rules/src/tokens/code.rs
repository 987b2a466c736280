//! The six digits that a person types. They cannot be printed with `Debug` or `Display`.

use serde::Serialize;
use uuid::Uuid;

use crate::keys::{Digest, Key};
use crate::text::is_unseen;

/// The zero of each script whose keyboards type their own digits. Unicode puts 1 to 9 after it.
const ZEROS: &[char] = &[
    '0', '\u{660}', '\u{6f0}', '\u{7c0}', '\u{966}', '\u{9e6}', '\u{a66}', '\u{ae6}', '\u{b66}',
    '\u{be6}', '\u{c66}', '\u{ce6}', '\u{d66}', '\u{de6}', '\u{e50}', '\u{ed0}', '\u{f20}',
    '\u{1040}', '\u{17e0}', '\u{1810}', '\u{ff10}',
];

#[derive(Serialize)]
pub struct OneTimeCode(String);

impl OneTimeCode {
    pub fn derive(key: &Key, nonce: Digest) -> Self {
        let [a, b, c, d, e, f, g, h, ..] = key.hash("code", &nonce.0).0;
        Self(format!("{:06}", u64::from_be_bytes([a, b, c, d, e, f, g, h]) % 1_000_000))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let is_dash = |character| {
            matches!(
                character,
                '-' | '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{30fc}' | '\u{ff0d}'
            )
        };
        let typed = text.chars().filter(|&character| !is_unseen(character) && !is_dash(character));
        let digits: String = typed.map(ascii_digit).collect::<Option<_>>()?;
        (digits.len() == 6).then_some(Self(digits))
    }

    /// Covers the receipt, or two users with the same code would have the same hash.
    pub fn hash(&self, key: &Key, receipt_id: Uuid) -> Digest {
        key.hash("stored code", &[receipt_id.as_bytes(), self.0.as_bytes()].concat())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

fn ascii_digit(character: char) -> Option<char> {
    ZEROS
        .iter()
        .find_map(|&zero| char::from_digit(u32::from(character).checked_sub(zero.into())?, 10))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::KeyRing;

    /// Mail that is queued before an upgrade is derived after it, so this must never change.
    /// The expected value comes from Python's `hmac`.
    #[test]
    fn derivation_is_pinned() {
        let keys = KeyRing::of(&["0123456789abcdef0123456789abcdef"]);
        assert_eq!(OneTimeCode::derive(keys.current(), Digest([7; 32])).reveal(), "656250");
    }

    #[test]
    fn what_people_type_and_paste_is_read() {
        for typed in [
            " 012-3 45\n",
            "０１２－３４５",
            "\u{200f}٠١٢٣٤٥",
            "۰۱۲۳۴۵",
            "०१२ ३४५",
            "๐๑๒\u{2011}๓๔๕",
        ] {
            assert_eq!(OneTimeCode::parse(typed).unwrap().reveal(), "012345", "{typed}");
        }
        assert!(
            ["12345", "1234567", "12345a", "١٢٣", "12345:", "①②③④⑤⑥"]
                .iter()
                .all(|text| OneTimeCode::parse(text).is_none())
        );
    }
}
