//! Signing, as the Standard Webhooks specification says.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::keys::hmac_sha256;
use secrecy::ExposeSecret;

use crate::settings::webhook::WebhookSecret;

/// One signature for each secret, so that a receiver works throughout a rotation.
pub(super) fn sign(secrets: &[WebhookSecret], id: &str, timestamp: i64, body: &str) -> String {
    let signed = format!("{id}.{timestamp}.{body}");
    let signature =
        |secret: &WebhookSecret| hmac_sha256(secret.0.expose_secret(), &[signed.as_bytes()]).0;
    secrets
        .iter()
        .map(|secret| format!("v1,{}", BASE64_STANDARD.encode(signature(secret))))
        .collect::<Vec<_>>()
        .join(" ")
}
