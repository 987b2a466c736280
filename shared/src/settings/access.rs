//! Who may call, from where, and how often.

use std::sync::Arc;
use std::time::Duration;

use counterfoil_rules::api_keys::{ApiKey, KeyRole};
use counterfoil_rules::keys::{Digest, KeyRing};
use counterfoil_rules::limits::Limit;
use counterfoil_rules::redirects::AllowedRedirects;
use secrecy::SecretString;

use super::reader::Reader;
use super::values;

/// A secret that is in several of them counts as the first that opens the route.
const KEY_SETTINGS: [(&str, KeyRole); 5] = [
    ("API_KEYS", KeyRole::Application),
    ("ADMIN_KEYS", KeyRole::Admin),
    ("SUPPORT_KEYS", KeyRole::Support),
    ("FEEDBACK_KEYS", KeyRole::Feedback),
    ("METRICS_KEYS", KeyRole::Metrics),
];

pub(crate) struct AccessSettings {
    /// Each with the hash of its secret.
    pub keys: Vec<(Digest, Arc<ApiKey>)>,
    pub(super) allowed_redirects: AllowedRedirects,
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
    let mut keys = Vec::new();
    for (setting, role) in KEY_SETTINGS {
        let hashes = reader.list(setting, |text| values::secret(text).map(|_| Digest::of(text)));
        keys.extend(hashes.into_iter().flatten().zip(1..).map(|(hash, place): (_, usize)| {
            let name = format!("{setting}[{place}]");
            (hash, Arc::new(ApiKey { id: None, name, role, brand: None }))
        }));
    }
    AccessSettings {
        keys,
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
