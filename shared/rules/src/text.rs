//! Text as people type it, or copy it out of a document or a chat.

/// White space, and the zero-width and direction marks that nobody can see to delete.
pub fn is_unseen(character: char) -> bool {
    character.is_whitespace()
        || matches!(character, '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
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
