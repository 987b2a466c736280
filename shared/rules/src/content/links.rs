//! Links in plain text: finding them, and replacing one however it is written.

use std::borrow::Cow;
use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::redirects::in_ascii;

/// Some templates escape their plain text as if it were HTML.
pub(super) fn found_in(text: &str) -> impl Iterator<Item = String> {
    // RFC 3986 lets a link in angle brackets be wrapped.
    let bracketed = text.split('<').skip(1).filter_map(|rest| {
        let link = rest.split_once('>')?.0;
        link.starts_with("http").then(|| link.split_whitespace().collect::<String>())
    });
    let bare = LinkFinder::new().kinds(&[LinkKind::Url]).links(text);
    let bare = bare.map(|link| link.as_str().to_owned());
    bracketed.chain(bare).map(|link| link.replace("&amp;", "&"))
}

/// One link, and what to put in its place.
pub(super) struct Replacement<'a> {
    spellings: Vec<String>,
    meaning: Option<Vec<u8>>,
    pub by: &'a str,
}

impl<'a> Replacement<'a> {
    pub fn new(link: &str, by: &'a str) -> Self {
        let decoded = percent_decode_str(link).decode_utf8_lossy();
        let mut spellings =
            vec![link.replace('&', "&amp;"), link.into(), in_ascii(link), decoded.into()];
        spellings.dedup();
        Self { spellings, meaning: meaning(link), by }
    }

    /// Rules out what is too short, before a parser is set up for it.
    pub fn could_be_in(&self, text: &str) -> bool {
        self.spellings.iter().any(|spelling| spelling.len() <= text.len())
    }

    /// Whether a browser would take this attribute's value for the link.
    pub fn is(&self, url: &str) -> bool {
        url.len() <= 4 * self.spellings[0].len()
            && self.meaning.is_some()
            && meaning(url) == self.meaning
    }

    pub fn within<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.spellings.iter().fold(Cow::Borrowed(text), |text, spelling| {
            let (mut replaced, mut done) = (String::new(), 0);
            for place in appearances(&text, spelling) {
                replaced.extend([&text[done..place.start], self.by]);
                done = place.end;
            }
            if done == 0 { text } else { Cow::Owned(replaced + &text[done..]) }
        })
    }
}

/// Template engines differ in what they percent-encode.
fn meaning(url: &str) -> Option<Vec<u8>> {
    Some(percent_decode_str(Url::parse(url).ok()?.as_str()).collect())
}

/// Also where the link is wrapped over lines, but not where it only begins a longer one.
fn appearances(text: &str, link: &str) -> Vec<Range<usize>> {
    if text.len() < link.len() || link.is_empty() {
        return Vec::new();
    }
    let (mut joined, mut starts, mut offset) = (String::new(), Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let kept = line.trim();
        if !kept.is_empty() {
            starts.push((joined.len(), offset + line.len() - line.trim_start().len()));
            joined.push_str(kept);
        }
        offset += line.len();
    }
    let in_text = |at: usize| {
        let (in_joined, in_text) = starts[starts.partition_point(|(start, _)| *start <= at) - 1];
        in_text + at - in_joined
    };
    let places = joined.match_indices(link);
    let places = places.map(|(at, _)| in_text(at)..in_text(at + link.len() - 1) + 1);
    places.filter(|place| !goes_on(&text[place.end..])).collect()
}

fn goes_on(rest: &str) -> bool {
    let rest = rest.trim_start_matches(['.', ',', ':', ';', '!', '?', '*']);
    rest.starts_with(|next: char| next.is_ascii_alphanumeric() || "-_~%&=/#+@$".contains(next))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINK: &str = "https://app.test/reset?a=1&b=x%7Cy";
    const SAMPLES: [(&str, &str); 8] = [
        ("Open https://app.test/reset?a=1&b=x%7Cy.", "Open *."),
        ("<https://app.test/re\n  set?a=1&b=x%7Cy>\nThanks", "<*>\nThanks"),
        ("https://app.test/reset?a=1&amp;b=x%7Cy\nThanks", "*\nThanks"),
        ("Reset ( https://app.test/reset?a=1&b=x%7Cy )", "Reset ( * )"),
        ("[https://app.test/reset?a=1&b=x%7Cy](https://app.test/reset?a=1&b=x%7Cy)", "[*](*)"),
        ("é https://app.test/reset?a=1&b=x|y。", "é *。"),
        ("https://app.test/reset?a=1&b=x%7Cyz", "https://app.test/reset?a=1&b=x%7Cyz"),
        ("https://app.test/reset?a=1&b=x%7Cy.z", "https://app.test/reset?a=1&b=x%7Cy.z"),
    ];

    #[test]
    fn a_link_is_replaced_however_it_is_written_and_a_longer_one_is_not() {
        for (text, replaced) in SAMPLES {
            assert_eq!(Replacement::new(LINK, "*").within(text), replaced);
        }
    }

    #[test]
    fn a_link_is_found_without_what_surrounds_it() {
        for (text, _) in &SAMPLES[..5] {
            assert_eq!(found_in(text).next().as_deref(), Some(LINK), "{text}");
        }
    }

    #[test]
    fn fuzz_links_in_text() {
        counterfoil_fuzz::text(&SAMPLES.map(|(text, _)| text), |text| {
            for link in found_in(text).filter(|link| Url::parse(link).is_ok()) {
                Replacement::new(&link, "*").within(text);
            }
            let replaced = Replacement::new(LINK, "\u{e000}").within(text);
            assert!(replaced == text || replaced.contains('\u{e000}'));
        });
    }
}
