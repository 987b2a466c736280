//! Settings that are valid, but cannot be what was meant.

use super::Check;
use crate::settings::{PREFIX, Settings};

/// One check for each fault, or a single one that is `ok`.
pub(super) fn examine(settings: &Settings) -> Vec<Check> {
    let faults: Vec<_> =
        zero_lifetimes(settings).chain(plain_http(settings)).chain(staging(settings)).collect();
    if faults.is_empty() { vec![Check::ok("settings", "Every setting is valid.")] } else { faults }
}

fn zero_lifetimes(settings: &Settings) -> impl Iterator<Item = Check> {
    let flows =
        settings.policy.flows.iter().map(|flow| (flow.name.setting("TTL"), flow.policy.ttl));
    let lifetimes = flows.chain([("CODE_TTL".to_owned(), settings.policy.code_ttl)]);
    lifetimes.filter(|(_, lifetime)| lifetime.is_zero()).map(|(name, _)| {
        Check::failed(
            "settings",
            format!("{PREFIX}{name} is zero, so what it applies to expires before it can be sent."),
            "Give it a lifetime such as 15m or 24h. Zero does not mean for ever.",
        )
    })
}

fn plain_http(settings: &Settings) -> Option<Check> {
    let is_local =
        |url: url::Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let mut public_urls = settings.brand.all.iter().filter_map(|brand| brand.public_url.as_ref());
    public_urls.any(|url| url.starts_with("http://") && !url.parse().is_ok_and(is_local)).then(
        || {
            Check::warning(
                "settings",
                "Links use plain HTTP, so their tokens can be read on the way.",
                "Give COUNTERFOIL_PUBLIC_URL, and each brand's public_url, an https:// address.",
            )
        },
    )
}

fn staging(settings: &Settings) -> Option<Check> {
    (!settings.policy.domains.only_send_to.is_empty()).then(|| {
        Check::warning(
            "only_send_to",
            "COUNTERFOIL_ONLY_SEND_TO is on, so nobody but those it lists gets any email.",
            "That is right for staging. In production, unset it.",
        )
    })
}
