//! Language tags, and what a tag falls back to.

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

/// `pt-BR` as `pt-br` and then `pt`. Chinese gets its script too, so `zh-TW` finds `zh-hant`.
pub(super) fn narrowest_first(tag: &str) -> Vec<String> {
    let tag = tag.to_ascii_lowercase();
    let shorter = std::iter::successors(Some(&*tag), |tag| Some(tag.rsplit_once('-')?.0));
    let mut tags: Vec<_> = shorter.filter(|tag| !tag.is_empty()).map(str::to_owned).collect();
    if tags.last().is_some_and(|language| language == "zh") {
        let script = if is_traditional_chinese(&tag) { "zh-hant" } else { "zh-hans" };
        if !tags.iter().any(|tag| tag == script) {
            tags.insert(tags.len() - 1, script.to_owned());
        }
    }
    tags
}

/// The phrase files that suit a tag. Those of plain `zh` are in Simplified Chinese.
pub(super) fn phrase_files_for(tag: &str) -> Vec<String> {
    let mut tags = narrowest_first(tag);
    if tags.iter().any(|tag| tag == "zh-hant") {
        tags.pop();
    }
    tags
}

fn is_traditional_chinese(tag: &str) -> bool {
    matches!(tag.split('-').nth(1), Some("hant" | "tw" | "hk" | "mo"))
}

/// In the case that BCP 47 recommends: `zh-hant-tw` as `zh-Hant-TW`.
pub(super) fn conventional(tag: &str) -> String {
    let subtags = tag.split('-').enumerate().map(|(place, subtag)| match (place, subtag.len()) {
        (1.., 2) => subtag.to_ascii_uppercase(),
        (1.., 4) => subtag[..1].to_ascii_uppercase() + &subtag[1..],
        _ => subtag.to_owned(),
    });
    subtags.collect::<Vec<_>>().join("-")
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
    fn the_browsers_weights_count() {
        assert_eq!(accepted_languages("en;q=0.5, fr-CA, *;q=0.9, de;q=0, ja;q=x"), ["fr-CA", "en"]);
    }

    #[test]
    fn chinese_falls_back_within_its_script() {
        assert_eq!(phrase_files_for("pt-BR"), ["pt-br", "pt"]);
        assert_eq!(phrase_files_for("zh-CN"), ["zh-cn", "zh-hans", "zh"]);
        assert_eq!(phrase_files_for("zh-Hans-HK"), ["zh-hans-hk", "zh-hans", "zh"]);
        assert_eq!(phrase_files_for("zh-TW"), ["zh-tw", "zh-hant"]);
        assert_eq!(narrowest_first("zh-Hant-TW"), ["zh-hant-tw", "zh-hant", "zh"]);
        assert_eq!(conventional("zh-hant-tw"), "zh-Hant-TW");
    }
}
