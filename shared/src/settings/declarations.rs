//! `counterfoil.toml` in `TEMPLATES_DIR`: an operator's own flows, brands and rules.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use toml::{Spanned, Value};

const FILE: &str = "counterfoil.toml";
const LONGEST_NAME: usize = 40;

type Entries = BTreeMap<Spanned<String>, Value>;
type Tables = BTreeMap<Spanned<String>, Entries>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    flows: Tables,
    brands: Tables,
    recognize: Vec<Spanned<Entries>>,
}

#[derive(Default)]
pub(super) struct Declarations {
    pub flows: Vec<Table>,
    pub brands: Vec<Table>,
    pub recognize: Vec<Table>,
    faults: Vec<String>,
}

/// One `[flows.name]`, `[brands.name]` or `[[recognize]]`. Whatever is never asked for counts as a mistake.
pub(super) struct Table {
    pub name: String,
    title: String,
    line: usize,
    /// Each with its line.
    entries: BTreeMap<String, (usize, Value)>,
    faults: Vec<String>,
}

impl Declarations {
    pub fn read(folder: Option<&Path>) -> Self {
        let failed = |fault| Self { faults: vec![fault], ..Self::default() };
        match folder.map(|folder| std::fs::read_to_string(folder.join(FILE))) {
            None => Self::default(),
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => Self::default(),
            Some(Err(error)) => failed(format!("{FILE} cannot be read: {error}")),
            Some(Ok(text)) => Self::parse(&text).unwrap_or_else(failed),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let line_at =
            |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        let file: File = toml::from_str(text).map_err(|error| {
            let line = line_at(error.span().map_or(0, |span| span.start));
            let key = text
                .lines()
                .nth(line - 1)
                .and_then(|line| line.split('=').next())
                .unwrap_or_default();
            format!("{FILE}, line {line}: at `{}`: {}", key.trim(), error.message())
        })?;
        let table = |title: String, start: usize, entries: Entries| {
            let entries = entries
                .into_iter()
                .map(|(key, value)| (key.get_ref().clone(), (line_at(key.span().start), value)));
            let (line, entries) = (line_at(start), entries.collect());
            Table { name: String::new(), title, line, entries, faults: Vec::new() }
        };
        let tables = |section: &str, tables: Tables| {
            let named = |(name, entries): (Spanned<String>, Entries)| {
                table(format!("{section}.{name}"), name.span().start, entries)
                    .named(section, name.into_inner())
            };
            tables.into_iter().map(named).collect()
        };
        let rule =
            |it: Spanned<Entries>| table("recognize".into(), it.span().start, it.into_inner());
        Ok(Self {
            flows: tables("flows", file.flows),
            brands: tables("brands", file.brands),
            recognize: file.recognize.into_iter().map(rule).collect(),
            faults: Vec::new(),
        })
    }

    /// Every mistake, each with the file, the line and the key.
    pub fn finish(self) -> Vec<String> {
        let of_tables = self.flows.into_iter().chain(self.brands).chain(self.recognize).flat_map(
            |mut table| {
                for (key, (line, _)) in std::mem::take(&mut table.entries) {
                    table.complain_at(line, &key, "is not a key of this table");
                }
                table.faults
            },
        );
        self.faults.into_iter().chain(of_tables).collect()
    }
}

impl Table {
    fn named(mut self, section: &str, name: String) -> Self {
        let is_plain = name.len() <= LONGEST_NAME
            && name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.bytes().all(|byte| {
                byte.is_ascii_lowercase()
                    || byte.is_ascii_digit()
                    || byte == b'_'
                    || (byte == b'-' && section == "brands")
            });
        if !is_plain {
            self.complain("must have a name of at most 40 lower-case letters, digits and underscores, beginning with a letter");
        }
        Self { name, ..self }
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub fn get<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let (line, value) = self.entries.remove(key)?;
        let parsed = value
            .as_str()
            .ok_or_else(|| "must be a string, in quotes".to_owned())
            .and_then(|text| parse(text.trim()));
        parsed.map_err(|cause| self.complain_at(line, key, &cause)).ok()
    }

    /// For a list, or for a string with commas between its entries, as a setting has it.
    pub fn each(&mut self, key: &str, mut take: impl FnMut(&str) -> Result<(), String>) {
        let Some((line, value)) = self.entries.remove(key) else { return };
        let entries: Option<Vec<_>> = match &value {
            Value::Array(entries) => entries.iter().map(Value::as_str).collect(),
            other => other.as_str().map(|text| text.split(',').collect()),
        };
        let Some(entries) = entries else {
            return self.complain_at(line, key, "must be a list of strings");
        };
        for (entry, place) in
            entries.iter().map(|it| it.trim()).filter(|it| !it.is_empty()).zip(1..)
        {
            if let Err(cause) = take(entry) {
                self.complain_at(line, key, &format!("entry {place} {cause}"));
            }
        }
    }

    pub fn complain(&mut self, cause: &str) {
        self.faults.push(format!("{FILE}, line {}: {} {cause}", self.line, self.title));
    }

    fn complain_at(&mut self, line: usize, key: &str, cause: &str) {
        self.faults.push(format!("{FILE}, line {line}: {}.{key} {cause}", self.title));
    }
}
