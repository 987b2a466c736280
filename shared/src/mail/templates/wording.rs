//! Choosing the one language of an email, and the operator's templates that are written in it.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_rules::flows::FlowName;
use minijinja::value::{Serde, merge_maps};
use minijinja::{Value, context};

use super::engine::EMAIL_PARTS;
use super::folder::{FileRole, OwnFile};
use super::language::Language;
use super::samples::AnyVariable;
use super::{Theme, locale, samples};

pub(super) struct Wording<'a> {
    /// That of the phrases.
    pub language: Language<'a>,
    /// For each of [`EMAIL_PARTS`]. `None` leaves it built in.
    pub own: [Option<&'a OwnFile>; 3],
}

impl Theme {
    /// The most wanted language that the flow's email has been written in.
    pub(super) fn wording(&self, flow: &FlowName, locale: Option<&str>) -> Wording<'_> {
        let locales = [locale.unwrap_or_default()];
        let found = self.languages.wanted(&locales).find_map(|tag| self.wording_in(flow, tag));
        found.unwrap_or_else(|| self.default_wording(flow))
    }

    pub(super) fn default_wording(&self, flow: &FlowName) -> Wording<'_> {
        let tag = self.languages.default_tag();
        let language = self.languages.choose(tag, Some(flow.as_str()));
        Wording { language, own: self.parts(flow, &[tag, ""]) }
    }

    fn wording_in(&self, flow: &FlowName, tag: &str) -> Option<Wording<'_>> {
        let default = self.languages.default_tag();
        let tags = locale::narrowest_first(tag);
        let mut own = self.parts(flow, &[tag, "", default]);
        let is_in_its_folder = |file: &OwnFile| tags.contains(&file.place.locale);
        let is_foreign = |file: &OwnFile| match file.place.locale.as_str() {
            "" => self.untranslated.contains(&(file.path.clone(), tag.to_owned())),
            _ => !is_in_its_folder(file),
        };
        // A template for every brand does not displace a brand's own.
        let translated = own.iter().flatten().filter(|file| is_in_its_folder(file));
        let foreign = own.iter().flatten().filter(|file| is_foreign(file));
        let [translated, foreign] = [rank(translated), rank(foreign)];
        let spoken = self.languages.spoken(tag, Some(flow.as_str()));
        if foreign > translated || (translated.is_none() && spoken.is_none()) {
            return None;
        }
        if spoken.as_ref().is_some_and(|language| language.has(flow.as_str(), "intro")) {
            for part in &mut own {
                part.take_if(|file| is_foreign(file));
            }
        }
        Some(Wording { language: self.languages.choose(tag, Some(flow.as_str())), own })
    }

    fn parts(&self, flow: &FlowName, tags: &[&str]) -> [Option<&OwnFile>; 3] {
        // The file for every flow has none of this one's words, so it comes last whatever its folder.
        let find = |flow, part| self.find(tags, &[FileRole::Email { flow, part }]);
        EMAIL_PARTS.map(|part| find(Some(flow.clone()), part).or_else(|| find(None, part)))
    }

    /// The email templates outside the languages' folders that have words of their own, each with
    /// the languages for which those words stay as they are in the default one.
    pub(super) fn find_untranslated(&self) -> BTreeSet<(String, String)> {
        let default = locale::narrowest_first(self.languages.default_tag());
        let mut found = BTreeSet::new();
        for file in self.files.iter().filter(|file| file.place.locale.is_empty()) {
            let FileRole::Email { flow, part } = &file.role else { continue };
            let flow = flow.as_ref().unwrap_or(&self.setup.flows.verification().name);
            let words = |template: &str, tag: &str| self.words_of(template, flow, part, tag);
            let usual = words(&file.path, &default[0]);
            if usual.is_subset(&words(&format!("counterfoil/email.{part}"), &default[0])) {
                continue;
            }
            for tag in &self.languages.offered {
                let is_default =
                    locale::narrowest_first(tag).last().is_some_and(|it| default.contains(it));
                if !is_default && words(&file.path, tag) == usual {
                    found.insert((file.path.clone(), tag.clone()));
                }
            }
        }
        found
    }

    /// What a template shows when no phrase or value has a word in it.
    fn words_of(&self, template: &str, flow: &FlowName, part: &str, tag: &str) -> BTreeSet<String> {
        let language = self.languages.language(self.languages.default_tag());
        let tag = locale::conventional(tag);
        let flow = self.setup.flows.find(flow.as_str()).expect("the folder holds only known flows");
        let phrases = language.unfilled(Some(flow.name.as_str()), &Default::default());
        let phrases: BTreeMap<_, _> = phrases.into_keys().map(|it| (it, "1")).collect();
        let blank = context! {
            t => Serde(phrases), language => &tag, footer => "1",
            email => "1", new_email => "1", requested_at => "1", expires_in => "1", code_expires_in => "1",
        };
        let mut words = BTreeSet::new();
        for (_, facts) in samples::emails(flow) {
            let given = self.email_context(&facts, &language, Value::from_object(AnyVariable("1")));
            let shown = self.render(template, &merge_maps([given, blank.clone()]));
            let shown = shown.unwrap_or_default();
            words.extend(words_in(&if part == "html" { visible(&shown) } else { shown }));
        }
        let names = [self.brand.product(), &tag].map(words_in).concat();
        words.retain(|word| !names.contains(word));
        words
    }
}

/// `None` for no file, and highest if one is a brand's own.
fn rank<'a>(files: impl Iterator<Item = &'a &'a OwnFile>) -> Option<bool> {
    files.map(|file| file.place.brand.is_some()).max()
}

/// URLs, addresses and entities such as `&nbsp;` are the same in every language.
fn words_in(text: &str) -> Vec<String> {
    let prose = text.split_whitespace().filter(|it| !it.contains("://") && !it.contains('@'));
    let words = prose.flat_map(|it| it.split_inclusive(';')).flat_map(|it| {
        let it = it.rsplit_once('&').filter(|_| it.ends_with(';')).map_or(it, |(before, _)| before);
        it.split(|letter: char| !letter.is_alphabetic())
    });
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The text between the tags, without style sheets.
fn visible(html: &str) -> String {
    let html = format!(">{html}");
    let pieces = html.split('<').filter(|it| !it.to_ascii_lowercase().starts_with("style"));
    pieces.filter_map(|it| Some(it.split_once('>')?.1)).collect::<Vec<_>>().join(" ")
}
