//! Showing text that a stranger may have chosen.

use counterfoil_rules::text::without_invisible;

const LONGEST: usize = 80;
/// The zero-width non-joiner. A browser drops the other invisible characters from a host name, so a
/// link that a mail program made in spite of one of those would still work.
const BREAK: char = '\u{200c}';

/// Cut to 80 characters, and with nothing that a mail program could take for a link.
pub(super) fn shortened(text: &str) -> String {
    let mut characters = visible(text);
    if characters.len() > LONGEST {
        characters.truncate(LONGEST - 1);
        characters.push('…');
    }
    without_links(&characters)
}

/// The same, uncut: for what a person is asked to approve.
pub(super) fn whole(text: &str) -> String {
    without_links(&visible(text))
}

/// On one line, and without what could reorder the words around it or hide inside a host name.
fn visible(text: &str) -> Vec<char> {
    without_invisible(text).split_whitespace().collect::<Vec<_>>().join(" ").chars().collect()
}

/// Sets the punctuation that makes a link apart from both its neighbours, invisibly.
fn without_links(characters: &[char]) -> String {
    let mut shown = String::new();
    for (index, &character) in characters.iter().enumerate() {
        if makes_a_link(&characters[..index], character, &characters[index + 1..]) {
            shown.extend([BREAK, character, BREAK]);
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The template engine's own also escapes `/`, which hides a link from spam filters and from people's tests.
pub(crate) fn escape(text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace('"', "&quot;").replace('\'', "&#39;")
}

/// Escaped, with each break in an element of its own. That splits a name even for a mail program
/// that looks past the character, and leaves the character out of what a person copies.
pub(super) fn as_html(text: &str) -> String {
    let hidden =
        format!("<span style=\"-webkit-user-select:none;user-select:none\">{BREAK}</span>");
    let mut html = escape(text);
    for mark in ".．\u{2024}\u{fe52}。｡:@/\\".chars() {
        html = html.replace(&format!("{BREAK}{mark}{BREAK}"), &format!("{hidden}{mark}{hidden}"));
    }
    html
}

fn makes_a_link(before: &[char], character: char, after: &[char]) -> bool {
    let (previous, next) = (*before.last().unwrap_or(&' '), *after.first().unwrap_or(&' '));
    // A top-level domain starts with a letter and has two characters, unlike the initials in J.R.R.
    let starts_a_domain = || {
        let in_a_name = |it: &char| it.is_ascii_alphanumeric() || !it.is_ascii();
        !next.is_numeric() && after.iter().take(2).filter(|it| in_a_name(it)).count() == 2
    };
    match character {
        _ if next == ' ' => false,
        '.' | '．' | '\u{2024}' | '\u{fe52}' => {
            starts_a_domain() || ends_with_www(before) || is_in_an_ip_address(before, after)
        }
        // Between Chinese or Japanese words it only ends a sentence.
        '。' | '｡' => previous.is_ascii_alphanumeric() || next.is_ascii_alphanumeric(),
        ':' => next == '/' || previous.is_ascii_alphabetic(),
        '@' => previous != ' ',
        '/' | '\\' => next == character,
        _ => false,
    }
}

fn ends_with_www(before: &[char]) -> bool {
    before.last_chunk::<3>().is_some_and(|last| last.iter().all(|it| matches!(it, 'w' | 'W')))
}

/// Four numbers, which an amount such as 1.200,50 does not have.
fn is_in_an_ip_address(before: &[char], after: &[char]) -> bool {
    let belongs = |character: &&char| character.is_ascii_digit() || **character == '.';
    let left = before.iter().rev().take(LONGEST).take_while(belongs).count();
    let run = before[before.len() - left..].iter().chain(&['.']);
    let run: String = run.chain(after.iter().take(LONGEST).take_while(belongs)).collect();
    run.split('.').filter(|number| !number.is_empty()).count() >= 4
}

/// An address with its international domain as people write it. A label that could pass for a
/// Latin one keeps its `xn--` form, or a thief's new address could look like the owner's.
pub fn readable_address(address: &str) -> String {
    let Some((local, domain)) = address.rsplit_once('@') else { return address.to_owned() };
    let labels = domain.split('.').map(|label| match idna::domain_to_unicode(label) {
        (unicode, Ok(())) if !unicode.is_ascii() && !passes_for_latin(&unicode) => unicode,
        _ => label.to_owned(),
    });
    format!("{local}@{}", labels.collect::<Vec<_>>().join("."))
}

fn passes_for_latin(label: &str) -> bool {
    const LOOKALIKES: &str = "асԁеһіјӏорԛѕԝхуъьαικνορτυχօոսհց";
    let is_greek_cyrillic_or_armenian = |letter| matches!(letter, '\u{370}'..='\u{58f}');
    let mut letters = label.chars().filter(|character| character.is_alphabetic());
    label.contains(is_greek_cyrillic_or_armenian)
        && (label.contains(|letter: char| letter.is_ascii_alphabetic())
            || letters.all(|letter| LOOKALIKES.contains(letter)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ordinary_text_is_left_alone() {
        for text in [
            "Pay 1.200,50 EUR to Globex, Inc. at 12:30",
            "J.R.R. Tolkien",
            "Acme S.A.",
            "Firefox 128.0 on macOS 14.5",
            "@ada and R&D / Sales",
            "支払う。よろしいですか",
            "می\u{200c}خواهم",
        ] {
            assert_eq!(shortened(text), text);
        }
    }

    #[test]
    fn what_could_become_a_link_is_broken_where_the_brackets_are() {
        for (given, shown) in [
            ("see evil.example now", "see evil[.]example now"),
            ("https://evil.example/x", "https[:][/]/evil[.]example/x"),
            ("WWW.1x", "WWW[.]1x"),
            ("ann@evil.example", "ann[@]evil[.]example"),
            ("tel:+15550100", "tel[:]+15550100"),
            ("203.0.113.7/x", "203[.]0[.]113[.]7/x"),
            ("evil。example", "evil[。]example"),
            ("evil.\u{200b}example", "evil[.]example"),
            ("evil.\u{200d}example", "evil[.]\u{200d}example"),
            ("пример.рф", "пример[.]рф"),
            ("\\\\host\\share", "[\\]\\host\\share"),
            ("a\u{2028}b \u{202e}c", "a b c"),
        ] {
            assert_eq!(shortened(given), shown.replace(['[', ']'], "\u{200c}"));
        }
    }

    #[test]
    fn a_link_that_is_made_all_the_same_does_not_lead_to_the_host() {
        let url = url::Url::parse(&format!("https://{}/", whole("evil.example")));
        assert!(url.is_err(), "{url:?}");
    }

    #[test]
    fn html_hides_only_the_breaks_that_were_added() {
        let html = as_html(&whole("<b> Node.js می\u{200c}خواهم"));
        assert!(html.starts_with("&lt;b&gt; Node<span") && html.ends_with("js می\u{200c}خواهم"));
        assert_eq!(html.matches("<span").count(), 2);
    }

    #[test]
    fn only_the_shortened_form_is_cut() {
        let long = "é".repeat(81);
        assert_eq!(shortened(&long[2..]), long[2..]);
        assert_eq!(shortened(&long), format!("{}…", "é".repeat(79)));
        assert_eq!(whole(&long), long);
    }

    #[test]
    fn international_domains_are_readable_unless_they_imitate() {
        for (stored, shown) in [
            ("Ann@xn--strae-oqa.Example", "Ann@straße.Example"),
            ("a@xn--e1afmkfd.xn--p1ai", "a@пример.рф"),
            ("a@xn--r8jz45g.jp", "a@例え.jp"),
            ("a@xn--pple-43d.com", "a@xn--pple-43d.com"),
            ("a@xn--80ak6aa92e.com", "a@xn--80ak6aa92e.com"),
            ("a@xn--.example", "a@xn--.example"),
        ] {
            assert_eq!(readable_address(stored), shown);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_host_name_survives_in_any_surroundings(
            before in "\\PC{0,20}",
            host in "[a-z0-9]{1,8}\\.[a-z]{2,6}",
            after in "\\PC{0,20}",
        ) {
            let shown = whole(&format!("{before}{host}{after}"));
            prop_assert!(shown.replace(BREAK, "").contains(&host));
            prop_assert!(!shown.contains(&host) && !shown.contains("://"), "{shown}");
        }
    }
}
