//! The credentials themselves. Neither type can be printed with `Debug` or `Display`.

use serde::Serialize;
use uuid::Uuid;

use crate::flows::{Flow, Flows};
use crate::keys::{Digest, Key};

const LONGEST_TOKEN: usize = 128;
const TOKEN_BYTES: usize = 24;

#[derive(Serialize)]
pub struct LinkToken(String);

impl LinkToken {
    /// The flow's prefix and 192 bits.
    pub fn derive(key: &Key, nonce: Digest, flow: &Flow) -> Self {
        Self(format!(
            "{}{}",
            flow.token_prefix,
            hex::encode(&key.hash("link", &nonce.0).0[..TOKEN_BYTES])
        ))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let well_formed = (1..=LONGEST_TOKEN).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        well_formed.then(|| Self(text.to_owned()))
    }

    /// What the prefix claims. Only the stored token says what is true.
    pub fn claimed_flow<'a>(text: &str, flows: &'a Flows) -> Option<&'a Flow> {
        flows.iter().find(|flow| text.trim_start().starts_with(&flow.token_prefix))
    }

    /// Not keyed, so that a link outlives the key that made it.
    pub fn hash(&self) -> Digest {
        Digest::of(&self.0)
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

/// Whether something shaped like a link's token stands anywhere in `text`.
pub fn holds_a_token(text: &str) -> bool {
    let flows = Flows::built_in();
    let mut rests = flows.iter().flat_map(|flow| text.split(&flow.token_prefix).skip(1));
    rests.any(|rest| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= 2 * TOKEN_BYTES)
}

#[derive(Serialize)]
pub struct OneTimeCode(String);

impl OneTimeCode {
    pub fn derive(key: &Key, nonce: Digest) -> Self {
        let [a, b, c, d, e, f, g, h, ..] = key.hash("code", &nonce.0).0;
        Self(format!("{:06}", u64::from_be_bytes([a, b, c, d, e, f, g, h]) % 1_000_000))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits =
            text.replace(|character: char| character.is_whitespace() || character == '-', "");
        (digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_digit()))
            .then_some(Self(digits))
    }

    /// Covers the receipt, or two users with the same code would have the same hash.
    pub fn hash(&self, key: &Key, receipt_id: Uuid) -> Digest {
        key.hash("stored code", &[receipt_id.as_bytes(), self.0.as_bytes()].concat())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

/// One that is too short to be a secret counts as none: a missing cookie must not match another.
pub fn hash_binding(binding: &str) -> Option<Digest> {
    (binding.chars().count() >= 22).then(|| Digest::of(binding))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::KeyRing;

    /// Mail that is queued before an upgrade is derived after it, so these must never change.
    /// The expected values come from Python's `hmac`.
    #[test]
    fn derivation_is_pinned() {
        let keys = KeyRing::of(&["0123456789abcdef0123456789abcdef"]);
        let nonce = Digest([7; 32]);
        assert_eq!(keys.current().id, "6d269ad9e5c88a36");
        assert_eq!(
            LinkToken::derive(keys.current(), nonce, Flows::built_in().find("magic_link").unwrap())
                .reveal(),
            "cfml607cc89de6846fe62d3a4d0cf9c4ce841d8e2e8432e96612"
        );
        assert_eq!(OneTimeCode::derive(keys.current(), nonce).reveal(), "656250");
    }

    #[test]
    fn what_people_paste_is_read() {
        assert_eq!(OneTimeCode::parse(" 012-3 45\n").unwrap().reveal(), "012345");
        assert!(
            ["12345", "1234567", "12345a", "١٢٣"]
                .iter()
                .all(|text| OneTimeCode::parse(text).is_none())
        );
        assert_eq!(LinkToken::parse("\tcfevA1 ").unwrap().reveal(), "cfevA1");
        assert!(
            ["", "a b", "a-b", &"a".repeat(129)]
                .iter()
                .all(|text| LinkToken::parse(text).is_none())
        );
    }
}
