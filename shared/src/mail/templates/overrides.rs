//! Reading `TEMPLATES_DIR`: `[<locale>/]<flow>.<part>` for emails, `[<locale>/][<flow>.]<page>.html`
//! for pages, and `_<anything>` for what those include.

use std::fs;
use std::path::Path;

use counterfoil_rules::flows::{FlowName, Flows};

use super::language::is_language_tag;
use super::{EMAIL_PARTS, PAGES};

pub(super) struct Override {
    /// As the operator spelt it, for messages and includes.
    pub path: String,
    /// In lower case; empty at the top of the folder.
    pub locale: String,
    pub role: Role,
    pub source: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Email { flow: FlowName, part: &'static str },
    Page { flow: Option<FlowName>, name: &'static str },
    Included,
}

pub(super) fn read(folder: &Path, flows: &Flows) -> Result<Vec<Override>, String> {
    let mut overrides = Vec::new();
    for name in names_in(folder).map_err(|error| format!("cannot be read: {error}"))? {
        if !folder.join(&name).is_dir() {
            overrides.push(read_file(folder, "", &name, flows)?);
        } else if is_language_tag(&name.replace('_', "-")) {
            for file in names_in(&folder.join(&name))
                .map_err(|error| format!("{name} cannot be read: {error}"))?
            {
                overrides.push(read_file(folder, &name, &file, flows)?);
            }
        } else {
            return Err(format!(
                "{name} is a folder, so it must be named by a language tag such as pt-BR"
            ));
        }
    }
    Ok(overrides)
}

/// Without notes, and what editors and file managers leave behind.
fn names_in(folder: &Path) -> std::io::Result<Vec<String>> {
    let entries =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = entries.collect::<std::io::Result<Vec<_>>>()?;
    names.retain(|name| {
        let name = name.to_ascii_lowercase();
        !(name.starts_with('.')
            || name.ends_with(".md")
            || name.ends_with('~')
            || name == "counterfoil.toml"
            || name == "thumbs.db"
            || name == "desktop.ini")
    });
    names.sort();
    Ok(names)
}

fn read_file(folder: &Path, locale: &str, name: &str, flows: &Flows) -> Result<Override, String> {
    let path = if locale.is_empty() { name.to_owned() } else { format!("{locale}/{name}") };
    let role = role_of(&name.to_ascii_lowercase(), flows).ok_or_else(|| {
        format!("{path} is not a template's name, such as password_reset.subject.txt, password_reset.html, confirm.html or _included.html")
    })?;
    let text = fs::read_to_string(folder.join(&path))
        .map_err(|error| format!("{path} cannot be read: {error}"))?;
    let source = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(Override { path, locale: locale.replace('_', "-").to_ascii_lowercase(), role, source })
}

fn role_of(name: &str, flows: &Flows) -> Option<Role> {
    if name.starts_with('_') {
        return Some(Role::Included);
    }
    let with_flow = name
        .split_once('.')
        .and_then(|(first, rest)| Some((Some(flows.find(first)?.name.clone()), rest)));
    let (flow, rest) = with_flow.unwrap_or((None, name));
    let email = flow
        .clone()
        .zip(EMAIL_PARTS.into_iter().find(|&part| part == rest))
        .map(|(flow, part)| Role::Email { flow, part });
    email.or_else(|| {
        PAGES.into_iter().find(|&page| page == rest).map(|name| Role::Page { flow, name })
    })
}
