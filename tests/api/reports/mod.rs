//! What providers and mail servers report after they have taken an email.

mod bad_input;
mod by_mail;
mod neutral;
mod providers;
mod replies;
mod reputation;

use reqwest::Method;

use crate::harness::command::Settings;
use crate::harness::*;

const FEEDBACK_KEY: &str = "feedback-key-for-tests-0123456789abcdef";
const HEARING: Settings = &[("FEEDBACK_KEYS", FEEDBACK_KEY), ("EMAIL_VERIFICATION_COOLDOWN", "0s")];
const NEUTRAL: &str = "/v1/feedback";
const BY_MAIL: &str = "/v1/feedback/email";

impl App {
    /// A new user's email, once its acceptance has been recorded.
    async fn sent(&self, user_id: &str) -> Email {
        let email = self.sign_up(user_id).await;
        self.delivery(email.receipt_id(), "sent").await;
        email
    }

    /// How many of the reports were applied, and how many ignored.
    async fn report(&self, path: &str, body: Value) -> (u64, u64) {
        counts(&self.request(Method::POST, path).bearer(FEEDBACK_KEY).json(&body).await.json(200))
    }

    async fn state(&self, email: &Email) -> Value {
        self.receipt(email.receipt_id()).await["delivery"]["state"].take()
    }

    async fn suppressed(&self) -> Vec<Value> {
        column(&self.suppressions().await, "user_id")
    }
}

fn counts(answer: &Value) -> (u64, u64) {
    (answer["applied"].as_u64().unwrap(), answer["ignored"].as_u64().unwrap())
}

fn neutral(email: &Email, kind: &str) -> Value {
    json!({"receipt_id": email.receipt_id(), "type": kind})
}
