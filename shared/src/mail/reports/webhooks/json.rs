//! JSON that is read where it lies. As a tree, a body of tiny objects would take over a hundred
//! times its size.

use serde::Deserialize;
use serde_json::Deserializer;
use serde_json::value::RawValue;

/// The text of one valid value, or none for what is missing.
#[derive(Clone, Copy, Default)]
pub(super) struct Json<'a>(&'a str);

impl<'a> From<&'a RawValue> for Json<'a> {
    fn from(value: &'a RawValue) -> Self {
        Self(value.get())
    }
}

impl<'a> Json<'a> {
    pub fn get(self, wanted: &str) -> Self {
        let mut members = self.inside('{');
        let mut pairs = std::iter::from_fn(|| members.next().zip(members.next()));
        pairs.find(|(name, _)| name.text() == wanted).unwrap_or_default().1
    }

    /// `None` if it is no array.
    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        self.0.starts_with('[').then(|| self.inside('['))
    }

    pub fn string(self) -> Option<String> {
        self.0.starts_with('"').then(|| serde_json::from_str(self.0).ok())?
    }

    /// Empty if it is missing, or is no string.
    pub fn text(self) -> String {
        self.string().unwrap_or_default()
    }

    pub fn as_written(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        matches!(self.0, "" | "null")
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// An array's items, or an object's names and values in turn.
    fn inside(self, bracket: char) -> impl Iterator<Item = Self> {
        let mut rest = self.0.strip_prefix(bracket).unwrap_or_default();
        std::iter::from_fn(move || {
            rest = rest.trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
            let value =
                Self::from(<&RawValue>::deserialize(&mut Deserializer::from_str(rest)).ok()?);
            rest = &rest[value.0.len()..];
            Some(value)
        })
    }
}
