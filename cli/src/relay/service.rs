//! The relay's calls to the service, and what their answers mean in SMTP.

use std::time::Duration;

use anyhow::Result;
use counterfoil_rules::addresses::Address;
use counterfoil_rules::content::{LARGEST_REQUEST, SMALL};
use counterfoil_rules::keys::hmac_sha256;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::message::Submission;
use super::reply::SmtpReply;

/// Many programs never try again, so the relay does. Keycloak waits ten seconds for an answer.
const PATIENCE: Duration = Duration::from_secs(8);
const PATIENCE_IF_LARGE: Duration = Duration::from_secs(40);
const TRY_AGAIN_AFTER: Duration = Duration::from_millis(250);

pub struct Submitter {
    http: reqwest::Client,
    url: String,
}

pub struct Login {
    pub brand: String,
    pub key: SecretString,
}

/// As much as the relay reads of a receipt or a problem. A proxy's answer has none of it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceAnswer {
    receipt_id: Option<Uuid>,
    code: String,
    detail: String,
}

#[derive(Serialize)]
struct RelayedRequest<'a> {
    email: &'a Address,
    brand: &'a str,
    #[serde(flatten)]
    submission: &'a Submission,
}

impl Submitter {
    pub fn new(url: &str) -> Result<Self> {
        let http = reqwest::Client::builder().redirect(Policy::none()).build()?;
        Ok(Self { http, url: url.to_owned() })
    }

    pub async fn check(&self, login: &Login) -> Result<(), SmtpReply> {
        let wrong = |cause| Err(SmtpReply::new(535, format!("5.7.8 {cause}")));
        let key = login.key.expose_secret();
        if key.is_empty() || key.contains(char::is_control) {
            return wrong("The password must be an API key");
        }
        let query = serde_urlencoded::to_string([("brand", &login.brand)]).unwrap_or_default();
        let request = self.http.get(format!("{}/v1/relay/login?{query}", self.url));
        match call(request.bearer_auth(key), PATIENCE).await {
            Some((StatusCode::NO_CONTENT, _)) => Ok(()),
            Some((_, answer)) if matches!(&*answer.code, "unauthorized" | "forbidden") => {
                wrong("The password must be an API key that may send in the user name's brand")
            }
            Some((_, answer)) if answer.code == "invalid_request" => {
                wrong("The user name must be a brand, or default")
            }
            other => Err(SmtpReply::new(454, format!("4.7.0 {}", trouble(other)))),
        }
    }

    /// `None` if an earlier submission got a receipt, which has since been erased.
    pub async fn submit(
        &self,
        login: &Login,
        email: &Address,
        submission: &Submission,
    ) -> Result<Option<Uuid>, SmtpReply> {
        let (key, brand) = (login.key.expose_secret(), &login.brand);
        let body = serde_json::to_vec(&RelayedRequest { email, brand, submission });
        let body = body.expect("it holds only strings");
        if body.len() > LARGEST_REQUEST {
            return Err(SmtpReply::too_large());
        }
        // Keyed, since the service stores its hash, against which a short code could be guessed.
        let identity = hmac_sha256(key.as_bytes(), &[submission.date.as_bytes(), b"\0", &body]);
        let patience = if body.len() > SMALL { PATIENCE_IF_LARGE } else { PATIENCE };
        let request = (self.http.post(format!("{}/v1/auth-emails", self.url)).bearer_auth(key))
            .header("Idempotency-Key", format!("relay-{}", hex::encode(identity.0)))
            .header(CONTENT_TYPE, "application/json")
            .body(body);
        match call(request, patience).await {
            Some((StatusCode::CREATED, ServiceAnswer { receipt_id: Some(id), .. })) => Ok(Some(id)),
            Some((StatusCode::PAYLOAD_TOO_LARGE, _)) => Err(SmtpReply::too_large()),
            Some((_, answer)) if answer.detail.contains("receipt any more") => Ok(None),
            Some((StatusCode::BAD_REQUEST, answer)) if !answer.code.is_empty() => {
                Err(SmtpReply::new(554, format!("5.6.0 {}", answer.detail)))
            }
            other => Err(SmtpReply::new(451, format!("4.3.0 {}", trouble(other)))),
        }
    }
}

/// `None` if nothing answered in time.
async fn call(request: RequestBuilder, patience: Duration) -> Option<(StatusCode, ServiceAnswer)> {
    let deadline = Instant::now() + patience;
    loop {
        let answered = async {
            let response =
                request.try_clone()?.timeout(deadline - Instant::now()).send().await.ok()?;
            let (status, body) = (response.status(), response.bytes().await.ok()?);
            Some((status, serde_json::from_slice(&body).unwrap_or_default()))
        }
        .await;
        let may_pass = |(status, _): &(StatusCode, _)| matches!(status.as_u16(), 408 | 429 | 500..);
        if !answered.as_ref().is_none_or(may_pass)
            || Instant::now() + 2 * TRY_AGAIN_AFTER > deadline
        {
            return answered;
        }
        sleep(TRY_AGAIN_AFTER).await;
    }
}

fn trouble(answered: Option<(StatusCode, ServiceAnswer)>) -> String {
    let what =
        answered.map_or("does not answer".into(), |(it, _)| format!("answered {}", it.as_u16()));
    format!("The service at COUNTERFOIL_PUBLIC_URL {what}; try again later")
}
