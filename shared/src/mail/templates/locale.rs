//! Reading which languages someone wants, and what a language tag falls back to. Everywhere else a
//! tag is a string in lower case.

use icu_locale_core::subtags::{Script, script};
use icu_locale_core::{LanguageIdentifier, Locale};

/// A stranger can send any text, so only this much of it is read.
const LONGEST_TAG: usize = 64;
const MOST_ENTRIES: usize = 20;

/// One tag, in any case, with hyphens or underscores.
pub(crate) fn language_tag(text: &str) -> Option<String> {
    Some(parse(text)?.to_string().to_ascii_lowercase())
}

fn parse(text: &str) -> Option<Locale> {
    let text = Some(text).filter(|text| text.len() <= LONGEST_TAG)?;
    text.replace('_', "-").parse().ok()
}

/// The tags in a tag, a POSIX name or an `Accept-Language` value, the most wanted first.
pub(super) fn wanted(text: &str) -> Vec<String> {
    let weighed = text.split(',').take(MOST_ENTRIES).filter_map(|entry| {
        let (name, weight) = entry.split_once(';').unwrap_or((entry, "q=1"));
        let weight: f32 =
            weight.trim().strip_prefix(['q', 'Q'])?.strip_prefix('=')?.parse().ok()?;
        Some((posix_name(name.trim())?, weight)).filter(|_| weight > 0.0)
    });
    let mut weighed: Vec<_> = weighed.collect();
    weighed.sort_by(|first, second| second.1.total_cmp(&first.1));
    weighed.into_iter().map(|(tag, _)| tag).collect()
}

/// A tag that may be followed by `.codeset` and `@modifier`.
fn posix_name(name: &str) -> Option<String> {
    let mut locale = parse(name.split(['.', '@']).next()?)?;
    match name.split_once('@') {
        Some((_, "latin")) => locale.id.script = Some(script!("Latn")),
        Some((_, "cyrillic")) => locale.id.script = Some(script!("Cyrl")),
        _ => {}
    }
    Some(locale.to_string().to_ascii_lowercase())
}

/// `pt-br` and then `pt`. Chinese stays within its script, and plain `zh` is Simplified.
pub(super) fn narrowest_first(tag: &str) -> Vec<String> {
    let Some(Locale { id, .. }) = parse(tag) else { return Vec::new() };
    let script = id.script.or_else(|| script_of_chinese(&id));
    let is_traditional = script == Some(script!("Hant"));
    let script = script.map(|it| format!("-{it}")).unwrap_or_default();
    let region = id.region.map(|it| format!("-{it}")).unwrap_or_default();
    // `sr-RS` is in another script than `sr-Latn-RS`, unlike `zh-TW` and `zh-Hant-TW`.
    let keeps_script = !region.is_empty() && (id.script.is_none() || is_traditional);
    let other_script = if keeps_script { "" } else { &script };
    let mut tags = vec![tag.to_owned()];
    for language in [id.language.as_str()].iter().chain(other_names(id.language.as_str())) {
        let endings = [(&*script, &*region), (other_script, &region), (&script, ""), ("", "")];
        let named = endings.map(|(script, region)| format!("{language}{script}{region}"));
        tags.extend(named.map(|tag| tag.to_ascii_lowercase()));
    }
    tags.retain(|tag| !(is_traditional && tag == "zh"));
    tags.dedup();
    tags
}

fn script_of_chinese(id: &LanguageIdentifier) -> Option<Script> {
    let is_traditional = id.region.is_some_and(|it| matches!(it.as_str(), "TW" | "HK" | "MO"));
    let script = if is_traditional { script!("Hant") } else { script!("Hans") };
    (id.language.as_str() == "zh").then_some(script)
}

/// Norwegian goes by three codes, and Java and Android still give some that have been withdrawn.
fn other_names(language: &str) -> &'static [&'static str] {
    match language {
        "no" => &["nb"],
        "nb" => &["no"],
        "nn" => &["no", "nb"],
        "iw" => &["he"],
        "in" => &["id"],
        "tl" => &["fil"],
        _ => &[],
    }
}

/// The nearest of `offered` that `tag` falls back to, or else its language in another region.
pub(super) fn best_of<'a>(offered: &'a [String], tag: &str) -> Option<&'a str> {
    let wanted = narrowest_first(tag);
    let nearest = wanted.iter().find_map(|wanted| offered.iter().find(|it| *it == wanted));
    let elsewhere = || {
        offered
            .iter()
            .find(|it| narrowest_first(it).last().is_some_and(|last| wanted.contains(last)))
    };
    nearest.or_else(elsewhere).map(String::as_str)
}

/// In the case that BCP 47 recommends: `zh-hant-tw` as `zh-Hant-TW`.
pub(super) fn conventional(tag: &str) -> String {
    parse(tag).map_or_else(|| tag.to_owned(), |locale| locale.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_posix_names_and_weights_are_read() {
        assert_eq!(wanted("en;q=0.5, fr-CA, *;q=0.9, de;q=0, ja;q=x"), ["fr-ca", "en"]);
        assert_eq!(wanted("sr_RS@latin"), ["sr-latn-rs"]);
        assert_eq!(wanted("de_DE.UTF-8@euro"), ["de-de"]);
        for rubbish in ["", "C", "POSIX", "../../etc", "日本語", "en;q=NaN"] {
            assert!(wanted(rubbish).is_empty(), "{rubbish}");
        }
    }

    #[test]
    fn a_long_text_gives_few_tags_or_none() {
        assert!(wanted(&"-".repeat(32_000)).is_empty());
        assert!(wanted(&format!("en-x{}", "-a".repeat(16_000))).is_empty());
        assert_eq!(wanted(&"en,".repeat(10_000)).len(), MOST_ENTRIES);
    }

    #[test]
    fn the_best_tag_on_offer_is_found() {
        let offered = ["en", "nb", "pt-br", "sr", "sr-latn", "he", "zh", "de", "de-ch"];
        let offered = offered.map(str::to_owned);
        for (tag, best) in [
            ("no", Some("nb")),
            ("nn-no", Some("nb")),
            ("iw-il", Some("he")),
            ("pt-pt", Some("pt-br")),
            ("sr-latn-rs", Some("sr-latn")),
            ("de-ch-1996", Some("de-ch")),
            ("de-at-u-co-phonebk", Some("de")),
            ("zh-hans-hk", Some("zh")),
            ("zh-tw", None),
            ("sv", None),
        ] {
            assert_eq!(best_of(&offered, tag), best, "{tag}");
        }
        assert_eq!(best_of(&["zh-tw".into()], "zh-hk"), Some("zh-tw"));
        assert_eq!(conventional("zh-hant-tw"), "zh-Hant-TW");
    }
}
