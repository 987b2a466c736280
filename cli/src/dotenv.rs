//! The `.env` file. Libraries read it as a shell would, and so cut a password at its `$` without a
//! word. Here whatever cannot be meant as syntax is part of the value.

use std::collections::HashMap;
use std::env;
use std::fs::File;
use std::io::{ErrorKind, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use counterfoil_shared::settings::PREFIX;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Adds the variables of `./.env` to the environment, which wins where both have one. Call it before
/// any thread has been started.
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
    let (mut lines, mut first_lines) = (text.lines().zip(1..), HashMap::new());
    while let Some((line, number)) = lines.next() {
        let (line, place) = (line.trim_start(), format!(".env, line {number}:"));
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        // No message shows any part of a value, which may be a secret.
        let (name, start) =
            assignment(line).ok_or_else(|| anyhow!("{place} expected NAME=value."))?;
        let (value, doubt) =
            value(start, lines.by_ref().map(|(line, _)| line), |it| env::var(it).ok()).ok_or_else(
                || anyhow!("{place} the value of {name} has a quote that is not closed."),
            )?;
        // The file may be shared with an application, whose own lines must not stop us.
        let is_ours = [PREFIX, "DATABASE_URL", "PG", "AWS_"].iter().any(|it| name.starts_with(it));
        let first = *first_lines.entry(name).or_insert(number);
        if is_ours && first != number {
            eprintln!("Warning: {place} line {first} sets {name} too, and wins.");
        }
        if env::var_os(name).is_some() {
            continue;
        }
        let remedy = "To keep every character, put the value in single quotes.";
        match doubt.filter(|_| is_ours) {
            Some(Doubt::UnsetVariable) => {
                bail!("{place} the value of {name} names a variable that is not set. {remedy}")
            }
            Some(Doubt::TightComment) => {
                eprintln!("Warning: {place} the value of {name} ends before the #. {remedy}")
            }
            None => {}
        }
        // SAFETY: there is no other thread yet.
        #[expect(unsafe_code, reason = "the AWS SDK reads the environment itself")]
        unsafe {
            env::set_var(name, value)
        };
    }
    Ok(())
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once('=')?;
    let name = name.strip_prefix("export ").unwrap_or(name).trim();
    let is_a_name = !name.is_empty() && name.chars().all(|it| is_in_a_name(it) || it == '.');
    is_a_name.then_some((name, rest.trim_start()))
}

fn is_in_a_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[derive(Debug, PartialEq)]
enum Doubt {
    /// As in `Acme #1`.
    TightComment,
    /// A `${NAME}`, which is kept as it is written.
    UnsetVariable,
}

/// A quoted value may take `more` lines. `None` if it is never closed.
fn value<'a>(
    mut rest: &'a str,
    mut more: impl Iterator<Item = &'a str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Option<(String, Option<Doubt>)> {
    let is_quoted = rest.starts_with(['\'', '"']);
    let (mut value, mut quote, mut doubt) = (String::new(), None, None);
    if rest == "#" || rest.starts_with("# ") {
        rest = "";
    }
    loop {
        let next = rest.trim_start();
        if quote.is_none() && (next.is_empty() || next.len() < rest.len() && next.starts_with('#'))
        {
            let is_tight = !is_quoted && next.chars().nth(1).is_some_and(|it| !it.is_whitespace());
            return Some((value, doubt.or(is_tight.then_some(Doubt::TightComment))));
        }
        let Some(character) = rest.chars().next() else {
            rest = more.next()?;
            value.push('\n');
            continue;
        };
        rest = &rest[character.len_utf8()..];
        match (quote, character, rest.chars().next()) {
            (Some(open), ..) if open == character => quote = None,
            (Some('\''), ..) => value.push(character),
            (None, '\'' | '"', _) if is_quoted => quote = Some(character),
            (_, '\\', Some(escaped @ ('$' | '"' | '\'' | ' ')))
            | (Some(_), '\\', Some(escaped @ ('\\' | 'n'))) => {
                value.push(if escaped == 'n' { '\n' } else { escaped });
                rest = &rest[1..];
            }
            (_, '$', _) => {
                let braced = rest.strip_prefix('{').and_then(|it| it.split_once('}'));
                let (name, after) = braced.unwrap_or_else(|| {
                    rest.split_at(rest.find(|it| !is_in_a_name(it)).unwrap_or(rest.len()))
                });
                if let Some(set) = variable(name) {
                    value.push_str(&set);
                    rest = after;
                } else {
                    value.push('$');
                    doubt = doubt.or(braced.map(|_| Doubt::UnsetVariable));
                }
            }
            _ => value.push(character),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<(String, Option<Doubt>)> {
        let mut lines = text.lines();
        value(lines.next().unwrap_or_default(), lines, |name| {
            (name == "IS_SET").then(|| "x".into())
        })
    }

    #[test]
    fn a_value_arrives_as_it_was_typed() {
        for typed in [
            "ab$Cd1@host",
            "ab$",
            "a$$b",
            "#0a7d55",
            "a#b",
            "O'Brien",
            "a'b'c",
            r"domain\name",
            "Acme Inc",
        ] {
            assert_eq!(read(typed), Some((typed.into(), None)));
        }
    }

    #[test]
    fn quotes_escapes_variables_and_comments_are_syntax() {
        for (typed, meant) in [
            ("'$IS_SET # a\nb' #c", "$IS_SET # a\nb"),
            (r#""a\n\"$IS_SET\\""#, "a\n\"x\\"),
            (r"\$IS_SET/${IS_SET}y ", "$IS_SET/xy"),
            ("a # it's $5", "a"),
            ("# none", ""),
        ] {
            assert_eq!(read(typed), Some((meant.into(), None)), "{typed}");
        }
        assert_eq!(read("Acme #1"), Some(("Acme".into(), Some(Doubt::TightComment))));
        assert_eq!(read("${IS_SET:-y}").unwrap().1, Some(Doubt::UnsetVariable));
        assert_eq!(read("'open\nNEXT=1"), None);
    }

    #[test]
    fn fuzz_values() {
        counterfoil_fuzz::text(&["\"a\\n${IS_SET}é\" # b", "ab$Cd1 #'\nc'"], |text| {
            let inside = text.replace(['\'', '\r'], "");
            assert_eq!(read(&format!("'{inside}'")), Some((inside, None)));
            assert!(read(text).is_none_or(|(value, _)| value.len() <= text.len()));
        });
    }
}
