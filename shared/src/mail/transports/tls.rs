//! Trusting a server, over SMTP or HTTP.

use std::time::Duration;

use counterfoil_rules::delivery::KnownReason;
use native_tls::{Certificate, Protocol, TlsConnector};
use reqwest::redirect::Policy;
use url::Url;

/// Lambda drops the connections of a frozen function without a word.
const HTTP_KEPT_IDLE: Duration = Duration::from_secs(5);

/// The option `ca`.
pub(super) fn authorities(path: &str) -> Result<Vec<Certificate>, String> {
    let pem = std::fs::read(path).map_err(|error| format!("cannot be read: {error}"))?;
    let bundle = Certificate::stack_from_pem(&pem).ok().filter(|all| !all.is_empty());
    bundle.ok_or_else(|| "must be a file of PEM certificates".into())
}

/// `authorities` are trusted beside the system's.
pub(super) fn connector(authorities: &[Certificate]) -> Result<TlsConnector, KnownReason> {
    let mut builder = TlsConnector::builder();
    builder.min_protocol_version(Some(Protocol::Tlsv12));
    for authority in authorities {
        builder.add_root_certificate(authority.clone());
    }
    builder.build().map_err(|_| KnownReason::TlsFailed)
}

/// It follows no redirect, which would take the key and the email elsewhere.
pub(super) fn http_client(
    url: &Url,
    authorities: &[Certificate],
    connect_timeout: Duration,
) -> Result<reqwest::Client, KnownReason> {
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(connector(authorities)?)
        .redirect(Policy::none())
        .connect_timeout(connect_timeout)
        .pool_idle_timeout(HTTP_KEPT_IDLE)
        .user_agent(concat!("Counterfoil/", env!("CARGO_PKG_VERSION")));
    let builder = if url.scheme() == "http" { builder.no_proxy() } else { builder };
    builder.build().map_err(|_| KnownReason::TlsFailed)
}

/// native-tls gives OpenSSL's verdict on a certificate only as text.
pub(super) fn fault(error: &native_tls::Error) -> KnownReason {
    let text = error.to_string();
    if !text.contains("certificate") {
        KnownReason::TlsFailed
    } else if text.contains("mismatch") {
        KnownReason::TlsCertificateWrongHost
    } else if text.contains("expired") {
        KnownReason::TlsCertificateExpired
    } else {
        KnownReason::TlsCertificateUntrusted
    }
}
