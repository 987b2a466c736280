//! Named keys, the audit trail, and what support is given to close a ticket.

mod access;
mod advice;
mod audit;
mod brand_keys;
mod explain;
mod keys;
mod lookups;
mod summaries;
mod tickets;
mod tools;

use crate::harness::call::Call;
use crate::harness::*;

const BRANDS: &[(&str, &str)] = &[(
    "counterfoil.toml",
    "brands.globex.product_name = 'Globex'\nbrands.initech.product_name = 'Initech'",
)];

impl Server {
    /// `route` is a method and a path. A null is no body.
    fn with_key(&self, key: &str, route: &str, body: Value) -> Call {
        let (method, path) = route.split_once(' ').unwrap();
        let call = self.request(method.parse().unwrap(), path).bearer(key);
        if body.is_null() { call } else { call.json(&body) }
    }

    /// Returns its secret.
    async fn make_key(&self, role: &str, brand: Option<&str>) -> String {
        let wanted = json!({"name": format!("the {role}"), "role": role, "brand": brand});
        text(&self.with_key(ADMIN_KEY, "POST /v1/keys", wanted).await.json(201)["secret"])
            .to_owned()
    }

    async fn audit(&self, query: &str) -> Value {
        let route = format!("GET /v1/audit?{query}");
        self.with_key(ADMIN_KEY, &route, PLAIN).await.json(200)["entries"].take()
    }

    fn resend_receipt(&self, receipt_id: &str) -> Call {
        self.with_key(SUPPORT_KEY, &format!("POST /v1/receipts/{receipt_id}/resend"), PLAIN)
    }

    async fn summary(&self, user_id: &str) -> String {
        prose(&self.timeline(user_id).await["summary"])
    }

    async fn report(&self, receipt_id: &str, kind: &str, diagnostic: &str) {
        let report = json!({"receipt_id": receipt_id, "type": kind, "diagnostic": diagnostic});
        assert_eq!(self.post("/v1/feedback", report).await.json(200)["applied"], 1);
    }
}
