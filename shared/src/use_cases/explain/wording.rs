//! Times, counts and names as a sentence needs them.

use std::time::Duration;

use jiff::Timestamp;

pub(crate) fn time(moment: Timestamp) -> String {
    moment.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// As a setting is written.
pub(crate) fn span(seconds: f64) -> String {
    humantime::format_duration(Duration::from_secs(seconds.ceil() as u64)).to_string()
}

/// As a person says it: in its largest unit and the next.
pub(super) fn elapsed(seconds: i64) -> String {
    let seconds = usize::try_from(seconds).unwrap_or_default();
    let parts = [
        (seconds / 86_400, "day"),
        (seconds / 3600 % 24, "hour"),
        (seconds / 60 % 60, "minute"),
        (seconds % 60, "second"),
    ];
    let largest = parts.into_iter().skip_while(|&(count, _)| count == 0).take(2);
    let words: Vec<_> =
        largest.filter(|&(count, _)| count > 0).map(|(count, unit)| counted(count, unit)).collect();
    if words.is_empty() { "less than a second".into() } else { words.join(" ") }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" })
}

pub(super) fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
