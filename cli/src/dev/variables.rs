//! The settings of `dev`: the developer's own, and a default for whatever they left out.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Result, anyhow};
use counterfoil::postgres::{kept_secret, write_private};
use counterfoil_shared::settings::{self, PREFIX};
use serde_json::json;

/// Where MiniStack listens unless it is told otherwise.
const EMULATOR: &str = "http://127.0.0.1:4566";
/// The topic of the samples in `events/`.
const FEEDBACK_TOPIC: &str = "arn:aws:sns:us-east-1:123456789012:counterfoil-feedback";

const IGNORED: [&str; 4] = ["DATABASE_URL", "SMTP_URL", "TRANSPORTS", "FEEDBACK_QUEUE_URL"];

/// By name, without the prefix.
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// A `.env` may well name a real database, mail server or queue. `dev` touches none of them.
    pub fn from_environment() -> Self {
        let own = settings::environment()
            .filter_map(|(name, value)| Some((name.strip_prefix(PREFIX)?.to_owned(), value)))
            .filter(|(name, value)| {
                !value.trim().is_empty() && !IGNORED.contains(&name.trim_end_matches("_FILE"))
            });
        Self(own.collect())
    }

    pub fn all(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().map(|(name, value)| (format!("{PREFIX}{name}"), value.clone()))
    }

    /// Returns the API key to show. It works beside any that the developer has set.
    pub fn complete(
        &mut self,
        dir: &Path,
        url: &str,
        database_url: &str,
        mail_server: SocketAddr,
    ) -> Result<String> {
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
        if let Some(path) = self.0.remove("API_KEYS_FILE") {
            let keys = settings::read_list_file(&path)
                .map_err(|cause| anyhow!("{PREFIX}API_KEYS_FILE {cause}"))?;
            self.0.insert("API_KEYS".into(), keys);
        }
        let key = kept_secret(&dir.join("api-key"))?;
        let keys = self.0.entry("API_KEYS".into()).or_default();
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
