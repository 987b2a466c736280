//! The options in the query of a transport's URL. No complaint quotes one, which could be a password.

use std::net::IpAddr;

use lettre::message::header::HeaderName;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::mail::email::Header;

/// With these, a header would change who gets the email or how it is read.
const RESERVED_HEADERS: [&str; 9] = [
    "from",
    "to",
    "cc",
    "bcc",
    "subject",
    "date",
    "mime-version",
    "content-type",
    "content-transfer-encoding",
];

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

pub(super) fn header(text: &str) -> Result<Header, String> {
    const FORM: &str = "must be Name:value, on one line";
    let (name, value) = text.split_once(':').ok_or(FORM)?;
    if RESERVED_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
        return Err(
            "cannot set the sender, a recipient, the subject, the date or the format".into()
        );
    }
    if value.trim().is_empty() || text.contains(char::is_control) {
        return Err(FORM.into());
    }
    HeaderName::new_from_ascii(name.to_owned()).map_err(|_| FORM)?;
    Ok((name.to_owned(), value.trim().to_owned()))
}

pub(super) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse();
    host == "localhost" || address.is_ok_and(|address: IpAddr| address.is_loopback())
}

/// One to which a secret may be sent.
pub(super) fn private_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| match url.scheme() {
        "http" => url.host_str().is_some_and(is_loopback),
        scheme => scheme == "https",
    });
    url.ok_or_else(|| "must be an https:// URL; http:// is only for loopback".into())
}
