//! The options in the query of a transport's URL. No complaint quotes one, which could be a password.

use percent_encoding::percent_decode_str;
use url::Url;

#[derive(Default)]
pub(crate) struct UrlOptions(Vec<(String, String)>);

impl UrlOptions {
    /// Not read as a form, where `+` would be a space.
    pub fn of(url: &Url, names: &[&str]) -> Result<Self, String> {
        let pairs = url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
        let known = |pair: &str| {
            let (key, value) = pair.split_once('=').filter(|(key, _)| names.contains(key))?;
            Some((key.to_owned(), decoded(value)))
        };
        let complaint = || format!("has an unknown option; the options are {}", names.join(", "));
        pairs.map(known).collect::<Option<_>>().map(Self).ok_or_else(complaint)
    }

    pub fn all<T>(
        &self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let given = self.0.iter().filter(|(name, _)| name == key);
        given
            .map(|(_, value)| parse(value).map_err(|cause| format!("option `{key}` {cause}")))
            .collect()
    }

    pub fn one<T>(
        &self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let mut given = self.all(key, parse)?;
        if given.len() > 1 { Err(format!("has the option `{key}` twice")) } else { Ok(given.pop()) }
    }
}

pub(super) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
