//! A body, with gaps where the link and the code go.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Body(Vec<Piece>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Piece {
    Text(String),
    Link,
    Code,
}

impl Body {
    pub(super) fn new(text: String) -> Self {
        Self(vec![Piece::Text(text)])
    }

    /// Puts `gap` in place of each appearance of `stand_in`.
    pub(super) fn open(self, stand_in: &str, gap: &Piece) -> Self {
        let mut pieces = Vec::new();
        for piece in self.0 {
            match piece {
                Piece::Text(text) if text.contains(stand_in) => {
                    let parts = text.split(stand_in).map(|part| Piece::Text(part.to_owned()));
                    pieces.extend(parts.flat_map(|part| [gap.clone(), part]).skip(1));
                }
                other => pieces.push(other),
            }
        }
        Self(pieces)
    }

    pub(super) fn count(&self, gap: &Piece) -> usize {
        self.0.iter().filter(|piece| *piece == gap).count()
    }

    /// For HTML, the caller escapes both.
    pub fn filled(&self, link: &str, code: &str) -> String {
        let filled = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text,
            Piece::Link => link,
            Piece::Code => code,
        });
        filled.collect()
    }
}
