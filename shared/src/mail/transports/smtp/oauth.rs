//! Access tokens for XOAUTH2, by OAuth's client credentials grant.

use std::time::Duration;

use jiff::Timestamp;
use native_tls::Certificate;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use crate::mail::transports::http::HttpAnswer;
use crate::mail::transports::tls;

const TIMEOUT: Duration = Duration::from_secs(5);
/// For a token that comes without a lifetime.
const USUAL_SECONDS: u64 = 300;
const LONGEST_SECONDS: u64 = 24 * 3600;
const ASKED_AGAIN_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct OAuthClient {
    pub token_url: Url,
    pub client_id: String,
    pub scope: String,
}

/// Its times are by the wall clock, which also runs while a function is frozen.
#[derive(Clone)]
pub(super) struct AccessToken {
    pub secret: SecretString,
    pub renew_at: Timestamp,
    expires_at: Timestamp,
}

#[derive(Default)]
pub(super) struct TokenCache(Mutex<Held>);

#[derive(Default)]
struct Held {
    token: Option<AccessToken>,
    failed_at: Option<Timestamp>,
}

impl TokenCache {
    /// One connection renews it for all. If that fails, the old one serves while it lasts.
    pub async fn get(
        &self,
        client: &OAuthClient,
        secret: &SecretString,
        authorities: &[Certificate],
    ) -> Option<AccessToken> {
        let mut held = self.0.lock().await;
        let now = Timestamp::now();
        let has_just_failed =
            held.failed_at.is_some_and(|at| (at..at + ASKED_AGAIN_AFTER).contains(&now));
        if held.token.as_ref().is_none_or(|token| token.renew_at <= now) && !has_just_failed {
            match client.fetch(secret, authorities).await {
                Some(token) => held.token = Some(token),
                None => held.failed_at = Some(Timestamp::now()),
            }
        }
        held.token.clone().filter(|token| token.expires_at > Timestamp::now())
    }

    /// For one that the server has refused, as it does after a revocation.
    pub async fn forget(&self, refused: &AccessToken) {
        self.0.lock().await.token.take_if(|token| token.expires_at == refused.expires_at);
    }
}

impl OAuthClient {
    async fn fetch(
        &self,
        secret: &SecretString,
        authorities: &[Certificate],
    ) -> Option<AccessToken> {
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", &self.client_id),
            ("client_secret", secret.expose_secret()),
            ("scope", &self.scope),
        ];
        let client = tls::http_client(&self.token_url, authorities, TIMEOUT).ok()?;
        let (asked_at, request) =
            (Timestamp::now(), client.post(self.token_url.clone()).form(&form));
        let answer = HttpAnswer::to(request, TIMEOUT).await.ok().filter(HttpAnswer::is_success)?;
        let token = answer.json["access_token"].as_str();
        let token =
            token.filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic()))?;
        // Microsoft's older endpoint writes the number as a string.
        let seconds = match &answer.json["expires_in"] {
            Value::String(text) => text.parse().ok(),
            number => number.as_u64(),
        };
        let lifetime = Duration::from_secs(seconds.unwrap_or(USUAL_SECONDS).min(LONGEST_SECONDS));
        Some(AccessToken {
            secret: token.into(),
            renew_at: asked_at + lifetime * 3 / 4,
            expires_at: asked_at + lifetime,
        })
    }
}
