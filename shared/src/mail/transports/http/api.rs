//! The client that every provider shares, and what each has to add to it.

use std::sync::OnceLock;
use std::time::Duration;

use counterfoil_rules::addresses::Address;
use counterfoil_rules::checks::Check;
use counterfoil_rules::delivery::{DeliveryReason, KnownReason};
use counterfoil_rules::limits::Limit;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, Method, RequestBuilder};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::time::timeout;

use super::account::Account;
use super::answer::{HttpAnswer, Reading};
use crate::mail::email::{Email, Header};
use crate::mail::transports::{Asked, Clearing, tls};

const IN_A_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// What is particular to one provider.
pub(super) trait Dialect: Sync {
    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.bearer_auth(key)
    }

    fn sending(&self, api: &Api, email: &Email) -> Result<RequestBuilder, KnownReason>;

    fn reading(&self, answer: &HttpAnswer) -> Reading;

    /// The settings at the provider that would leak or lose something.
    fn faults<'a>(&self, api: &'a Api, asked: Examination<'a>) -> Asked<'a, Vec<Check>>;

    fn unsuppress<'a>(
        &self,
        api: &'a Api,
        address: &'a Address,
        sender_domains: &'a [String],
    ) -> Asked<'a, Clearing>;

    /// What a new account is allowed.
    fn usual_rate(&self) -> Option<Limit> {
        None
    }
}

#[derive(Clone, Copy)]
pub(super) struct Examination<'a> {
    /// What to call each check.
    pub name: &'a str,
    /// The installation's own comes first.
    pub sender_domains: &'a [String],
    pub over_smtp: bool,
}

pub(crate) struct Api {
    pub(super) dialect: &'static dyn Dialect,
    pub(super) account: Account,
    patience: Duration,
    /// Made when it is first needed, since that reads the system's roots.
    client: OnceLock<Result<Client, KnownReason>>,
}

impl Api {
    pub(super) fn speaking(
        dialect: &'static dyn Dialect,
        account: Account,
        patience: Duration,
    ) -> Self {
        Self { dialect, account, patience, client: OnceLock::new() }
    }

    /// `path` has no slash in front.
    pub(super) fn request(
        &self,
        method: Method,
        path: &str,
    ) -> Result<RequestBuilder, KnownReason> {
        let Account { url, authorities, key, .. } = &self.account;
        let client = self.client.get_or_init(|| tls::http_client(url, authorities, self.patience));
        let url = format!("{}/{path}", url.as_str().trim_end_matches('/'));
        let request = client.clone()?.request(method, url).header("accept", "application/json");
        Ok(self.dialect.authorize(request, key.expose_secret()))
    }

    pub(super) async fn call(&self, request: RequestBuilder) -> Result<HttpAnswer, DeliveryReason> {
        Ok(HttpAnswer::to(request, self.patience).await?)
    }

    pub(super) async fn get(&self, path: &str) -> Result<HttpAnswer, DeliveryReason> {
        self.call(self.request(Method::GET, path)?).await
    }

    /// Deletes the address from each list, where the status is all that there is to read.
    pub(super) async fn delete_from(
        &self,
        lists: impl Iterator<Item = String>,
        address: &Address,
    ) -> Result<Clearing, DeliveryReason> {
        let mut outcome = Clearing::NotListed;
        for list in lists {
            let path = format!("{list}/{}", segment(address.as_str()));
            outcome =
                outcome.max(match self.call(self.request(Method::DELETE, &path)?).await?.status {
                    200..300 => Clearing::Cleared,
                    404 => Clearing::NotListed,
                    401 | 403 => Clearing::NotAllowed,
                    _ => Clearing::Failed,
                });
        }
        Ok(outcome)
    }

    pub(super) fn headers(&self, email: &Email) -> Vec<Header> {
        email.all_headers(&self.account.headers, None)
    }

    pub async fn unsuppress(&self, address: &Address, sender_domains: &[String]) -> Clearing {
        match self.dialect.unsuppress(self, address, sender_domains).await {
            Ok(outcome) => outcome,
            Err(reason) if reason == KnownReason::ProviderKeyRefused => Clearing::NotAllowed,
            Err(_) => Clearing::Failed,
        }
    }

    pub(super) async fn examine(
        &self,
        name: &str,
        sender_domains: &[String],
    ) -> Result<Vec<Check>, DeliveryReason> {
        let faults = self
            .dialect
            .faults(self, Examination { name, sender_domains, over_smtp: false })
            .await?;
        Ok(if faults.is_empty() {
            vec![Check::ok(name, "The provider's API takes the key.")]
        } else {
            faults
        })
    }

    /// Mail does not depend on the API here, so its silence is only a warning.
    pub async fn examine_for_smtp(&self, name: &str, sender_domains: &[String]) -> Vec<Check> {
        let faults =
            self.dialect.faults(self, Examination { name, sender_domains, over_smtp: true });
        let faults = timeout(self.patience / 3, faults).await;
        faults.unwrap_or(Err(KnownReason::Timeout.into())).unwrap_or_else(|reason| {
            vec![Check::warning(
                name,
                format!("The provider's API did not show its settings ({reason}), and may not clear its suppression list either."),
                "Let this host reach the API, and give a key that it takes in the option `api`.",
            )]
        })
    }
}

pub(super) fn segment(text: &str) -> String {
    utf8_percent_encode(text, IN_A_SEGMENT).to_string()
}

/// Without its nulls and empty lists, which some providers refuse.
pub(super) fn without_blanks(mut body: Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(strip),
            Value::Object(fields) => {
                fields.retain(|_, it| !it.is_null() && !it.as_array().is_some_and(Vec::is_empty));
                fields.values_mut().for_each(strip);
            }
            _ => {}
        }
    }
    strip(&mut body);
    body
}
