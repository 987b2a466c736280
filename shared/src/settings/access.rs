//! Who may call, from where, and how often.

use std::time::Duration;

use counterfoil_rules::keys::{Digest, KeyRing};
use counterfoil_rules::limits::Limit;
use counterfoil_rules::redirects::AllowedRedirects;
use secrecy::SecretString;

use super::reader::Reader;
use super::values;

pub(crate) struct AccessSettings {
    pub api_keys: Vec<Digest>,
    pub support_keys: Vec<Digest>,
    pub feedback_keys: Vec<Digest>,
    pub metrics_keys: Vec<Digest>,
    pub allowed_redirects: AllowedRedirects,
    pub cors_origins: Vec<String>,
    /// `None` is `auto`.
    pub trusted_proxy_hops: Option<usize>,
    pub ip_limit: Option<Limit>,
    pub account_limit: Option<Limit>,
    pub idempotency_ttl: Duration,
    pub response_floor: Duration,
    pub(super) api_key: Option<SecretString>,
    pub(super) token_keys: Option<KeyRing>,
}

pub(super) fn read(reader: &mut Reader) -> AccessSettings {
    let per = |count, window| Some(Limit { count, window });
    let mut hashed = |name| {
        reader.list(name, |text| values::secret(text).map(|_| Digest::of(text))).unwrap_or_default()
    };
    AccessSettings {
        api_keys: hashed("API_KEYS"),
        support_keys: hashed("SUPPORT_KEYS"),
        feedback_keys: hashed("FEEDBACK_KEYS"),
        metrics_keys: hashed("METRICS_KEYS"),
        api_key: reader.get("API_KEY", |text| Ok(text.into())),
        token_keys: reader.list("TOKEN_KEYS", values::secret).and_then(KeyRing::new),
        allowed_redirects: AllowedRedirects(
            reader.list("ALLOWED_REDIRECTS", AllowedRedirects::entry).unwrap_or_default(),
        ),
        cors_origins: reader.list("CORS_ORIGINS", values::origin).unwrap_or_default(),
        trusted_proxy_hops: reader.get("TRUSTED_PROXY_HOPS", proxy_hops).flatten(),
        ip_limit: reader.get("IP_LIMIT", values::limit).unwrap_or(per(60, Duration::from_mins(1))),
        account_limit: reader
            .get("ACCOUNT_LIMIT", values::limit)
            .unwrap_or(per(60, Duration::from_hours(1))),
        idempotency_ttl: reader
            .get("IDEMPOTENCY_TTL", values::duration)
            .unwrap_or(Duration::from_hours(1)),
        response_floor: reader
            .get("RESPONSE_FLOOR", values::duration)
            .unwrap_or(Duration::from_millis(250)),
    }
}

fn proxy_hops(text: &str) -> Result<Option<usize>, String> {
    if text.eq_ignore_ascii_case("auto") {
        return Ok(None);
    }
    values::number(0..=32)(text).map(Some).map_err(|cause| format!("{cause}, or auto"))
}
