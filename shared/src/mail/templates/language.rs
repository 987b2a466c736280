//! A language: the phrase files that speak it, over those that it falls back to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::Duration;

use icu_plurals::{PluralCategory, PluralRules};

use super::locale;
use super::phrases::{Direction, Filling, Phrase, PhraseFile, Unit};

/// The default language unless another is set, and the one that has every phrase.
pub(super) const ENGLISH: &str = "en";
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
pub(super) struct Languages {
    /// By tag, with the brand's own first.
    own: Vec<(String, PhraseFile)>,
    /// The default first.
    pub offered: Vec<String>,
}

pub(super) struct Language<'a> {
    /// In lower case.
    pub tag: String,
    /// The first that has a phrase gives it.
    files: Vec<&'a PhraseFile>,
    /// Those of the default language, and then of English.
    fallback: Vec<&'a PhraseFile>,
    default_tag: &'a str,
}

impl Languages {
    /// `listed` is the setting `LANGUAGES`, and `folders` are the languages that have templates.
    pub fn new<'a>(
        own: Vec<(String, PhraseFile)>,
        folders: impl Iterator<Item = &'a str>,
        listed: &[String],
    ) -> Result<Self, String> {
        let mut languages = Self { own, offered: listed.to_vec() };
        let mut known: Vec<_> = languages.with_phrases().map(str::to_owned).collect();
        known.extend(folders.map(str::to_owned));
        let finds = |tag: &str, among: &[String]| {
            locale::narrowest_first(tag).iter().any(|tag| among.contains(tag))
        };
        if let Some(tag) = listed.iter().find(|tag| !finds(tag, &known)) {
            return Err(format!(
                "has neither phrases nor templates for {tag}, which LANGUAGES lists"
            ));
        }
        for tag in known {
            if (listed.is_empty() || finds(&tag, listed)) && !languages.offered.contains(&tag) {
                languages.offered.push(tag);
            }
        }
        Ok(languages)
    }

    pub fn default_tag(&self) -> &str {
        &self.offered[0]
    }

    /// The tags on offer that suit any of `locales`, the best first, and then the default.
    pub fn wanted(&self, locales: &[&str]) -> impl Iterator<Item = &str> {
        let wanted = locales.iter().flat_map(|text| locale::wanted(text));
        wanted.filter_map(|tag| locale::best_of(&self.offered, &tag)).chain([self.default_tag()])
    }

    /// The phrases nearest to `tag`. A language that lacks a flow's words gives way to the default,
    /// since half an email in each would serve nobody.
    pub fn choose(&self, tag: &str, flow: Option<&str>) -> Language<'_> {
        let mut spoken =
            [tag, self.default_tag()].into_iter().filter_map(|it| self.spoken(it, flow));
        spoken.next().unwrap_or_else(|| self.language(ENGLISH))
    }

    /// The phrases nearest to `tag`, if they lack nothing that the operator has said of `flow`.
    pub fn spoken(&self, tag: &str, flow: Option<&str>) -> Option<Language<'_>> {
        let mut tags = locale::narrowest_first(tag).into_iter();
        let language = self.language(&tags.find(|tag| self.with_phrases().any(|it| it == tag))?);
        let Some(flow) = flow else { return Some(language) };
        let has_flow = |files: &[&PhraseFile]| files.iter().any(|it| it.flows.contains_key(flow));
        let is_translated = |name: &str| {
            language.has(flow, name) || language.files.iter().any(|it| it.common.contains_key(name))
        };
        let default = locale::narrowest_first(self.default_tag());
        let of_default = self.own.iter().filter(|(tag, _)| default.contains(tag));
        let mut added = of_default.filter_map(|(_, file)| file.flows.get(flow)).flatten();
        let is_whole = (has_flow(&language.files) || !has_flow(&language.fallback))
            && added.all(|(name, phrase)| !phrase.has_words() || is_translated(name));
        is_whole.then_some(language)
    }

    pub fn language(&self, tag: &str) -> Language<'_> {
        let fallback = [self.default_tag(), ENGLISH].map(|tag| self.files_of(tag)).concat();
        Language {
            tag: tag.to_owned(),
            files: self.files_of(tag),
            fallback,
            default_tag: self.default_tag(),
        }
    }

    fn with_phrases(&self) -> impl Iterator<Item = &str> {
        let built_in = BUILT_IN.iter().map(|language| -> &str { language.tag });
        built_in.chain(self.own.iter().map(|(tag, _)| tag.as_str()))
    }

    fn files_of(&self, tag: &str) -> Vec<&PhraseFile> {
        let mut files = Vec::new();
        for wanted in locale::narrowest_first(tag) {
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
            None => (in_files(&self.fallback).expect("English has every unit"), self.default_tag),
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
        Languages::new(files.iter().map(parse).collect(), [].into_iter(), &[]).unwrap()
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
            ("en", r#"{"flows": {"invitation": {"details": "Bring a towel."}}}"#),
        ]);
        let chosen = |locale, flow| {
            let language = languages.choose(locale, Some(flow));
            (language.direction() == Direction::Rtl, language.tag)
        };
        assert_eq!(chosen("he-il", "magic_link"), (true, "he".into()));
        assert_eq!(chosen("he-il", "password_reset"), (false, "en".into()));
        assert_eq!(chosen("pt-br", "password_reset"), (false, "pt-br".into()));
        assert_eq!(chosen("de", "invitation"), (false, "en".into()));
        assert_eq!(chosen("ar", "one_with_only_templates"), (true, "ar".into()));
    }
}
