//! The settings of `dev`: the developer's own, and a default for whatever they left out.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Result, anyhow};
use counterfoil::postgres::{kept_secret, write_private};
use counterfoil_shared::settings::{self, PREFIX};
use serde_json::json;
use url::{Host, Url};

/// Where MiniStack listens unless it is told otherwise.
const EMULATOR: &str = "http://127.0.0.1:4566";
/// The topic of the samples in `events/`.
const FEEDBACK_TOPIC: &str = "arn:aws:sns:us-east-1:123456789012:counterfoil-feedback";

const IGNORED: [&str; 8] = [
    "DATABASE_URL",
    "SMTP_URL",
    "TRANSPORTS",
    "FEEDBACK_QUEUE_URL",
    "ARCHIVE_URL",
    "RELAY_CERTIFICATE",
    "RELAY_PRIVATE_KEY",
    "RELAY_TLS",
];

/// The two URLs that may lead off this machine, if they are given on purpose.
#[derive(clap::Args, Default)]
pub struct Urls {
    /// Post webhooks here. COUNTERFOIL_WEBHOOK_URL is obeyed only if it is on loopback
    #[arg(long, value_name = "URL")]
    webhook_url: Option<Url>,
    /// Have links lead here, as to a tunnel. COUNTERFOIL_PUBLIC_URL is obeyed only if it is on loopback
    #[arg(long, value_name = "URL")]
    public_url: Option<Url>,
}

/// By name, without the prefix.
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// A `.env` may well be production's, and `dev` touches nothing that it names. Also returns a
    /// line about each setting that is ignored, without its value, which may hold a password.
    pub fn choose(
        environment: impl Iterator<Item = (String, String)>,
        urls: Urls,
    ) -> (Self, Vec<String>) {
        let flags = [
            ("WEBHOOK_URL", "--webhook-url", urls.webhook_url),
            ("PUBLIC_URL", "--public-url", urls.public_url),
        ];
        let (mut kept, mut notices) = (BTreeMap::new(), Vec::new());
        for (variable, value) in environment.filter(|(_, value)| !value.trim().is_empty()) {
            let Some(name) = variable.strip_prefix(PREFIX) else { continue };
            let setting = name.trim_end_matches("_FILE");
            match flags.iter().find(|(replaced, ..)| *replaced == setting) {
                Some((.., Some(_))) => {}
                Some((_, flag, None)) if !leads_to_loopback(name, &value) => notices.push(format!(
                    "Ignoring {variable}, which is not a loopback URL. To use it, give it as {flag}."
                )),
                None if IGNORED.contains(&setting) => {
                    notices.push(format!("Ignoring {variable}, since `dev` uses no real service."));
                }
                None if name == "RELAY_LISTEN" && !leads_to_loopback(name, &format!("http://{value}")) => {
                    notices.push(format!("Ignoring {variable}, which is not a loopback address."));
                }
                _ => drop(kept.insert(name.to_owned(), value)),
            }
        }
        kept.extend(
            flags.into_iter().filter_map(|(name, _, url)| Some((name.into(), url?.into()))),
        );
        (Self(kept), notices)
    }

    pub fn all(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().map(|(name, value)| (format!("{PREFIX}{name}"), value.clone()))
    }

    /// Returns the API key and the admin key to show.
    pub fn complete(
        &mut self,
        dir: &Path,
        url: &str,
        database_url: &str,
        mail_server: SocketAddr,
    ) -> Result<[String; 2]> {
        let defaults: [(&str, &str); 7] = [
            ("DATABASE_URL", database_url),
            ("SMTP_URL", &format!("smtp://{mail_server}")),
            ("TOKEN_KEYS", &kept_secret(&dir.join("token-key"))?),
            ("PUBLIC_URL", url),
            ("PRODUCT_NAME", "Example"),
            ("MAIL_FROM", "Example <accounts@example.com>"),
            ("ALLOWED_REDIRECTS", "http://127.0.0.1:3000,http://localhost:3000"),
        ];
        for (name, value) in defaults {
            if !self.0.contains_key(&format!("{name}_FILE")) {
                self.0.entry(name.into()).or_insert_with(|| value.into());
            }
        }
        Ok([
            self.add_key("API_KEYS", &dir.join("api-key"))?,
            self.add_key("ADMIN_KEYS", &dir.join("admin-key"))?,
        ])
    }

    /// It works beside any that the developer has set.
    fn add_key(&mut self, setting: &str, kept_in: &Path) -> Result<String> {
        if let Some(path) = self.0.remove(&format!("{setting}_FILE")) {
            let keys = settings::read_list_file(&path)
                .map_err(|cause| anyhow!("{PREFIX}{setting}_FILE {cause}"))?;
            self.0.insert(setting.into(), keys);
        }
        let key = kept_secret(kept_in)?;
        let keys = self.0.entry(setting.into()).or_default();
        *keys = format!("{key},{keys}").trim_end_matches(',').into();
        Ok(key)
    }

    /// Every setting is named, even as empty: `sam local` would otherwise pass on the template's
    /// unresolved references.
    pub fn write_for_sam(&self, path: &Path) -> Result<()> {
        let queue_url = format!("{EMULATOR}/000000000000/counterfoil");
        let value = |name: &str| match (self.0.get(name), name) {
            (Some(value), _) => value.as_str(),
            (None, "QUEUE_URL") => &queue_url,
            (None, "FEEDBACK_TOPIC_ARN") => FEEDBACK_TOPIC,
            (None, _) => "",
        };
        let mut parameters: BTreeMap<_, _> =
            settings::names().iter().map(|name| (format!("{PREFIX}{name}"), value(name))).collect();
        parameters.insert("AWS_ENDPOINT_URL".into(), EMULATOR);
        write_private(path, &format!("{:#}\n", json!({ "Parameters": parameters })))
    }
}

fn leads_to_loopback(name: &str, value: &str) -> bool {
    let in_file = name.ends_with("_FILE").then(|| settings::read_list_file(value.trim()));
    let text = in_file.map_or_else(|| value.to_owned(), Result::unwrap_or_default);
    Url::parse(&text).is_ok_and(|url| match url.host() {
        Some(Host::Domain(host)) => host == "localhost" || host.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(name: &str, value: &str, urls: Urls) -> (Vec<String>, Vec<String>) {
        let environment = [(format!("{PREFIX}{name}"), value.to_owned())];
        let (variables, notices) = Variables::choose(environment.into_iter(), urls);
        (variables.0.into_values().collect(), notices)
    }

    #[test]
    fn a_url_is_kept_only_if_it_is_on_loopback() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (url, is_kept) in [
            ("http://localhost:3000/hook", true),
            ("http://app.localhost", true),
            ("http://127.0.0.2", true),
            ("https://[::1]:3000", true),
            ("https://app.example.com/hunter2", false),
            ("http://localhost.example.com", false),
            ("http://localhost:hunter2@example.com", false),
            ("http://10.0.0.1", false),
        ] {
            std::fs::write(&file, format!("{url}\n")).unwrap();
            let path = file.path().to_str().unwrap();
            for (name, value) in
                [("WEBHOOK_URL", url), ("PUBLIC_URL", url), ("WEBHOOK_URL_FILE", path)]
            {
                let (kept, notices) = choose(name, value, Urls::default());
                assert_eq!(
                    (kept == [value], notices.is_empty()),
                    (is_kept, is_kept),
                    "{name} {url}"
                );
                assert!(notices.iter().all(|it| it.contains(name) && !it.contains("hunter2")));
            }
        }
    }

    #[test]
    fn a_flag_takes_any_url_in_place_of_the_setting() {
        let url = "https://app.example.com/hook";
        for name in ["WEBHOOK_URL", "WEBHOOK_URL_FILE"] {
            let urls = Urls { webhook_url: url.parse().ok(), public_url: None };
            assert_eq!(choose(name, "http://localhost", urls), (vec![url.to_owned()], vec![]));
        }
    }
}
