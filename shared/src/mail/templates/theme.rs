//! All that renders for one brand: its look, its templates and its languages.

use std::collections::BTreeSet;
use std::sync::Arc;

use minijinja::value::{Serde, merge_maps};
use minijinja::{Environment, Error, UndefinedBehavior, Value, context};

use super::folder::{FileRole, OwnFile};
use super::language::{self, Language, Languages};
use super::phrases::PhraseFile;
use super::{Brand, Setup, engine, locale};

#[derive(Clone)]
pub(crate) struct Theme {
    pub brand: Brand,
    pub(super) setup: Arc<Setup>,
    pub(super) languages: Arc<Languages>,
    /// The brand's own first, and then those for every brand.
    pub(super) files: Vec<Arc<OwnFile>>,
    /// The path of a template, and a language on offer that it is not written in.
    pub(super) untranslated: Arc<BTreeSet<(String, String)>>,
    pub(super) environment: Arc<Environment<'static>>,
    /// Without the operator's layouts, for when one of those fails.
    plain: Arc<Environment<'static>>,
}

/// The outcome of rendering, and why an operator's template gave way to the built-in one.
pub(super) struct Rendered<T> {
    pub content: T,
    pub faults: Vec<String>,
}

impl Theme {
    /// Also gives what the operator should be warned of.
    pub(super) fn new(
        setup: &Arc<Setup>,
        brand: &Brand,
        all: &[Arc<OwnFile>],
    ) -> Result<(Self, Vec<String>), String> {
        let mut files = all.to_vec();
        files.retain(|file| file.place.brand.is_none() || file.place.brand == brand.rules.name);
        files.sort_by_key(|file| file.place.brand.is_none());
        let templates = files.iter().filter(|file| file.role != FileRole::Phrases);
        let sources = templates.map(|file| (file.path.clone(), file.source.clone()));
        let strict = engine::environment(&Arc::new(sources.collect()), brand.name());
        let mut theme = Self {
            brand: brand.clone(),
            setup: Arc::clone(setup),
            languages: Arc::new(languages_of(brand, &files, setup)?),
            untranslated: Arc::default(),
            environment: Arc::new(strict),
            plain: Arc::new(engine::environment(&Arc::default(), None)),
            files,
        };
        let warnings = theme.check()?;
        // Misspelt names have been caught by now. What remains is a variable that a request left
        // out, which must not cost the email.
        Arc::make_mut(&mut theme.environment).set_undefined_behavior(UndefinedBehavior::Lenient);
        theme.untranslated = Arc::new(theme.find_untranslated());
        Ok((theme, warnings))
    }

    /// For a brand that has no files of its own. It shares all that it can with this one.
    pub(super) fn for_brand(&self, brand: Brand) -> Result<Self, String> {
        let mut theme = Self { brand, ..self.clone() };
        let has_own_languages = theme.brand.languages != self.brand.languages;
        if has_own_languages || (theme.brand.has_own_footer && !self.files.is_empty()) {
            theme.languages = Arc::new(languages_of(&theme.brand, &self.files, &self.setup)?);
        }
        if has_own_languages {
            theme.untranslated = Arc::new(theme.find_untranslated());
        }
        Ok(theme)
    }

    /// The brand's own before any other. Among each, by `tags` and what each falls back to. An empty
    /// tag stands for the files outside the languages' folders.
    pub(super) fn find(&self, tags: &[&str], roles: &[FileRole]) -> Option<&OwnFile> {
        if self.files.is_empty() {
            return None;
        }
        let locales = tags.iter().flat_map(|&tag| match tag {
            "" => vec![String::new()],
            _ => locale::narrowest_first(tag),
        });
        let locales = locales.collect::<Vec<_>>();
        let ranked = self.files.iter().filter_map(|file| {
            let locale = locales.iter().position(|locale| *locale == file.place.locale)?;
            let role = roles.iter().position(|role| *role == file.role)?;
            Some(((file.place.brand.is_none(), locale, role), &**file))
        });
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, file)| file)
    }

    pub(super) fn context(&self, language: &Language, own: Value) -> Value {
        merge_maps([self.brand.context(), own, spoken(language)])
    }

    pub(super) fn render(&self, name: &str, context: &Value) -> Result<String, Error> {
        self.environment.get_template(name)?.render(context.clone())
    }

    /// The first that renders and passes `check`: the operator's template, the built-in one in the
    /// operator's layout, or the built-in one alone.
    pub(super) fn render_or_fall_back(
        &self,
        own: Option<&OwnFile>,
        built_in: &str,
        context: &Value,
        check: impl Fn(&str) -> Result<(), &'static str>,
    ) -> Rendered<String> {
        let built_in = format!("counterfoil/{built_in}");
        let mut faults = Vec::new();
        for name in own.map(|own| own.path.as_str()).into_iter().chain([&*built_in]) {
            let culprit = if name == built_in { "the layout" } else { name };
            // A template in a language's folder is in that language, even if no phrases are.
            let context = match own.filter(|own| own.path == name && !own.place.locale.is_empty()) {
                Some(own) => &merge_maps([
                    context.clone(),
                    spoken(&self.languages.language(&own.place.locale)),
                ]),
                None => context,
            };
            match self.render(name, context).map(|content| (check(&content), content)) {
                Ok((Ok(()), content)) => return Rendered { content, faults },
                Ok((Err(lack), _)) => faults.push(format!("{culprit} {lack}")),
                Err(error) => faults.push(engine::locate(&error)),
            }
        }
        let plain = self.plain.get_template(&built_in).and_then(|it| it.render(context.clone()));
        Rendered { content: plain.expect("a test renders every built-in template"), faults }
    }
}

impl<T> Rendered<T> {
    pub fn logged(self) -> T {
        for fault in self.faults {
            tracing::error!(fault, "a template failed; using the built-in one");
        }
        self.content
    }
}

fn languages_of(brand: &Brand, files: &[Arc<OwnFile>], setup: &Setup) -> Result<Languages, String> {
    let (phrases, templates): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| file.role == FileRole::Phrases);
    let phrases = phrases.into_iter().map(|file| {
        let mut phrases =
            read_phrases(file, setup).map_err(|why| format!("{}: {why}", file.path))?;
        if brand.has_own_footer && file.place.brand.is_none() {
            phrases.leave_footer_to_the_brand();
        }
        Ok((file.place.locale.clone(), phrases))
    });
    let folders = templates.iter().map(|file| file.place.locale.as_str());
    Languages::new(
        phrases.collect::<Result<_, String>>()?,
        folders.filter(|tag| !tag.is_empty()),
        &brand.languages,
    )
}

fn spoken(language: &Language) -> Value {
    context! {
        language => locale::conventional(&language.tag),
        direction => Serde(language.direction()),
    }
}

fn read_phrases(file: &OwnFile, setup: &Setup) -> Result<PhraseFile, String> {
    let phrases: PhraseFile =
        serde_json::from_str(&file.source).map_err(|error| error.to_string())?;
    phrases.check(language::built_in_english(), |flow| setup.flows.find(flow).is_some())?;
    Ok(phrases)
}
