//! An HTTP request, sent by awaiting it.

use std::sync::LazyLock;

use futures_util::future::BoxFuture;
use reqwest::redirect::Policy;
use reqwest::{Body, Client, Method, RequestBuilder};
use serde_json::Value;

use super::answer::Answer;
use super::wait::DEADLINE;

/// Keeps no connection, since each belongs to the runtime of the test that opened it.
static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    let builder = Client::builder().no_proxy().redirect(Policy::none());
    builder.pool_max_idle_per_host(0).timeout(DEADLINE).build().unwrap()
});

#[must_use]
pub struct Call(RequestBuilder);

impl Call {
    pub fn new(method: Method, url: String) -> Self {
        Self(CLIENT.request(method, url))
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value.as_bytes()))
    }

    pub fn bearer(self, key: &str) -> Self {
        Self(self.0.bearer_auth(key))
    }

    pub fn idempotent(self, key: &str) -> Self {
        self.header("idempotency-key", key)
    }

    pub fn json(self, body: &Value) -> Self {
        self.body("application/json", body.to_string())
    }

    /// A body of exactly `size` bytes, which ends in spaces.
    pub fn padded(self, start: &str, size: usize) -> Self {
        self.body("application/json", start.to_owned() + &" ".repeat(size - start.len()))
    }

    pub fn body(self, content_type: &str, body: impl Into<Body>) -> Self {
        Self(self.0.header("content-type", content_type).body(body))
    }
}

impl IntoFuture for Call {
    type Output = Answer;
    type IntoFuture = BoxFuture<'static, Answer>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { Answer::read(self.0.send().await.unwrap()).await })
    }
}

/// Sends `count` requests at once.
pub async fn race(count: usize, call: impl Fn(usize) -> Call) -> Vec<Answer> {
    futures_util::future::join_all((0..count).map(|index| call(index).into_future())).await
}
