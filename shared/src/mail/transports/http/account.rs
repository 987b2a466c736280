//! An account at a provider, as its URL gives it. No complaint quotes any part, which could be the key.

use native_tls::Certificate;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::mail::email::Header;
use crate::mail::reports::Provider;
use crate::mail::transports::options::{UrlOptions, decoded, header, private_url};
use crate::mail::transports::tls::authorities;
use crate::mail::transports::{ParsedEntry, SharedOptions};

const OPTIONS: [&str; 7] = ["name", "ca", "rate", "connections", "provider", "header", "domain"];

#[derive(Clone)]
pub(crate) struct Account {
    pub(super) provider: Provider,
    /// Without the key or the options.
    pub(super) url: Url,
    pub(super) key: SecretString,
    pub(super) authorities: Vec<Certificate>,
    pub(super) headers: Vec<Header>,
    /// Mailgun's sending domain, if it is not the sender's.
    pub(super) domain: Option<String>,
}

pub(crate) fn read(text: &str, _: &SharedOptions) -> Option<Result<ParsedEntry, String>> {
    let scheme = text.split_once("://")?.0.to_ascii_lowercase();
    matches!(&*scheme, "http" | "https").then(|| parse(text))
}

fn parse(text: &str) -> Result<ParsedEntry, String> {
    let url = private_url(text)?;
    let (host, options) = (url.host_str().unwrap_or_default(), UrlOptions::of(&url, &OPTIONS)?);
    let provider = options.one("provider", str::parse)?.or_else(|| Provider::of_host(host));
    let provider =
        provider.ok_or("has a host that is no known provider's; add the option `provider`")?;
    let is_bare = url.path() == "/" || Provider::of_host(host).is_none();
    if !is_bare || url.fragment().is_some() {
        return Err("must have no path, as in https://KEY@api.resend.com".into());
    }
    let domain = options.one("domain", |text| match provider {
        Provider::Mailgun => counterfoil_rules::addresses::listed_domain(text),
        _ => Err("is only for Mailgun".into()),
    })?;
    let trusted = options.one("ca", authorities)?.unwrap_or_default();
    let account = Account::at(&url, provider, None, trusted, options.all("header", header)?)?;
    let usual_name = host.trim_matches(['[', ']']).to_owned();
    Ok(ParsedEntry { config: Box::new(Account { domain, ..account }), usual_name, options })
}

impl Account {
    /// The key is the URL's password, or its user, or else `usual_key`.
    pub fn at(
        url: &Url,
        provider: Provider,
        usual_key: Option<&SecretString>,
        authorities: Vec<Certificate>,
        headers: Vec<Header>,
    ) -> Result<Self, String> {
        let mut key = decoded(url.password().unwrap_or(url.username()));
        if key.is_empty() {
            key = usual_key.map(|key| key.expose_secret().to_owned()).unwrap_or_default();
        }
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("needs the provider's key before the @, without spaces".into());
        }
        let mut bare: Url = url.origin().ascii_serialization().parse().expect("it is a web URL");
        bare.set_path(url.path());
        Ok(Self { provider, url: bare, key: key.into(), authorities, headers, domain: None })
    }
}
