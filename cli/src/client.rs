//! Calling the server API, for the commands that need no way into the database.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use counterfoil_shared::settings::{self, Settings, needs};
use reqwest::redirect::Policy;
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

const TRIES: u32 = 4;

pub struct Client {
    http: reqwest::Client,
    base: Url,
    key: String,
    /// For messages.
    pub place: String,
}

impl Client {
    pub fn from_environment() -> Result<Self> {
        let (_, needs::ApiClient { url, key }) = Settings::load(settings::environment())?;
        let base: Url = url.parse()?;
        Ok(Self {
            http: reqwest::Client::builder()
                .redirect(Policy::none())
                .timeout(Duration::from_secs(30))
                .build()?,
            place: format!("{base} (COUNTERFOIL_PUBLIC_URL)"),
            base,
            key: key.expose_secret().to_owned(),
        })
    }

    /// `path` holds the segments after `/v1`.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T> {
        self.send(|| self.request(Method::GET, path, query)).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &[&str], body: &Value) -> Result<T> {
        self.post_with_query(path, &[], body).await
    }

    pub async fn post_with_query<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        body: &Value,
    ) -> Result<T> {
        let key = uuid::Uuid::new_v4().to_string();
        self.send(|| {
            self.request(Method::POST, path, query).header("Idempotency-Key", &key).json(body)
        })
        .await
    }

    pub async fn delete(&self, path: &[&str], body: &Value) -> Result<()> {
        self.send(|| self.request(Method::DELETE, path, &[]).json(body)).await
    }

    /// The first `most` items of a paged list, which each page has under `name`.
    pub async fn list(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        name: &str,
        most: usize,
    ) -> Result<Vec<Value>> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let limit = (most - items.len()).min(1000).to_string();
            let mut query = [query, &[("limit", &limit)]].concat();
            query.extend(cursor.as_deref().map(|after| ("after", after)));
            let mut page: Value = self.get(path, &query).await?;
            items.extend(Vec::<Value>::deserialize(page[name].take())?);
            cursor = page["next_cursor"].as_str().map(str::to_owned);
            if cursor.is_none() || items.len() >= most {
                return Ok(items);
            }
        }
    }

    pub fn request(&self, method: Method, path: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("PUBLIC_URL is a web URL")
            .pop_if_empty()
            .push("v1")
            .extend(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.http.request(method, url).bearer_auth(&self.key)
    }

    /// Tries again while the service is busy or the connection breaks, which every call here allows.
    async fn send<T: DeserializeOwned>(&self, request: impl Fn() -> RequestBuilder) -> Result<T> {
        let mut sent = request().send().await;
        for tries in 1..TRIES {
            let may_pass = match &sent {
                Ok(response) => matches!(response.status().as_u16(), 429 | 502..=504),
                Err(error) => !error.is_connect() && !error.is_builder(),
            };
            if may_pass {
                tokio::time::sleep(Duration::from_secs(tries.into())).await;
                sent = request().send().await;
            }
        }
        let place = &self.place;
        let response = sent
            .map_err(reqwest::Error::without_url)
            .with_context(|| format!("cannot reach {place}"))?;
        match response.status() {
            StatusCode::NO_CONTENT => Ok(T::deserialize(Value::Null)?),
            StatusCode::OK | StatusCode::CREATED => response
                .json()
                .await
                .map_err(|_| anyhow!("{place} does not answer as Counterfoil does")),
            StatusCode::UNAUTHORIZED => bail!("COUNTERFOIL_API_KEY is not a key of {place}"),
            status => {
                let problem: Value = response.json().await.unwrap_or_default();
                let detail = problem["detail"].as_str().unwrap_or_default();
                if status == StatusCode::FORBIDDEN {
                    bail!("COUNTERFOIL_API_KEY may not do this. {detail}");
                }
                bail!("{place} answered {status}. {detail}")
            }
        }
    }
}
