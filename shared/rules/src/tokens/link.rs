//! A link's token: a prefix that says what it is for, and 192 bits. It cannot be printed with
//! `Debug` or `Display`.

use serde::Serialize;

use crate::flows::{Carries, Flow, Flows};
use crate::keys::{Digest, Key};
use crate::receipts::Options;
use crate::text::pasted;

const LONGEST_TOKEN: usize = 128;
const TOKEN_BYTES: usize = 24;
/// None is a hexadecimal digit, so the secret part cannot be taken for one.
const EXTERNAL: &str = "x";
const BRAND: &str = "z";
const STORED_BRAND: &str = "y";
/// So many that nobody can choose a name which has another brand's mark.
const STORED_MARK_DIGITS: usize = 20;

#[derive(Clone, Serialize)]
pub struct LinkToken(String);

/// What a token's prefix says. The stored hash covers the prefix, so changing it spoils the token.
#[derive(Clone, Default)]
pub struct Claims<'a> {
    pub flow: Option<&'a Flow>,
    pub brand: Option<&'a str>,
    /// The `stored_brand_mark` of a brand that would have to be looked up.
    pub stored_brand: Option<String>,
    pub external: bool,
}

impl LinkToken {
    pub fn derive(key: &Key, nonce: Digest, flow: &Flow, options: &Options) -> Self {
        let external = if options.external { EXTERNAL } else { "" };
        let brand = match &options.brand {
            Some(name) if options.brand_is_stored => {
                format!("{STORED_BRAND}{}", stored_brand_mark(name))
            }
            Some(name) => brand_mark(name),
            None => String::new(),
        };
        let secret = hex::encode(&key.hash("link", &nonce.0).0[..TOKEN_BYTES]);
        Self(format!("{}{external}{brand}{secret}", flow.token_prefix))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = pasted(text);
        let well_formed = (1..=LONGEST_TOKEN).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        well_formed.then(|| Self(text.to_owned()))
    }

    /// Also of a token that is garbled further on. Only the stored token says what is true.
    pub fn claims<'a>(
        text: &str,
        flows: &'a Flows,
        mut brands: impl Iterator<Item = &'a str>,
    ) -> Claims<'a> {
        let mut with_links = flows.iter().filter(|flow| flow.carries != Carries::Nothing);
        let found = with_links
            .find_map(|flow| Some((flow, pasted(text).strip_prefix(&flow.token_prefix)?)));
        let Some((flow, rest)) = found else { return Claims::default() };
        let unmarked = rest.strip_prefix(EXTERNAL);
        let brand = brands.find(|brand| unmarked.unwrap_or(rest).starts_with(&brand_mark(brand)));
        let mark = unmarked
            .unwrap_or(rest)
            .strip_prefix(STORED_BRAND)
            .and_then(|it| it.get(..STORED_MARK_DIGITS));
        let stored_brand =
            mark.filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit())).map(str::to_owned);
        Claims { flow: Some(flow), brand, stored_brand, external: unmarked.is_some() }
    }

    /// Not keyed, so that a link outlives the key that made it.
    pub fn hash(&self) -> Digest {
        Digest::of(&self.0)
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

fn brand_mark(brand: &str) -> String {
    format!("{BRAND}{}", Digest::of(brand).abbreviated())
}

pub fn stored_brand_mark(brand: &str) -> String {
    hex::encode(&Digest::of(brand).0[..STORED_MARK_DIGITS / 2])
}

/// Whether something shaped like a link's token stands anywhere in `text`.
pub fn holds_a_token(text: &str) -> bool {
    text.split(|character: char| !character.is_ascii_alphanumeric()).any(|word| {
        let after_prefix = word.split_once("cf").map_or("", |(_, rest)| rest);
        after_prefix
            .split(|character: char| !character.is_ascii_hexdigit())
            .any(|run| run.len() >= 2 * TOKEN_BYTES)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flows::{Kind, Recipient};
    use crate::keys::KeyRing;

    fn derive(flow: &Flow, options: &Options) -> LinkToken {
        let keys = KeyRing::of(&["0123456789abcdef0123456789abcdef"]);
        assert_eq!(keys.current().id, "6d269ad9e5c88a36");
        LinkToken::derive(keys.current(), Digest([7; 32]), flow, options)
    }

    /// Mail that is queued before an upgrade is derived after it, so these must never change.
    /// The expected values come from Python's `hmac` and `hashlib`.
    #[test]
    fn derivation_is_pinned() {
        let flows = Flows::built_in();
        let flow = flows.find("magic_link").unwrap();
        assert_eq!(
            derive(flow, &Options::default()).reveal(),
            "cfml607cc89de6846fe62d3a4d0cf9c4ce841d8e2e8432e96612"
        );
        let marked = Options { external: true, brand: Some("globex".into()), ..Options::default() };
        assert_eq!(
            derive(flow, &marked).reveal(),
            "cfmlxz5bc1a08d607cc89de6846fe62d3a4d0cf9c4ce841d8e2e8432e96612"
        );
        let stored = derive(flow, &Options { brand_is_stored: true, ..marked });
        assert_eq!(
            stored.reveal(),
            "cfmlxy5bc1a08d28e40fe79ca3607cc89de6846fe62d3a4d0cf9c4ce841d8e2e8432e96612"
        );
        let claims = LinkToken::claims(stored.reveal(), &flows, ["globex"].into_iter());
        assert_eq!((claims.brand, claims.stored_brand), (None, Some(stored_brand_mark("globex"))));
    }

    #[test]
    fn the_prefix_gives_back_the_flow_and_the_brand() {
        let mut flows = Flows::built_in();
        flows.declare(Flow::declared("order_approval", Kind::Proof, Recipient::User));
        for flow in flows.iter().filter(|flow| flow.carries != Carries::Nothing) {
            for (brand, external) in
                [(None, false), (Some("globex"), false), (Some("initech"), true), (None, true)]
            {
                let token = derive(
                    flow,
                    &Options { brand: brand.map(str::to_owned), external, ..Options::default() },
                );
                let claims =
                    LinkToken::claims(token.reveal(), &flows, ["globex", "initech"].into_iter());
                assert_eq!(
                    (&claims.flow.unwrap().name, claims.brand, claims.external),
                    (&flow.name, brand, external)
                );
                assert!(holds_a_token(&format!("https://a.test/?token={}.", token.reveal())));
            }
        }
    }

    #[test]
    fn what_people_paste_is_read() {
        assert_eq!(LinkToken::parse("\tcfevA1\u{200b} ").unwrap().reveal(), "cfevA1");
        assert!(
            ["", "a b", "a-b", &"a".repeat(129)]
                .iter()
                .all(|text| LinkToken::parse(text).is_none())
        );
    }
}
