//! A language: the phrase files that speak it, over those that it falls back to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::Duration;

use icu_plurals::{PluralCategory, PluralRules};

use super::locale;
use super::phrases::{Direction, Filling, Phrase, PhraseFile, Unit};

pub(super) const FALLBACK: &str = "en";
/// The variable that chooses among a flow's wordings.
pub(super) const OCCASION: &str = "occasion";
/// Those in wide use. Any other says so in its phrase file.
const RIGHT_TO_LEFT: [&str; 10] = ["ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"];

macro_rules! built_in {
    ($($tag:literal),+) => {
        [$(BuiltIn {
            tag: $tag,
            source: include_str!(concat!("../../../templates/languages/", $tag, ".json")),
            parsed: OnceLock::new(),
        }),+]
    };
}

static BUILT_IN: [BuiltIn; 12] =
    built_in!["en", "es", "fr", "de", "pt", "ja", "it", "nl", "pl", "ar", "ko", "zh"];

/// Parsed when it is first spoken, so that a cold start pays for no language.
struct BuiltIn {
    tag: &'static str,
    source: &'static str,
    parsed: OnceLock<PhraseFile>,
}

impl BuiltIn {
    fn file(&self) -> &PhraseFile {
        self.parsed
            .get_or_init(|| serde_json::from_str(self.source).expect("a test reads every language"))
    }
}

pub(super) fn built_in_english() -> &'static PhraseFile {
    BUILT_IN[0].file()
}

/// The languages of one brand: the operator's phrase files, over the built-in ones.
#[derive(Default)]
pub(super) struct Languages {
    /// By tag in lower case, with the brand's own first.
    pub own: Vec<(String, PhraseFile)>,
}

pub(super) struct Language<'a> {
    /// In lower case.
    pub tag: String,
    /// The first that has a phrase gives it.
    files: Vec<&'a PhraseFile>,
    fallback: Vec<&'a PhraseFile>,
}

impl Languages {
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        let built_in = BUILT_IN.iter().map(|language| -> &str { language.tag });
        built_in.chain(self.own.iter().map(|(tag, _)| tag.as_str()))
    }

    pub fn offers(&self, locale: &str) -> bool {
        self.nearest(locale).is_some()
    }

    /// The language that fits `locale` best. One that lacks a flow's words which English has gives
    /// way to English, since half an email in each would serve nobody.
    pub fn choose(&self, locale: &str, flow: Option<&str>) -> Language<'_> {
        let nearest = self.nearest(locale).map(|tag| self.language(tag));
        let speaks_of_flow = |language: &Language| {
            let has = |files: &[&PhraseFile]| {
                flow.is_some_and(|flow| files.iter().any(|file| file.flows.contains_key(flow)))
            };
            has(&language.files) || !has(&language.fallback)
        };
        nearest.filter(speaks_of_flow).unwrap_or_else(|| self.language(FALLBACK.to_owned()))
    }

    fn nearest(&self, locale: &str) -> Option<String> {
        let mut wanted = locale::phrase_files_for(locale).into_iter();
        wanted.find(|wanted| self.tags().any(|tag| tag == wanted))
    }

    fn language(&self, tag: String) -> Language<'_> {
        Language { files: self.files_of(&tag), fallback: self.files_of(FALLBACK), tag }
    }

    fn files_of(&self, tag: &str) -> Vec<&PhraseFile> {
        let mut files = Vec::new();
        for wanted in locale::phrase_files_for(tag) {
            files.extend(self.own.iter().filter(|(tag, _)| *tag == wanted).map(|(_, file)| file));
            files.extend(BUILT_IN.iter().filter(|it| it.tag == wanted).map(BuiltIn::file));
        }
        files
    }
}

impl<'a> Language<'a> {
    pub fn has(&self, flow: &str, phrase: &str) -> bool {
        section(&self.files, flow).any(|(name, _)| name == phrase)
    }

    pub fn direction(&self) -> Direction {
        let usual = || {
            let primary = self.tag.split('-').next().unwrap_or_default();
            if RIGHT_TO_LEFT.contains(&primary) { Direction::Rtl } else { Direction::Ltr }
        };
        self.files.iter().find_map(|file| file.direction).unwrap_or_else(usual)
    }

    /// Those for which the flow has a wording of its own.
    pub fn occasions(&self, flow: &str) -> BTreeSet<&'a str> {
        let sections = self.files.iter().chain(&self.fallback).flat_map(|file| file.flows.keys());
        sections.filter_map(|section| section.strip_prefix(flow)?.strip_prefix('.')).collect()
    }

    /// A flow's own phrase replaces the common one of that name, and an occasion's replaces both.
    /// A language that lacks the occasion keeps its usual words, and borrows none.
    pub fn unfilled(
        &self,
        flow: Option<&str>,
        variables: &BTreeMap<String, String>,
    ) -> BTreeMap<&'a str, &'a Phrase> {
        let mut chosen = BTreeMap::new();
        for files in [&self.fallback, &self.files] {
            let common = files.iter().rev().flat_map(|file| &file.common);
            chosen.extend(common.map(|(name, phrase)| (name.as_str(), phrase)));
            chosen.extend(flow.into_iter().flat_map(|flow| section(files, flow)));
        }
        if let Some((flow, occasion)) = flow.zip(variables.get(OCCASION)) {
            let name = format!("{flow}.{occasion}");
            chosen.extend(section(&self.fallback, &name).filter(|(_, it)| !it.has_words()));
            chosen.extend(section(&self.files, &name));
        }
        chosen
    }

    pub fn phrases(
        &self,
        flow: Option<&str>,
        values: &[(&str, &str)],
        variables: &BTreeMap<String, String>,
    ) -> BTreeMap<&'a str, String> {
        let chosen = self.unfilled(flow, variables);
        let filling = Filling { values, variables, direction: self.direction() };
        let mut phrases: BTreeMap<_, _> =
            chosen.into_iter().map(|(name, phrase)| (name, phrase.fill(&filling))).collect();
        if phrases["heading"].is_empty() {
            phrases.insert("heading", phrases["subject"].clone());
        }
        phrases
    }

    pub fn duration(&self, duration: Duration) -> String {
        let (count, unit) = match duration.as_secs().div_ceil(60).max(1) {
            minutes if minutes > 1440 && minutes % 1440 == 0 => (minutes / 1440, Unit::Days),
            minutes if minutes % 60 == 0 => (minutes / 60, Unit::Hours),
            minutes => (minutes, Unit::Minutes),
        };
        let in_files =
            |files: &[&'a PhraseFile]| files.iter().find_map(|file| file.units.get(&unit));
        let (forms, tag) = match in_files(&self.files) {
            Some(forms) => (forms, self.tag.as_str()),
            None => (in_files(&self.fallback).expect("English has every unit"), FALLBACK),
        };
        let form = match plural_category(tag, count) {
            PluralCategory::Zero => &forms.zero,
            PluralCategory::One => &forms.one,
            PluralCategory::Two => &forms.two,
            PluralCategory::Few => &forms.few,
            PluralCategory::Many => &forms.many,
            PluralCategory::Other => &None,
        };
        form.as_ref().unwrap_or(&forms.other).replace("{n}", &count.to_string())
    }
}

/// What the files have under one name in `flows`, the weakest first.
fn section<'a>(
    files: &[&'a PhraseFile],
    name: &str,
) -> impl Iterator<Item = (&'a str, &'a Phrase)> {
    let sections = files.iter().rev().filter_map(move |file| file.flows.get(name));
    sections.flatten().map(|(name, phrase)| (name.as_str(), phrase))
}

fn plural_category(tag: &str, count: u64) -> PluralCategory {
    let locale = tag.parse::<icu_locale_core::Locale>().ok();
    let rules = locale.and_then(|locale| PluralRules::try_new_cardinal(locale.into()).ok());
    rules.map_or(PluralCategory::Other, |rules| rules.category_for(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(files: &[(&str, &str)]) -> Languages {
        let parse = |&(tag, json): &(&str, &str)| (tag.into(), serde_json::from_str(json).unwrap());
        Languages { own: files.iter().map(parse).collect() }
    }

    #[test]
    fn every_language_has_the_phrases_and_blanks_of_english() {
        let shape = |file: &'static PhraseFile| {
            let of_flows = file.flows.iter().map(|(flow, phrases)| (flow.as_str(), phrases));
            let mut shape = BTreeMap::new();
            for (section, phrases) in of_flows.chain([("common", &file.common)]) {
                for (name, phrase) in phrases {
                    let pieces = |text: &'static String| text.split(['{', '}']);
                    let texts = phrase.alternatives().iter();
                    if phrase.has_words() {
                        let blanks =
                            |text| pieces(text).skip(1).step_by(2).collect::<BTreeSet<_>>();
                        shape.insert((section, name), texts.map(blanks).collect::<Vec<_>>());
                    }
                }
            }
            (shape, file.units.len())
        };
        for language in &BUILT_IN {
            language.file().check(built_in_english(), |_| true).unwrap();
            assert_eq!(shape(language.file()), shape(built_in_english()), "{}", language.tag);
        }
    }

    #[test]
    fn an_occasion_varies_the_wording_within_one_language() {
        let languages = with(&[
            ("de", r#"{"flows": {"step_up.sign_in": {"heading": "Fast geschafft"}}}"#),
            ("sv", r#"{"flows": {"step_up": {"heading": "Godkänn"}}}"#),
        ]);
        let said = |locale, occasion| {
            let variables = [(OCCASION, occasion), ("new_email", "ann")];
            let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
            let language = languages.choose(locale, Some("step_up"));
            let phrases = language.phrases(Some("step_up"), &[], &variables);
            format!("{}|{}", phrases["heading"], phrases["details"])
        };
        assert_eq!(said("en", "sign_in"), "Finish signing in|");
        assert_eq!(said("en", "unknown"), "Confirm that it is you|");
        assert_eq!(said("nl", "email_change"), "Keur je nieuwe adres goed|ann");
        assert_eq!(said("de", "sign_in"), "Fast geschafft|");
        assert_eq!(said("sv", "email_change"), "Godkänn|ann");
    }

    #[test]
    fn durations_take_the_largest_whole_unit() {
        let said = [1, 900, 3600, 5400, 86_400, 604_800]
            .map(|seconds| with(&[]).choose("en", None).duration(Duration::from_secs(seconds)));
        assert_eq!(said, ["1 minute", "15 minutes", "1 hour", "90 minutes", "24 hours", "7 days"]);
    }

    #[test]
    fn plurals_follow_cldr_in_built_in_and_added_languages() {
        let russian = r#"{"units": {"minutes":
            {"one": "{n} минуту", "few": "{n} минуты", "other": "{n} минут"}}}"#;
        let languages = with(&[("ru", russian), ("vi", "{}")]);
        let said = |locale, counts: [u64; 4]| {
            counts.map(|count| languages.choose(locale, None).duration(Duration::from_mins(count)))
        };
        assert_eq!(said("pl", [1, 2, 12, 22]), ["1 minutę", "2 minuty", "12 minut", "22 minuty"]);
        assert_eq!(said("ar", [1, 2, 10, 15]), ["دقيقة واحدة", "دقيقتين", "10 دقائق", "15 دقيقة"]);
        assert_eq!(said("ru", [21, 3, 11, 60]), ["21 минуту", "3 минуты", "11 минут", "1 hour"]);
        assert_eq!(said("vi", [1, 2, 60, 120]), ["1 minute", "2 minutes", "1 hour", "2 hours"]);
    }

    #[test]
    fn a_language_without_a_flows_words_gives_way_to_english() {
        let languages = with(&[
            ("he", r#"{"flows": {"magic_link": {"subject": "כניסה"}}}"#),
            ("pt-br", r#"{"common": {"done": "Pronto"}}"#),
        ]);
        let chosen = |locale, flow| {
            let language = languages.choose(locale, Some(flow));
            (language.direction() == Direction::Rtl, language.tag)
        };
        assert_eq!(chosen("he-IL", "magic_link"), (true, "he".into()));
        assert_eq!(chosen("he-IL", "password_reset"), (false, "en".into()));
        assert_eq!(chosen("pt-BR", "password_reset"), (false, "pt-br".into()));
        assert_eq!(chosen("ar", "one_with_only_templates"), (true, "ar".into()));
    }
}
