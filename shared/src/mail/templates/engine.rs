//! The template engine, and the built-in templates.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value, escape_formatter,
};

use super::untrusted::{self, escape};

/// Instructions for one rendering. A built-in email takes a few hundred.
const FUEL: u64 = 200_000;
/// What the built-in templates extend, and so what an operator can replace for all of them.
pub(super) const LAYOUTS: [&str; 3] = ["layout.html", "layout.txt", "page.html"];

pub(super) const SUBJECT: &str = "subject.txt";
pub(super) const EMAIL_PARTS: [&str; 3] = [SUBJECT, "txt", "html"];

pub(super) const PAGES: [&str; 7] = [
    "confirm.html",
    "done.html",
    "failure.html",
    "resend.html",
    "resent.html",
    "invalid_address.html",
    "busy.html",
];

macro_rules! built_in {
    ($($name:literal),+) => { &[$((concat!("counterfoil/", $name), include_str!(concat!("../../../templates/", $name)))),+] };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "layout.html",
    "layout.txt",
    "email.subject.txt",
    "email.txt",
    "email.html",
    "page.html",
    "forms.html",
    "confirm.html",
    "done.html",
    "failure.html",
    "resend.html",
    "resent.html",
    "invalid_address.html",
    "busy.html"
];

/// The operator's templates, by their path in the folder.
pub(super) type Sources = Arc<BTreeMap<String, String>>;

/// A template is compiled when it is first used, which a cold start mostly avoids.
pub(super) fn environment(own: &Sources, brand: Option<&str>) -> Environment<'static> {
    let mut environment = Environment::new();
    let sources = Arc::clone(own);
    environment.set_loader(move |wanted| {
        let built_in = BUILT_IN.iter().find(|(name, _)| *name == wanted);
        Ok(built_in
            .map(|(_, source)| (*source).to_owned())
            .or_else(|| sources.get(wanted).cloned()))
    });
    let (sources, brand) = (Arc::clone(own), brand.map(str::to_owned));
    environment.set_path_join_callback(move |name, asker| {
        resolve(&sources, brand.as_deref(), name, asker).map_or(Cow::Borrowed(name), Cow::Owned)
    });
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    // Its debug information would put the link into an error.
    environment.set_debug(false);
    environment.add_filter("untrusted", |text: Option<Cow<str>>| {
        untrusted::shortened(&text.unwrap_or_default())
    });
    environment
        .add_filter("as_html", |text: &str| Value::from_safe_string(untrusted::as_html(text)));
    environment.set_auto_escape_callback(|name| {
        if name.to_ascii_lowercase().ends_with(".html") {
            AutoEscape::Html
        } else {
            AutoEscape::None
        }
    });
    environment.set_formatter(|out, state, value| match value.as_str() {
        _ if value.is_none() => Ok(()),
        Some(text) if *state.auto_escape() == AutoEscape::Html && !value.is_safe() => {
            Ok(out.write_str(&escape(text))?)
        }
        _ => escape_formatter(out, state, value),
    });
    environment
}

/// What `extends` and `include` mean by a name: the brand's file, else the one at the top of the
/// folder, else the built-in one. A file that gives its own name means the next of those.
fn resolve(own: &Sources, brand: Option<&str>, name: &str, asker: &str) -> Option<String> {
    let paths = brand.map(|brand| format!("brands/{brand}/{name}")).into_iter();
    let mut paths: Vec<_> = paths.chain([name.to_owned()]).collect();
    paths.retain(|path| own.contains_key(path));
    let is_of_every_email = name.strip_prefix("email.").is_some_and(|it| EMAIL_PARTS.contains(&it));
    paths.extend(
        (LAYOUTS.contains(&name) || is_of_every_email).then(|| format!("counterfoil/{name}")),
    );
    let next = paths.iter().position(|path| path == asker).map_or(0, |place| place + 1);
    paths.into_iter().nth(next)
}

/// Where a template failed, and in what way. It quotes no value, so it is fit for the log.
pub(super) fn locate(error: &Error) -> String {
    let error = innermost(error);
    let kind = match error.kind() {
        ErrorKind::OutOfFuel => "does not finish; look for a loop that never ends".to_owned(),
        kind => kind.to_string(),
    };
    format!("{}, line {}: {kind}", error.name().unwrap_or("a template"), error.line().unwrap_or(1))
}

/// The same with the detail, which could quote a value.
pub(super) fn describe(error: &Error) -> String {
    let detail = innermost(error).detail().map(|detail| format!(": {detail}"));
    locate(error) + &detail.unwrap_or_default()
}

/// The error of an `include` names only the includer.
fn innermost(error: &Error) -> &Error {
    let inner = std::error::Error::source(error).and_then(|source| source.downcast_ref());
    inner.map_or(error, innermost)
}
