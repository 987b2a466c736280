//! One phrase file: its form, and filling the blanks of a phrase.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::untrusted;

/// What a phrase can leave blank, beside `{variables.<name>}`.
const BLANKS: [&str; 9] = [
    "product",
    "footer",
    "email",
    "new_email",
    "requested_at",
    "expires_in",
    "code_expires_in",
    "cooldown",
    "limit_window",
];

pub(super) type Phrases = BTreeMap<String, Phrase>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PhraseFile {
    pub direction: Option<Direction>,
    #[serde(default)]
    pub units: BTreeMap<Unit, Plural>,
    #[serde(default)]
    pub common: Phrases,
    /// By a flow's name, or by that and an occasion, as in `step_up.sign_in`.
    #[serde(default)]
    pub flows: BTreeMap<String, Phrases>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Direction {
    Ltr,
    Rtl,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unit {
    Minutes,
    Hours,
    Days,
}

/// A form for each of CLDR's categories. One that is left out takes `other`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Plural {
    pub zero: Option<String>,
    pub one: Option<String>,
    pub two: Option<String>,
    pub few: Option<String>,
    pub many: Option<String>,
    pub other: String,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a phrase must be a string, or a list of strings")]
pub(super) enum Phrase {
    One(String),
    /// The first whose variables were all given is used.
    Alternatives(Vec<String>),
}

/// What goes into the blanks.
pub(super) struct Filling<'a> {
    pub values: &'a [(&'a str, &'a str)],
    pub variables: &'a BTreeMap<String, String>,
    pub direction: Direction,
}

enum Piece<'a> {
    Text(&'a str),
    Value(&'a str),
    Variable { name: &'a str, whole: bool },
}

impl PhraseFile {
    /// Refuses what could never be shown. `english` has every phrase that there is.
    pub fn check(&self, english: &Self, is_flow: impl Fn(&str) -> bool) -> Result<(), String> {
        let mut flows = self.flows.keys().filter_map(|section| section.split('.').next());
        if let Some(flow) = flows.find(|flow| !is_flow(flow)) {
            return Err(format!("flows.{flow} is neither a built-in nor a declared flow"));
        }
        let mut forms = self.units.values().flat_map(Plural::forms);
        if let Some(form) = forms.find(|form| form.replace("{n}", "").contains(['{', '}'])) {
            return Err(format!("units has \"{form}\", but its only blank can be {{n}}"));
        }
        let of_flows = self.flows.iter().map(|(flow, phrases)| (format!("flows.{flow}"), phrases));
        for (section, phrases) in of_flows.chain([("common".to_owned(), &self.common)]) {
            for (name, phrase) in phrases {
                if !name.starts_with('_') && !english.common.contains_key(name) {
                    return Err(format!(
                        "{section}.{name} is not a phrase; start the name of one of your own with _"
                    ));
                }
                let mut texts = phrase.alternatives().iter();
                texts
                    .try_for_each(|text| check_blanks(text))
                    .map_err(|cause| format!("{section}.{name} {cause}"))?;
            }
        }
        Ok(())
    }

    /// Drops each phrase that would be shown in place of a brand's own footer.
    pub fn leave_footer_to_the_brand(&mut self) {
        for phrases in self.flows.values_mut().chain([&mut self.common]) {
            phrases.retain(|name, phrase| {
                name != "footer" || phrase.alternatives().iter().all(|it| it.contains("{footer}"))
            });
        }
    }
}

impl Plural {
    fn forms(&self) -> impl Iterator<Item = &String> {
        let optional = [&self.zero, &self.one, &self.two, &self.few, &self.many];
        optional.into_iter().flatten().chain([&self.other])
    }
}

impl Phrase {
    pub fn alternatives(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Alternatives(texts) => texts,
        }
    }

    /// Empty if every alternative lacks a variable. One pass, so braces in a value stay as they are.
    pub fn fill(&self, filling: &Filling) -> String {
        let filled =
            |text: &String| pieces(text).map(|piece| filling.of(piece)).collect::<Option<String>>();
        self.alternatives().iter().find_map(filled).unwrap_or_default()
    }

    /// One that is only blanks suits every language.
    pub fn has_words(&self) -> bool {
        let mut pieces = self.alternatives().iter().flat_map(|text| pieces(text));
        pieces.any(|piece| matches!(piece, Piece::Text(text) if text.contains(char::is_alphabetic)))
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.alternatives().iter().flat_map(|text| pieces(text)).filter_map(|piece| match piece {
            Piece::Variable { name, .. } => Some(name),
            _ => None,
        })
    }
}

impl Filling<'_> {
    fn of(&self, piece: Piece) -> Option<String> {
        match piece {
            Piece::Text(text) => Some(text.to_owned()),
            Piece::Value(wanted) => {
                let found = self.values.iter().find(|(name, _)| *name == wanted);
                Some(self.embedded(found.map_or("", |(_, value)| value)))
            }
            Piece::Variable { name, whole } => {
                let show = if whole { untrusted::whole } else { untrusted::shortened };
                let shown = show(self.variables.get(name)?);
                (!shown.is_empty()).then(|| self.embedded(&shown))
            }
        }
    }

    /// A date or an address would be reordered inside right-to-left text. An embedding keeps it
    /// together; it is older than the isolates, and so known to more mail programs.
    fn embedded(&self, value: &str) -> String {
        let is_right_to_left = |letter| matches!(letter, '\u{590}'..='\u{8ff}');
        let stays_whole = value.chars().all(char::is_alphabetic)
            || value.contains(is_right_to_left)
            || value.contains('\n');
        if self.direction == Direction::Ltr || stays_whole {
            value.to_owned()
        } else {
            format!("\u{202a}{value}\u{202c}")
        }
    }
}

fn pieces(text: &str) -> impl Iterator<Item = Piece<'_>> {
    text.split(['{', '}']).enumerate().map(|(place, piece)| {
        match (place % 2, piece.strip_prefix("variables.")) {
            (0, _) => Piece::Text(piece),
            (_, None) => Piece::Value(piece),
            (_, Some(variable)) => match variable.strip_suffix("|whole") {
                Some(name) => Piece::Variable { name, whole: true },
                None => Piece::Variable { name: variable, whole: false },
            },
        }
    })
}

fn check_blanks(text: &str) -> Result<(), String> {
    if !text.replace(|character| !matches!(character, '{' | '}'), "").replace("{}", "").is_empty()
        || text.contains("{{")
    {
        return Err("has a brace that is not part of a blank such as {product}".into());
    }
    pieces(text).try_for_each(|piece| match piece {
        Piece::Value(name) if !BLANKS.contains(&name) => Err(format!(
            "has the blank {{{name}}}, which is not variables.<name> or one of {}",
            BLANKS.join(", ")
        )),
        Piece::Variable { name, .. } if name.is_empty() || name.contains('|') => {
            Err("has a blank that is neither {variables.<name>} nor {variables.<name>|whole}"
                .into())
        }
        _ => Ok(()),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn filled(texts: &[&str], variables: &[(&str, &str)], direction: Direction) -> String {
        let variables =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let values = &[("product", "Acme"), ("requested_at", "2026-05-28 20:26")];
        Phrase::Alternatives(texts.iter().map(|&text| text.into()).collect()).fill(&Filling {
            values,
            variables: &variables,
            direction,
        })
    }

    #[test]
    fn the_first_alternative_whose_variables_are_given_is_used() {
        let texts = ["{variables.a} and {variables.b}", "{variables.b} at {product}"];
        let with = |variables| filled(&texts, variables, Direction::Ltr);
        assert_eq!(with(&[("a", "{product}"), ("b", "B")]), "{product} and B");
        assert_eq!(with(&[("a", " \u{200b}"), ("b", "B")]), "B at Acme");
        assert_eq!(with(&[("a", "A")]), "");
    }

    #[test]
    fn a_date_keeps_its_order_in_right_to_left_text() {
        assert_eq!(
            filled(&["{product} {requested_at} {variables.a}"], &[("a", "فريق 7")], Direction::Rtl),
            "Acme \u{202a}2026-05-28 20:26\u{202c} فريق 7"
        );
    }

    #[test]
    fn stray_braces_and_unknown_blanks_are_refused() {
        for text in ["{product", "product}", "}{", "{{ product }}", "{prodcut}", "{variables.a|up}"]
        {
            assert!(check_blanks(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_phrase_passes_exactly_when_no_brace_is_left_beside_its_blanks(
            text in "(\\{|\\}|\\{product\\}|é| ){0,8}",
        ) {
            let expected = text.replace("{product}", "Acme");
            prop_assert_eq!(check_blanks(&text).is_ok(), !expected.contains(['{', '}']));
            let shown = filled(&[&text], &[], Direction::Ltr);
            prop_assert!(check_blanks(&text).is_err() || shown == expected);
        }
    }
}
