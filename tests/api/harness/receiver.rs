//! An application's webhook endpoint.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::Value;
use tokio::net::TcpListener;

#[derive(Clone, Debug)]
pub struct Hook {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    pub event: Value,
    pub answered: Option<u16>,
}

/// Picks the status for an event, or `None` to never answer.
type Rule = fn(&Value) -> Option<u16>;

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<(Rule, Vec<Hook>)>>,
}

impl Receiver {
    pub async fn start(rule: Rule) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hooks", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new((rule, Vec::new())));
        let shared = state.clone();
        let handler = move |uri: Uri, headers: HeaderMap, body: String| async move {
            let event = serde_json::from_str(&body).unwrap_or_default();
            let answered = (shared.lock().unwrap().0)(&event);
            let hook = Hook { path: uri.path().to_owned(), headers, body, event, answered };
            shared.lock().unwrap().1.push(hook);
            match answered {
                Some(status) => {
                    (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")])
                }
                None => std::future::pending().await,
            }
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { url, state }
    }

    pub fn follow(&self, rule: Rule) {
        self.state.lock().unwrap().0 = rule;
    }

    pub fn hooks(&self) -> Vec<Hook> {
        self.state.lock().unwrap().1.clone()
    }

    pub fn accepted(&self) -> Vec<Hook> {
        self.hooks().into_iter().filter(|hook| hook.answered == Some(204)).collect()
    }
}
