//! The `.env` file. `dotenvy` reads it, and drops without a word whatever looks like shell syntax,
//! so each entry is first checked for characters that it would lose.

use std::collections::HashMap;
use std::fs::File;
use std::io::{ErrorKind, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use counterfoil_shared::settings::PREFIX;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Adds the variables of `./.env` to the environment, which wins where both have one.
pub fn load() -> Result<()> {
    let file = match File::open(".env") {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        opened => opened.context(".env cannot be read")?,
    };
    let mut text = String::new();
    let mut decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    decoded.read_to_string(&mut text).context(".env cannot be read as UTF-8 text")?;
    ensure!(!text.contains('\0'), ".env cannot be read as UTF-8 text: it holds a NUL character");

    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut rest, mut line) = (text.as_str(), 1);
    let mut first_lines = HashMap::new();
    while !rest.is_empty() {
        let entry = Entry::at_start_of(rest, |name| std::env::var_os(name).is_some());
        if let Some(first) = first_lines.get(entry.name).filter(|_| entry.is_ours()) {
            eprintln!(
                "Warning: .env, line {line}: line {first} sets {} too, and wins.",
                entry.name
            );
        }
        first_lines.entry(entry.name).or_insert(line);
        entry.apply(line)?;
        line += entry.text.matches('\n').count();
        rest = &rest[entry.text.len()..];
    }
    Ok(())
}

/// One `NAME=value`, a comment or a blank line.
struct Entry<'a> {
    /// With its line ending. A quoted value may have several lines.
    text: &'a str,
    name: &'a str,
    loss: Option<Loss>,
}

/// A way for a value to arrive shorter than it was written. The later ones are the graver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    Backslash,
    InnerQuotes,
    TightComment,
    LeadingHash,
    UnsetVariable,
    StrayQuote,
}

impl Loss {
    /// Whether nobody can have meant it.
    fn is_mistake(self) -> bool {
        self >= Self::LeadingHash
    }

    /// None of these shows any part of the value, which may be a secret.
    fn explanation(self) -> &'static str {
        match self {
            Self::Backslash => "has a backslash, which is read as an escape",
            Self::InnerQuotes => "has quotes inside it, which are dropped",
            Self::TightComment => "ends before the #, which starts a comment",
            Self::LeadingHash => "starts with #, and would be taken for a comment",
            Self::UnsetVariable => {
                "would be cut at a $, which is read as a variable that is not set (write one as ${NAME})"
            }
            Self::StrayQuote => "has a quote that is not closed on its line",
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::InnerQuotes | Self::StrayQuote => {
                "To keep a quote, put the other kind around the whole value"
            }
            _ => "To keep every character, put the value in single quotes",
        }
    }
}

impl<'a> Entry<'a> {
    fn at_start_of(text: &'a str, is_set: impl Fn(&str) -> bool) -> Self {
        let line = text.split_inclusive('\n').next().unwrap_or_default();
        let assignment = line.split_once('=').filter(|_| !line.trim_start().starts_with('#'));
        let Some((left, right)) = assignment else {
            return Self { text: line, name: "", loss: None };
        };
        let name = left.split_whitespace().last().unwrap_or_default();
        let start = line.len() - right.trim_start_matches([' ', '\t']).len();
        let (length, loss) = scan_value(&text[start..], is_set);
        Self { text: &text[..start + length], name, loss }
    }

    /// The file may be shared with an application, whose own lines must not stop us.
    fn is_ours(&self) -> bool {
        [PREFIX, "DATABASE_URL", "PG", "AWS_"].iter().any(|start| self.name.starts_with(start))
    }

    fn apply(&self, line: usize) -> Result<()> {
        let is_used = || std::env::var_os(self.name).is_none();
        let loss = self.loss.filter(|&loss| loss == Loss::StrayQuote || is_used());
        let message = loss.map(|loss| {
            let (name, explanation, remedy) = (self.name, loss.explanation(), loss.remedy());
            format!(".env, line {line}: the value of {name} {explanation}. {remedy}.")
        });
        if let (Some(loss), Some(message)) = (loss, &message)
            && (loss == Loss::StrayQuote || loss.is_mistake() && self.is_ours())
        {
            bail!("{message}");
        }
        // The library's own message quotes the line, which may hold a secret.
        dotenvy::from_read(format!("{}\n", self.text.trim_end_matches('\n')).as_bytes()).map_err(
            |_| {
                anyhow!(
                    ".env, line {line}: expected NAME=value. Put single quotes around a value with \
                 spaces, a backslash or a $, and close each quote."
                )
            },
        )?;
        // Another program's value matters too if it is cut, since one of ours may refer to it.
        if let Some(message) =
            message.filter(|_| self.is_ours() || loss == Some(Loss::UnsetVariable))
        {
            eprintln!("Warning: {message}");
        }
        Ok(())
    }
}

/// The length of the value that starts `text`, to the end of its last line, and its gravest loss.
fn scan_value(text: &str, is_set: impl Fn(&str) -> bool) -> (usize, Option<Loss>) {
    let starts_quoted = text.starts_with(['\'', '"']);
    let (mut quote, mut loss) = (None, None);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        let after = &text[at + character.len_utf8()..];
        let found = match (quote, character) {
            (None, '\n') => return (at + 1, loss),
            (Some(_), '\n') if !starts_quoted => return (at + 1, Some(Loss::StrayQuote)),
            (Some(open), _) if open == character => {
                quote = None;
                None
            }
            (Some('\''), _) => None,
            (_, '\\') => {
                let escaped = characters.next().map(|(_, escaped)| escaped);
                (quote.is_none() && matches!(escaped, Some('\\' | 'n'))).then_some(Loss::Backslash)
            }
            (_, '$') => (!variable_at(after).is_some_and(&is_set)).then_some(Loss::UnsetVariable),
            (None, '\'' | '"') => {
                quote = Some(character);
                (!starts_quoted).then_some(Loss::InnerQuotes)
            }
            (None, '#') if at == 0 || text[..at].ends_with([' ', '\t']) => {
                let is_tight = after.starts_with(|next: char| !next.is_whitespace());
                let found = match at {
                    0 => Some(Loss::LeadingHash).filter(|_| is_tight),
                    _ => Some(Loss::TightComment).filter(|_| is_tight && !starts_quoted),
                };
                let end = after.find('\n').map_or(text.len(), |end| at + end + 2);
                return (end, loss.max(found));
            }
            _ => None,
        };
        loss = loss.max(found);
    }
    (text.len(), if quote.is_some() { Some(Loss::StrayQuote) } else { loss })
}

/// The name after a `$`, as `dotenvy` reads it: without braces it ends at an underscore too.
fn variable_at(text: &str) -> Option<&str> {
    let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
    let name = match text.strip_prefix('{') {
        Some(braced) => {
            let (name, rest) = braced.split_at(braced.find(|it| !is_in_name(it))?);
            rest.starts_with('}').then_some(name)?
        }
        None => text.split(|it: char| !it.is_alphanumeric()).next()?,
    };
    (!name.is_empty()).then_some(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn loss(value: &str) -> Option<Loss> {
        scan_value(value, |name| name == "SET" || name == "IS_SET").1
    }

    #[test]
    fn what_would_be_lost_is_found() {
        for cut in ["ab$Cd1@host", "\"ab$Cd1\"", "ab$", "a$$b", "${UNSET}", "$IS_SET", "${SET:-x}"]
        {
            assert_eq!(loss(cut), Some(Loss::UnsetVariable), "{cut}");
        }
        assert_eq!(loss("O'Brien\nNEXT=it's\n"), Some(Loss::StrayQuote));
        assert_eq!(loss("a'b'c"), Some(Loss::InnerQuotes));
        assert_eq!(loss(r"domain\name"), Some(Loss::Backslash));
        assert_eq!(loss("Acme #1"), Some(Loss::TightComment));
        for whole in ["'ab$Cd1'", r"ab\$Cd1", "$SET/x", "${IS_SET}", "a#b", "a # it's $5", "'a\nb'"]
        {
            assert_eq!(loss(whole), None, "{whole}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_bare_value_arrives_whole_or_is_reported(value in "[ab#$'\"{}_@é][ab#$'\"{}_@é]{0,8}") {
            prop_assume!(!value.starts_with(['\'', '"']) && value != "#");
            let line = format!("NAME={value}\n");
            let entry = Entry::at_start_of(&line, |_| false);
            prop_assert_eq!(entry.text, &line);
            if let (None, Some(Ok((_, read)))) = (entry.loss, dotenvy::from_read_iter(line.as_bytes()).next()) {
                prop_assert_eq!(read, value);
            }
        }
    }
}
