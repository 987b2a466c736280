//! What comes along when text is copied out of a document or a chat.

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
