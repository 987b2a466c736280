//! The addresses and ids in whatever was pasted from a ticket.

use counterfoil_rules::addresses::Address;
use counterfoil_rules::text::without_invisible;
use percent_encoding::percent_decode_str;
use uuid::Uuid;
use uuid::fmt::Hyphenated;

/// Of each kind. A clue costs a query, and a whole thread of mail may be pasted.
pub(super) const MOST: usize = 10;
const MOST_MESSAGE_IDS: usize = 1000;
const LONGEST_ADDRESS: usize = 254;
const WORDS_FOR_A_USER: [&str; 6] = ["user", "userid", "user_id", "user-id", "uid", "account"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Clue {
    /// The id of a user, or an auth library's id for one.
    User(String),
    /// A receipt id or a correlation id.
    Reference(Uuid),
    /// Any word with a digit may be a provider's id for a message.
    MessageIds(Vec<String>),
    Address(Address),
}

/// The ways to read one piece of the text, the most literal first. A quote or a label may or may
/// not be part of an address.
pub(super) type Readings = Vec<Clue>;

pub(super) struct Clues {
    /// The surest first.
    pub pieces: Vec<Readings>,
    /// Whether there were more addresses or ids than are looked for.
    pub has_more: bool,
}

pub(super) fn clues(pasted: &str) -> Clues {
    let text = as_typed(pasted);
    let words: Vec<_> = text
        .split(|it: char| it.is_whitespace() || it.is_control())
        .filter(|it| !it.is_empty())
        .collect();
    let whole = (pasted.parse().ok().map(Clue::Address).into_iter())
        .chain([pasted.trim(), unwrapped(&text)].into_iter().filter_map(user))
        .chain(unwrapped(&text).parse().ok().map(Clue::Reference));
    let (ids, addresses) = (first_distinct(uuids(&text)), first_distinct(addresses(&text)));
    let has_more = ids.len().max(addresses.len()) > MOST;
    let message_ids = words
        .iter()
        .map(|word| unwrapped(word))
        .filter(|word| word.contains(|it: char| it.is_ascii_digit()));
    let message_ids = message_ids.take(MOST_MESSAGE_IDS).map(str::to_owned).collect();
    let labelled = labelled(&text, &words).filter_map(user).map(|clue| vec![clue]);

    let mut pieces = vec![first_distinct(whole)];
    pieces.extend(ids.into_iter().take(MOST));
    pieces.push(vec![Clue::MessageIds(message_ids)]);
    pieces.extend(addresses.into_iter().take(MOST));
    pieces.extend(first_distinct(labelled));
    Clues { pieces, has_more }
}

/// One more than `MOST`, if there are as many.
fn first_distinct<T: PartialEq>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut distinct = Vec::new();
    for one in all {
        if distinct.len() > MOST {
            break;
        } else if !distinct.contains(&one) {
            distinct.push(one);
        }
    }
    distinct
}

fn user(id: &str) -> Option<Clue> {
    let is_possible = (1..=255).contains(&id.chars().count()) && !id.contains(char::is_control);
    is_possible.then(|| Clue::User(id.to_owned()))
}

/// What follows a word for a user, and then what follows any label.
fn labelled<'a>(text: &'a str, words: &'a [&'a str]) -> impl Iterator<Item = &'a str> {
    let bare = |word: &&'a str| unwrapped(word).trim_matches([':', '#', '=']);
    let is_for_a_user =
        |word: &str| WORDS_FOR_A_USER.iter().any(|it| it.eq_ignore_ascii_case(word));
    let of_a_user = (0..words.len()).filter_map(move |place| {
        let (label, joined) =
            words[place].split_once([':', '=', '#']).unwrap_or((words[place], ""));
        let mut following = [joined].into_iter().chain(words[place + 1..].iter().take(3).copied());
        let is_filler = |word: &str| word.is_empty() || word.eq_ignore_ascii_case("id");
        is_for_a_user(unwrapped(label))
            .then(|| following.find_map(|it| Some(bare(&it)).filter(|it| !is_filler(it))))?
    });
    // A time of day is no label.
    let is_label = |label: &str| !label.contains('@') && !label.ends_with(char::is_numeric);
    let to_the_end =
        text.rsplit_once(':').filter(|(label, _)| is_label(label)).map(|it| unwrapped(it.1));
    let pairs =
        words.windows(2).filter(move |pair| pair[0].strip_suffix(':').is_some_and(is_label));
    of_a_user.chain(to_the_end).chain(pairs.map(move |pair| bare(&pair[1])))
}

/// Undoes what editors, mail programs and links do to text.
fn as_typed(pasted: &str) -> String {
    let is_encoded = pasted.contains("%40") || pasted.to_ascii_lowercase().contains("mailto:");
    let text =
        if is_encoded { percent_decode_str(pasted).decode_utf8_lossy() } else { pasted.into() };
    without_invisible(&text).replace(['‘', '’', 'ʼ'], "'").replace('＠', "@")
}

fn unwrapped(text: &str) -> &str {
    text.trim_matches(|it: char| it.is_whitespace() || "\"'`“”„«»<>()[].,;!?".contains(it))
}

fn uuids(text: &str) -> impl Iterator<Item = Readings> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
    words.map(|word| word.trim_matches('-')).filter_map(|word| {
        let id = word.parse::<Hyphenated>().ok()?.into_uuid();
        Some(vec![Clue::User(word.to_owned()), Clue::Reference(id)])
    })
}

fn addresses(text: &str) -> impl Iterator<Item = Readings> {
    // Letters of a script with spaces count, so that müller@ is never read as ller@.
    let in_local = |it: char| is_letter_of_a_word(it) || "!#$%&'*+-/=?^_`{|}~.".contains(it);
    let in_domain =
        |it: char| it.is_alphanumeric() || "-.".contains(it) || !(it.is_ascii() || ends_a_word(it));
    text.split('@').zip(text.split('@').skip(1)).filter_map(move |(before, after)| {
        let local = &before[before.trim_end_matches(in_local).len()..];
        let after = &after[..after.floor_char_boundary(2 * LONGEST_ADDRESS)];
        let domain = &after[..after.len() - after.trim_start_matches(in_domain).len()];
        let after_label = local.rsplit(['=', '|']).next().unwrap_or(local);
        let locals = [local, after_label.trim_start_matches(['\'', '`', '*', '_', '{', '.'])];
        let domains =
            [domain, before_running_text(domain)].map(|it| it.trim_end_matches(['.', '-']));
        let both =
            locals.into_iter().flat_map(|local| domains.map(|domain| format!("{local}@{domain}")));
        let readings = first_distinct(both.filter_map(|it| it.parse().ok().map(Clue::Address)));
        (!readings.is_empty()).then_some(readings)
    })
}

/// Chinese, Japanese, Korean or Thai text, or an emoji, may follow a domain with no space between.
fn before_running_text(domain: &str) -> &str {
    let is_its_start = |&(place, it): &(usize, char)| {
        let so_far = domain[..place].trim_end_matches('.');
        !it.is_ascii()
            && !is_letter_of_a_word(it)
            && so_far.contains('.')
            && so_far.ends_with(|last: char| last.is_ascii_alphabetic())
    };
    domain.char_indices().find(is_its_start).map_or(domain, |(place, _)| &domain[..place])
}

fn is_letter_of_a_word(character: char) -> bool {
    character.is_alphanumeric()
        && !matches!(character, '\u{e00}'..='\u{11ff}' | '\u{2e80}'..='\u{d7ff}' | '\u{f900}'..)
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

    fn clues(text: &str) -> Vec<Clue> {
        super::clues(text).pieces.concat()
    }

    fn addresses_in(text: &str) -> Vec<String> {
        let address = |clue| match clue {
            Clue::Address(address) => Some(address.as_str().to_owned()),
            _ => None,
        };
        first_distinct(clues(text).into_iter().filter_map(address))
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
            (
                "https://desk.test/?e=ada%40example.com&x",
                &["//desk.test/?e=ada@example.com", "ada@example.com"],
            ),
            ("@ada at example.com", &[]),
        ] {
            assert_eq!(addresses_in(text), expected, "{text}");
        }
    }

    #[test]
    fn an_address_is_found_in_text_without_spaces() {
        for text in [
            "请联系ada@example.com谢谢",
            "私はada＠example.comです。",
            "👋ada@example.com👍",
            "ada@example.com.감사",
        ] {
            assert_eq!(
                addresses_in(text).last().map(String::as_str),
                Some("ada@example.com"),
                "{text}"
            );
        }
        assert_eq!(addresses_in("ada@例え.jpです").last().unwrap(), "ada@xn--r8jz45g.jp");
    }

    #[test]
    fn a_word_is_taken_for_a_user_only_after_a_label() {
        let user = Clue::User("42".into());
        for text in
            ["User id: “42”.", "user 42", "It is for user #42, thanks", "uid=42", "Ticket: 42 now"]
        {
            assert!(clues(text).contains(&user), "{text}");
        }
        for text in ["I tried 42 times", "It came at 10:42"] {
            assert!(!clues(text).contains(&user), "{text}");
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
            prop_assert!(found.len() <= 7 * MOST + 6);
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
            assert!(found.len() <= 7 * MOST + 6);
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
