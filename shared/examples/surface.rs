//! Prints what the stack's template has to agree with: routes, metrics, flows, settings and the schema.

use counterfoil_rules::flows::Flows;
use counterfoil_shared::http::{self, Route};
use counterfoil_shared::telemetry::metrics;
use counterfoil_shared::{settings, store};
use serde_json::{Value, json};

fn main() {
    let listed = |routes: Vec<Route>| -> Value {
        routes
            .iter()
            .map(|route| json!({ "method": route.method.as_str(), "path": route.path }))
            .collect()
    };
    let surface = json!({
        "routes": {
            "consume": listed(http::consume_routes()),
            "resend": listed(http::resend_routes()),
            "server-api": listed(http::server_routes()),
        },
        "metrics": metrics::names(),
        "flows": Flows::built_in().iter().map(|flow| flow.name.as_str()).collect::<Value>(),
        "settings": settings::names(),
        "schema_version": store::schema::version(),
    });
    println!("{surface:#}");
}
