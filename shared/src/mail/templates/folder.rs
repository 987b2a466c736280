//! Reading `TEMPLATES_DIR`. It holds, at the top and again under `brands/<name>/`:
//!
//! - `[<locale>/]<flow>.<part>` for emails, with `email` for every flow, and
//!   `[<locale>/][<flow>.]<page>.html` for pages;
//! - the layouts, and `_<anything>` for what templates include;
//! - `languages/<locale>.json` for phrases.

use std::fs;
use std::path::Path;

use counterfoil_rules::flows::FlowName;

use super::engine::{EMAIL_PARTS, LAYOUTS, PAGES};
use super::locale::language_tag;
use super::{Setup, exported};

/// Declares flows and brands. The settings read it.
const DECLARATIONS: &str = "counterfoil.toml";

#[derive(PartialEq)]
pub(super) struct OwnFile {
    /// As the operator spelt it, for messages and includes.
    pub path: String,
    pub place: Place,
    pub role: FileRole,
    pub source: String,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Place {
    pub brand: Option<String>,
    /// In lower case; empty for every locale.
    pub locale: String,
}

#[derive(Clone, PartialEq)]
pub(super) enum FileRole {
    /// Without a flow, it is for each that has no file of its own.
    Email {
        flow: Option<FlowName>,
        part: &'static str,
    },
    Page {
        flow: Option<FlowName>,
        name: &'static str,
    },
    Layout(&'static str),
    Included,
    Phrases,
}

pub(super) fn read(root: &Path, setup: &Setup) -> Result<Vec<OwnFile>, String> {
    let mut folder = Folder { root, setup, files: Vec::new() };
    folder.read_brand("", None)?;
    let files = folder.files;
    for (index, file) in
        files.iter().enumerate().filter(|(_, file)| file.role != FileRole::Included)
    {
        let is_the_same = |other: &&OwnFile| other.place == file.place && other.role == file.role;
        if let Some(earlier) = files[..index].iter().find(is_the_same) {
            return Err(format!("{} and {} replace the same template", earlier.path, file.path));
        }
    }
    Ok(files)
}

struct Folder<'a> {
    root: &'a Path,
    setup: &'a Setup,
    files: Vec<OwnFile>,
}

impl Folder<'_> {
    /// `under` is empty or ends with a slash, here and below.
    fn read_brand(&mut self, under: &str, brand: Option<String>) -> Result<(), String> {
        let place = |locale| Place { brand: brand.clone(), locale };
        for name in self.names(under)? {
            let path = format!("{under}{name}");
            match (self.root.join(&path).is_dir(), name.as_str()) {
                (false, DECLARATIONS) if brand.is_none() => {}
                (false, _) => self.read_template(path, &name, place(String::new()))?,
                (true, "brands") if brand.is_none() => self.read_brands()?,
                (true, "languages") => {
                    for name in self.names(&path)? {
                        let path = format!("{path}/{name}");
                        let locale =
                            name.strip_suffix(".json").and_then(language_tag).ok_or_else(|| {
                                format!("{path} must be named by a language tag, as in pt-BR.json")
                            })?;
                        self.read_file(path, place(locale), FileRole::Phrases)?;
                    }
                }
                (true, _) => {
                    let locale = language_tag(&name).ok_or_else(|| {
                        format!("{path} is a folder, so it must be brands, languages, or named by a language tag such as pt-BR")
                    })?;
                    for name in self.names(&path)? {
                        self.read_template(format!("{path}/{name}"), &name, place(locale.clone()))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn read_brands(&mut self) -> Result<(), String> {
        for name in self.names("brands")? {
            if !self.setup.brands.iter().any(|brand| brand.name() == Some(&name)) {
                return Err(format!("brands/{name} is not a brand that {DECLARATIONS} declares"));
            }
            self.read_brand(&format!("brands/{name}/"), Some(name))?;
        }
        Ok(())
    }

    fn read_template(&mut self, path: String, name: &str, place: Place) -> Result<(), String> {
        let role = match LAYOUTS.into_iter().find(|&layout| layout == name) {
            Some(_) if !place.locale.is_empty() => {
                return Err(format!("{path} is a layout, which serves every language: move it up"));
            }
            Some(layout) => Some(FileRole::Layout(layout)),
            None => self.role_of(&name.to_ascii_lowercase()),
        };
        let role = role.ok_or_else(|| {
            format!("{path} is not a template's name, such as password_reset.subject.txt, password_reset.html, email.html, confirm.html, layout.html, _included.html or languages/en.json")
        })?;
        self.read_file(path, place, role)
    }

    fn role_of(&self, name: &str) -> Option<FileRole> {
        if name.starts_with('_') {
            return Some(FileRole::Included);
        }
        let page = |flow, name| {
            PAGES.into_iter().find(|&page| page == name).map(|name| FileRole::Page { flow, name })
        };
        page(None, name).or_else(|| {
            let (flow, rest) = name.split_once('.')?;
            let known = self.setup.flows.with_templates().find(|it| it.name.as_str() == flow);
            let known = known.map(|flow| flow.name.clone());
            match EMAIL_PARTS.into_iter().find(|&part| part == rest) {
                Some(part) if known.is_some() || flow == "email" => {
                    Some(FileRole::Email { flow: known, part })
                }
                _ => page(Some(known?), rest),
            }
        })
    }

    fn read_file(&mut self, path: String, place: Place, role: FileRole) -> Result<(), String> {
        let text = fs::read_to_string(self.root.join(&path))
            .map_err(|error| format!("{path} cannot be read: {error}"))?;
        let mut source = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if path.to_ascii_lowercase().ends_with(".html") {
            source = exported::mended(&source);
        }
        self.files.push(OwnFile { path, place, role, source });
        Ok(())
    }

    /// Without notes, and what editors and file managers leave behind.
    fn names(&self, under: &str) -> Result<Vec<String>, String> {
        let names = fs::read_dir(self.root.join(under)).and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        });
        let mut names: Vec<String> = names
            .map_err(|error| format!("{under} cannot be read: {error}").trim_start().to_owned())?;
        names.retain(|name| {
            let name = name.to_ascii_lowercase();
            !(name.starts_with('.')
                || name.ends_with(".md")
                || name.ends_with('~')
                || name == "thumbs.db"
                || name == "desktop.ini")
        });
        names.sort();
        Ok(names)
    }
}
