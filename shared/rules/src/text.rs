//! Text as people type it, or copy it out of a document or a chat.

use icu_properties::props::{
    BinaryProperty, DefaultIgnorableCodePoint, EnumeratedProperty, GeneralCategory,
};

/// The zero-width and direction marks, which nobody can see to delete. Unicode's other ignorable
/// characters are parts of emoji and of letters.
fn is_invisible(character: char) -> bool {
    DefaultIgnorableCodePoint::for_char(character)
        && GeneralCategory::for_char(character) == GeneralCategory::Format
        && character.len_utf16() == 1
}

pub fn is_unseen(character: char) -> bool {
    character.is_whitespace() || is_invisible(character)
}

/// The joiners stay, since Persian, Mongolian and emoji need them.
pub fn without_invisible(text: &str) -> String {
    text.replace(|it| is_invisible(it) && !matches!(it, '\u{180e}' | '\u{200c}' | '\u{200d}'), "")
}

pub fn pasted(text: &str) -> &str {
    text.trim_matches(is_unseen)
}

/// Whether a person would see each character, with a plain space counting as one.
pub fn is_visible(text: &str) -> bool {
    !text.contains(|character: char| {
        character.is_control() || (character != ' ' && is_unseen(character))
    })
}

/// On one line, and without the characters that no email or database can hold.
pub fn one_line(text: &str) -> String {
    let is_break = |it| matches!(it, '\t'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let spaced = text.replace("\r\n", " ").replace(is_break, " ");
    spaced.replace(char::is_control, "")
}

pub fn cut(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or(text, |(end, _)| &text[..end])
}

/// A misplaced token or address can end up as a name, so only what looks like a name is repeated.
pub fn quotable(name: &str) -> &str {
    let is_name = name.len() <= 32
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        && name.bytes().filter(u8::is_ascii_digit).count() < 6;
    if is_name { name } else { "(name withheld)" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_invisible_and_the_parts_of_emoji_are_not() {
        assert_eq!(pasted("\u{feff}\u{ad}\u{200b} a\u{61c}\u{202e}\u{2069}\u{200d}"), "a");
        assert_eq!(without_invisible("a\u{202e}b\u{200c}c"), "ab\u{200c}c");
        assert!(is_visible("\u{2764}\u{fe0f} \u{1f3f4}\u{e0067}\u{e007f}"));
    }
}
