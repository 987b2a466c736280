//! The calls that an application makes, by their names in the contract.

use super::call::Call;
use super::{Server, Value, column, eventually, json, text};

pub const VERIFICATION: &str = "email_verification";
pub const RESET: &str = "password_reset";
pub const MAGIC: &str = "magic_link";
pub const CHANGE: &str = "email_change";
pub const UNDO: &str = "email_change_undo";
pub const INVITATION: &str = "invitation";
pub const STEP_UP: &str = "step_up";

pub const AUTH_EMAILS: &str = "/v1/auth-emails";
pub const CONSUME: &str = "/v1/email-verifications/consume";
pub const RESEND: &str = "/v1/email-verifications/resend";
pub const REDEEM: &str = "/v1/tokens/redeem";
pub const INSPECT: &str = "/v1/tokens/inspect";

pub const LANDING: &str = "https://app.acme.test/account/landing";
pub const BINDING: &str = "secret-of-the-asking-browser";
/// Asks for nothing beyond the flow and the user.
pub const PLAIN: Value = Value::Null;

pub fn address_of(user_id: &str) -> String {
    format!("{user_id}@acme.test")
}

pub fn unique() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub fn merged(mut body: Value, fields: Value) -> Value {
    if let Value::Object(fields) = fields {
        body.as_object_mut().unwrap().extend(fields);
    }
    body
}

/// A token of the right shape that was never issued.
pub fn forged(token: &str) -> String {
    let (start, end) = token.split_at(token.len() - 12);
    start.chars().chain(end.chars().rev()).collect()
}

impl Server {
    pub async fn update(&self, user_id: &str, fields: Value) -> Value {
        self.put(&format!("/v1/users/{user_id}"), fields).await.json(200)
    }

    pub async fn create(&self, user_id: &str, fields: Value) -> Value {
        let body = merged(json!({"email": address_of(user_id)}), fields);
        self.put(&format!("/v1/users/{user_id}"), body).await.json(201)
    }

    pub async fn create_verified(&self, user_id: &str) {
        self.create(user_id, json!({"verified": true})).await;
    }

    pub async fn user(&self, user_id: &str) -> Value {
        self.get(&format!("/v1/users/{user_id}")).await.json(200)
    }

    pub fn ask(&self, flow: &str, user_id: &str, fields: Value) -> Call {
        let mut body = json!({"flow": flow, "user_id": user_id});
        if flow == RESET || flow == MAGIC {
            body["redirect_url"] = LANDING.into();
        }
        self.post(AUTH_EMAILS, merged(body, fields))
    }

    /// For an email that names no user.
    pub fn ask_address(&self, flow: &str, email: &str, fields: Value) -> Call {
        self.post(AUTH_EMAILS, merged(json!({"flow": flow, "email": email}), fields))
    }

    pub fn invite(&self, email: &str, fields: Value) -> Call {
        self.ask_address(INVITATION, email, merged(json!({"redirect_url": LANDING}), fields))
    }

    pub async fn timeline(&self, user_id: &str) -> Value {
        self.get(&format!("/v1/users/{user_id}/timeline")).await.json(200)
    }

    pub async fn address_timeline(&self, email: &str) -> Value {
        self.post("/v1/addresses/timeline", json!({"email": email})).await.json(200)
    }

    pub async fn decision(&self, flow: &str, user_id: &str, fields: Value) -> String {
        text(&self.ask(flow, user_id, fields).await.json(201)["decision"]).to_owned()
    }

    /// Creates a user with a queued verification email, and returns the receipt's id.
    pub async fn queue(&self, user_id: &str) -> String {
        let fields = json!({"email": address_of(user_id)});
        let receipt = self.ask(VERIFICATION, user_id, fields).await.json(201);
        assert_eq!(receipt["decision"], "queued");
        text(&receipt["receipt_id"]).to_owned()
    }

    pub fn consume(&self, token: &str) -> Call {
        self.public(CONSUME, json!({"token": token}))
    }

    pub fn consume_code(&self, email: &str, code: &str) -> Call {
        self.public(CONSUME, json!({"email": email, "code": code}))
    }

    pub fn resend(&self, email: &str) -> Call {
        self.public(RESEND, json!({"email": email}))
    }

    pub fn press(&self, token: &str) -> Call {
        self.submit("/confirm", &[("token", token)])
    }

    pub fn redeem(&self, flow: &str, token: &str) -> Call {
        self.post(REDEEM, json!({"flow": flow, "token": token}))
    }

    pub fn redeem_bound(&self, flow: &str, token: &str, binding: &str) -> Call {
        self.post(REDEEM, json!({"flow": flow, "token": token, "binding": binding}))
    }

    pub fn redeem_code(&self, flow: &str, user_id: &str, code: &str) -> Call {
        self.post(REDEEM, json!({"flow": flow, "user_id": user_id, "code": code}))
    }

    pub fn inspect(&self, flow: &str, token: &str) -> Call {
        self.post(INSPECT, json!({"flow": flow, "token": token}))
    }

    pub fn revoke(&self, user_id: &str, body: Value) -> Call {
        self.post(&format!("/v1/users/{user_id}/revoke"), body)
    }

    pub async fn receipt(&self, receipt_id: &str) -> Value {
        self.get(&format!("/v1/receipts/{receipt_id}")).await.json(200)
    }

    pub async fn token_state(&self, receipt_id: &str) -> Value {
        self.receipt(receipt_id).await["token"]["state"].take()
    }

    /// Oldest first, unlike the timeline that they come from.
    pub async fn receipts(&self, user_id: &str) -> Vec<Value> {
        self.timeline(user_id).await["receipts"].as_array().unwrap().iter().rev().cloned().collect()
    }

    pub async fn decisions(&self, user_id: &str) -> Vec<Value> {
        column(&self.receipts(user_id).await.into(), "decision")
    }

    /// Waits for a delivery to reach a state.
    pub async fn delivery(&self, receipt_id: &str, state: &str) -> Value {
        self.delivery_when(receipt_id, |delivery| delivery["state"] == state).await
    }

    pub async fn delivery_when(&self, receipt_id: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually("the delivery", async || {
            Some(self.receipt(receipt_id).await["delivery"].take()).filter(&holds)
        })
        .await
    }

    pub async fn events(&self, query: &str) -> Vec<Value> {
        let page = self.get(&format!("/v1/events?limit=1000&{query}")).await.json(200);
        page["events"].as_array().unwrap().clone()
    }

    pub async fn count_events(&self, kind: &str) -> usize {
        self.events(&format!("type={kind}")).await.len()
    }

    /// The true reason behind a public refusal.
    pub async fn rejection(&self, correlation_id: &str) -> Value {
        let query = format!("type=verification_rejected&correlation_id={correlation_id}");
        let events = self.events(&query).await;
        assert_eq!(events.len(), 1, "{events:?}");
        events[0]["reason"].clone()
    }

    /// The value of a counter or a gauge at `/metrics`.
    pub async fn metric(&self, name: &str) -> f64 {
        let page = self.get("/metrics").await;
        let names = [format!("counterfoil_{name}"), format!("counterfoil_{name}_total")];
        let mut samples = page.is(200).body.lines().filter_map(|line| line.split_once(' '));
        let sample = samples.find(|(key, _)| names.iter().any(|name| name == key));
        sample.unwrap_or_else(|| panic!("no {name} in {}", page.body)).1.parse().unwrap()
    }

    pub async fn search(&self, query: &str) -> Value {
        self.post("/v1/search", json!({"query": query})).await.json(200)["user_ids"].take()
    }

    pub async fn suppressions(&self) -> Value {
        self.get("/v1/suppressions").await.json(200)["suppressions"].take()
    }
}

impl Call {
    pub async fn decision(self) -> String {
        text(&self.await.json(201)["decision"]).to_owned()
    }
}

/// A list of sentences, as one text.
pub fn prose(sentences: &Value) -> String {
    sentences.as_array().unwrap().iter().map(text).collect::<Vec<_>>().join(" ")
}
