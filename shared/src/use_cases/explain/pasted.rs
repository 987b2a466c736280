//! The addresses and ids in whatever was pasted from a ticket.

use counterfoil_rules::addresses::Address;
use counterfoil_rules::text::without_invisible;
use percent_encoding::percent_decode_str;
use uuid::Uuid;
use uuid::fmt::Hyphenated;

/// Of each kind. A clue costs a query, and a whole thread of mail may be pasted.
const MOST: usize = 6;
const MOST_MESSAGE_IDS: usize = 100;

#[derive(Debug, PartialEq)]
pub(super) enum Clue {
    /// The id of a user, or an auth library's id for one.
    User(String),
    /// A receipt id or a correlation id.
    Reference(Uuid),
    /// Any word may be a provider's id for a message.
    MessageIds(Vec<String>),
    Address(Address),
}

/// The most exact first. Where a quote or a label could be part of an address, both readings are
/// given, the literal one first.
pub(super) fn clues(pasted: &str) -> Vec<Clue> {
    let text = as_typed(pasted);
    let ids = uuids(&text);
    // Neither a time of day, nor a ticket's number beside an address, is a user's id.
    let is_label = |label: &str| !label.contains('@') && !label.ends_with(char::is_numeric);
    let labelled = text.rsplit_once(':').filter(|(label, _)| is_label(label));
    let after_label = labelled.map_or("", |(_, rest)| rest);
    let user_ids = [pasted.trim(), unwrapped(&text), unwrapped(after_label)]
        .into_iter()
        .chain(ids.iter().copied())
        .filter(|id| (1..=255).contains(&id.chars().count()) && !id.contains(char::is_control))
        .map(str::to_owned);
    let references = [unwrapped(&text)].into_iter().chain(ids.iter().copied());
    let references = references.filter_map(|text| text.parse().ok());
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).map(unwrapped);
    let words = words.filter(|word| !word.is_empty()).take(MOST_MESSAGE_IDS);

    let all = (pasted.parse().ok().map(Clue::Address).into_iter())
        .chain(user_ids.map(Clue::User))
        .chain(references.map(Clue::Reference))
        .chain([Clue::MessageIds(words.map(str::to_owned).collect())])
        .chain(addresses(&text).take(MOST).map(Clue::Address));
    all.fold(Vec::new(), |mut distinct, clue| {
        if !distinct.contains(&clue) {
            distinct.push(clue);
        }
        distinct
    })
}

/// Undoes what editors, mail programs and `mailto:` links do to text.
fn as_typed(pasted: &str) -> String {
    let is_link = pasted.to_ascii_lowercase().contains("mailto:");
    let text = if is_link { percent_decode_str(pasted).decode_utf8_lossy() } else { pasted.into() };
    without_invisible(&text).replace(['‘', '’', 'ʼ'], "'")
}

fn unwrapped(text: &str) -> &str {
    text.trim_matches(|it: char| it.is_whitespace() || "\"'`“”„«»<>()[].,;!?".contains(it))
}

fn uuids(text: &str) -> Vec<&str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
    let is_uuid = |word: &&str| word.parse::<Hyphenated>().is_ok();
    words.map(|word| word.trim_matches('-')).filter(is_uuid).take(MOST).collect()
}

fn addresses(text: &str) -> impl Iterator<Item = Address> {
    // Letters of any script count, so that müller@ is never read as ller@.
    let in_local = |it: char| it.is_alphanumeric() || "!#$%&'*+-/=?^_`{|}~.".contains(it);
    let in_domain =
        |it: char| it.is_alphanumeric() || "-.".contains(it) || !(it.is_ascii() || ends_a_word(it));
    text.split('@').zip(text.split('@').skip(1)).flat_map(move |(before, after)| {
        let local = &before[before.trim_end_matches(in_local).len()..];
        let domain = &after[..after.len() - after.trim_start_matches(in_domain).len()];
        let domain = domain.trim_end_matches(['.', '-']);
        let after_label = local.rsplit(['=', '|']).next().unwrap_or(local);
        let mut readings =
            vec![local, after_label.trim_start_matches(['\'', '`', '*', '_', '{', '.'])];
        readings.dedup();
        readings.into_iter().filter_map(move |local| format!("{local}@{domain}").parse().ok())
    })
}

/// Spaces, quotes, dashes and stops beyond ASCII. Other marks there can be part of a domain.
fn ends_a_word(character: char) -> bool {
    matches!(character, '\u{80}'..='\u{bf}' | '\u{2000}'..='\u{206f}' | '\u{3000}'..='\u{303f}' | '\u{ff00}'..='\u{ff20}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn addresses_in(text: &str) -> Vec<String> {
        let address = |clue| match clue {
            Clue::Address(address) => Some(address.as_str().to_owned()),
            _ => None,
        };
        clues(text).into_iter().filter_map(address).collect()
    }

    #[test]
    fn an_address_is_read_as_its_owner_would_type_it() {
        for (text, expected) in [
            ("Ada Lovelace <ada@example.com>", &["ada@example.com"][..]),
            ("MAILTO:ada%2Bshop%40example.com?subject=Help", &["ada+shop@example.com"]),
            ("o’brien@example.com", &["o'brien@example.com"]),
            ("‘ada@example.com’", &["'ada@example.com", "ada@example.com"]),
            ("email=ada@example.com&x", &["email=ada@example.com", "ada@example.com"]),
            ("\u{202a}ada@straße.example\u{202c}。", &["ada@xn--strae-oqa.example"]),
            ("ada@example.com's inbox, bob@example.com…", &["ada@example.com", "bob@example.com"]),
            ("müller@example.com", &[]),
            ("@ada at example.com", &[]),
        ] {
            assert_eq!(addresses_in(text), expected, "{text}");
        }
    }

    #[test]
    fn a_word_of_a_sentence_is_not_taken_for_a_user() {
        let user = |id: &str| Clue::User(id.into());
        assert!(clues("User id: “42”.").contains(&user("42")));
        for text in ["I tried 42 times", "It came at 10:42", "Ada <ada@example.com>, ticket: 42"] {
            assert!(!clues(text).contains(&user("42")), "{text}");
        }
    }

    fn wrapping() -> impl Strategy<Value = (&'static str, &'static str)> {
        prop::sample::select(&[
            ("", "."),
            ("\"", "\""),
            ("'", "'"),
            ("“", "”,"),
            ("‘", "’"),
            ("«", "»"),
            ("`", "`"),
            ("(", ")!"),
            ("Ada Lovelace <", ">"),
            ("mailto:", "?subject=Help"),
            ("reference: ", ".\nThanks"),
        ])
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_wrapped_address_is_found(
            address in "[a-zA-Z0-9]{1,8}([.+'_-][a-z0-9]{1,8})?@[a-z]{1,8}(-[a-z])?\\.[a-z]{2,6}",
            (before, after) in wrapping(),
        ) {
            let pasted = format!("{before}{address}{after}");
            prop_assert!(addresses_in(&pasted).contains(&address));
        }

        #[test]
        fn a_wrapped_id_is_found(bits: u128, (before, after) in wrapping()) {
            let id = Uuid::from_u128(bits);
            let pasted = format!("{before}{id:X}{after}");
            prop_assert!(clues(&pasted).contains(&Clue::Reference(id)));
        }

        #[test]
        fn any_text_gives_a_bounded_number_of_clues(text in "(.|@|\\x00|[a-z]@[a-z]\\.io ){0,200}") {
            let found = clues(&text);
            prop_assert!(found.len() <= 3 * MOST + 6);
            let holds_nul = |clue: &Clue| matches!(clue, Clue::MessageIds(ids) if ids.concat().contains('\0'));
            prop_assert!(!found.iter().any(holds_nul));
        }
    }

    #[test]
    fn fuzz_search_text() {
        let samples = [
            "Ada Lovelace <ada@example.com>, “o’ann@straße.example”.",
            "mailto:a%2Bb@example.com?subject=Help",
            "reference: 01a2b3ca-5d69-7553-aa84-b45a92304872. user auth0|64a1 <4F2A9C@relay.test>",
        ];
        counterfoil_fuzz::text(&samples, |text| {
            let found = clues(text);
            assert!(found.len() <= 3 * MOST + 6);
            for clue in found {
                // PostgreSQL takes no NUL in a text.
                match clue {
                    Clue::MessageIds(ids) => assert!(!ids.concat().contains('\0')),
                    Clue::User(user_id) => assert!(!user_id.as_str().contains('\0')),
                    Clue::Address(_) | Clue::Reference(_) => {}
                }
            }
        });
    }
}
