//! The built-in wording, and choosing among languages.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use counterfoil_rules::flows::FlowName;
use serde::Deserialize;

macro_rules! languages {
    ($($tag:literal),+) => {
        [$(Language {
            tag: $tag,
            source: include_str!(concat!("../../../templates/languages/", $tag, ".json")),
            wording: OnceLock::new(),
        }),+]
    };
}

/// The first is the fallback.
pub(super) static LANGUAGES: [Language; 6] = languages!["en", "es", "fr", "de", "pt", "ja"];

pub(super) struct Language {
    pub tag: &'static str,
    source: &'static str,
    wording: OnceLock<Wording>,
}

type Phrases = BTreeMap<&'static str, &'static str>;

#[derive(Deserialize)]
#[serde(bound = "'de: 'static")]
struct Wording {
    /// For one, and for several.
    units: BTreeMap<&'static str, [&'static str; 2]>,
    common: Phrases,
    flows: BTreeMap<FlowName, Phrases>,
}

impl Language {
    pub fn find(tag: &str) -> Option<&'static Self> {
        LANGUAGES.iter().find(|language| {
            tag.split('-').next().is_some_and(|first| first.eq_ignore_ascii_case(language.tag))
        })
    }

    fn wording(&self) -> &Wording {
        self.wording
            .get_or_init(|| serde_json::from_str(self.source).expect("a test reads every language"))
    }

    /// A flow's own phrase replaces the common one of that name.
    pub fn phrases(
        &self,
        flow: Option<&FlowName>,
        values: &[(&str, &str)],
    ) -> BTreeMap<&'static str, String> {
        let wording = self.wording();
        let of_flow = flow.and_then(|flow| wording.flows.get(flow)).into_iter().flatten();
        wording
            .common
            .iter()
            .chain(of_flow)
            .map(|(&name, phrase)| (name, fill(phrase, values)))
            .collect()
    }

    pub fn duration(&self, duration: Duration) -> String {
        let (count, unit) = match duration.as_secs().div_ceil(60).max(1) {
            minutes if minutes > 1440 && minutes % 1440 == 0 => (minutes / 1440, "days"),
            minutes if minutes % 60 == 0 => (minutes / 60, "hours"),
            minutes => (minutes, "minutes"),
        };
        fill(self.wording().units[unit][usize::from(count > 1)], &[("n", &count.to_string())])
    }
}

/// In one pass, so that braces in a value stay as they are.
fn fill(phrase: &str, values: &[(&str, &str)]) -> String {
    let pieces = phrase.split(['{', '}']).zip([false, true].into_iter().cycle());
    let value_of =
        |wanted| values.iter().find(|(name, _)| *name == wanted).map_or("", |(_, value)| value);
    pieces.map(|(piece, is_name)| if is_name { value_of(piece) } else { piece }).collect()
}

pub(crate) fn is_language_tag(text: &str) -> bool {
    let mut subtags = text.split('-');
    text.len() <= 64
        && subtags.next().is_some_and(|first| {
            (2..=8).contains(&first.len()) && first.bytes().all(|byte| byte.is_ascii_alphabetic())
        })
        && subtags.all(|subtag| {
            (1..=8).contains(&subtag.len())
                && subtag.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
}

/// `pt-BR` as `pt-br` and then `pt`.
pub(super) fn narrowest_first(tag: &str) -> impl Iterator<Item = String> {
    std::iter::successors(Some(tag), |tag| Some(tag.rsplit_once('-')?.0))
        .map(str::to_ascii_lowercase)
}

/// The tags of an `Accept-Language` header, the most wanted first.
pub(crate) fn accepted_languages(header: &str) -> Vec<&str> {
    let weighed = header.split(',').take(20).filter_map(|entry| {
        let (tag, weight) = entry.split_once(';').unwrap_or((entry, "q=1"));
        let weight: f32 = weight.trim().strip_prefix("q=")?.parse().ok()?;
        Some((tag.trim(), weight)).filter(|(tag, weight)| is_language_tag(tag) && *weight > 0.0)
    });
    let mut weighed: Vec<_> = weighed.collect();
    weighed.sort_by(|first, second| second.1.total_cmp(&first.1));
    weighed.into_iter().map(|(tag, _)| tag).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_the_phrases_and_blanks_of_english() {
        let shape = |language: &Language| {
            let wording = language.wording();
            let phrases = [&wording.common].into_iter().chain(wording.flows.values()).flatten();
            phrases
                .map(|(name, phrase)| {
                    (*name, phrase.split(['{', '}']).skip(1).step_by(2).collect::<Vec<_>>())
                })
                .collect::<Vec<_>>()
        };
        for language in &LANGUAGES {
            assert_eq!(shape(language), shape(&LANGUAGES[0]), "{}", language.tag);
        }
    }

    #[test]
    fn durations_take_the_largest_whole_unit() {
        let said = [1, 900, 3600, 5400, 86_400, 604_800]
            .map(|seconds| LANGUAGES[0].duration(Duration::from_secs(seconds)));
        assert_eq!(said, ["1 minute", "15 minutes", "1 hour", "90 minutes", "24 hours", "7 days"]);
    }

    #[test]
    fn the_browsers_weights_count() {
        assert_eq!(accepted_languages("en;q=0.5, fr-CA, *;q=0.9, de;q=0, ja;q=x"), ["fr-CA", "en"]);
    }
}
