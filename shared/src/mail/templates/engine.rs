//! The template engine, and the built-in templates.

use minijinja::{AutoEscape, Environment, UndefinedBehavior, escape_formatter};

macro_rules! built_in {
    ($($name:literal),+) => { &[$((concat!("counterfoil/", $name), include_str!(concat!("../../../templates/", $name)))),+] };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "email.subject.txt",
    "email.txt",
    "email.html",
    "page.html",
    "confirm.html",
    "done.html",
    "failure.html",
    "resent.html",
    "invalid_address.html",
    "busy.html"
];

/// A built-in template is compiled when it is first used, which a cold start mostly avoids.
pub(super) fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_loader(|wanted| {
        Ok(BUILT_IN
            .iter()
            .find(|(name, _)| *name == wanted)
            .map(|(_, source)| (*source).to_owned()))
    });
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // Its debug information would put the link into an error.
    environment.set_debug(false);
    environment.set_auto_escape_callback(|name| {
        if name.to_ascii_lowercase().ends_with(".html") {
            AutoEscape::Html
        } else {
            AutoEscape::None
        }
    });
    // The default also escapes `/`, which hides a link from spam filters and from people's own tests.
    environment.set_formatter(|out, state, value| match value.as_str() {
        _ if value.is_none() => Ok(()),
        Some(text) if *state.auto_escape() == AutoEscape::Html && !value.is_safe() => {
            let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            Ok(out.write_str(&escaped.replace('"', "&quot;").replace('\'', "&#39;"))?)
        }
        _ => escape_formatter(out, state, value),
    });
    environment
}
