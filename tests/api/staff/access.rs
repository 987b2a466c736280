//! Every route, with every role, and with the key of another brand.

use std::collections::BTreeSet;

use counterfoil_shared::http::all_routes;

use super::BRANDS;
use crate::harness::*;

/// The roles that open a route besides `admin`. A `*` marks one whose keys may have a brand.
const ACCESS: &[(&str, &[&str])] = &[
    (
        "anybody",
        &[
            "POST /v1/email-verifications/consume",
            "POST /v1/email-verifications/resend",
            "GET /confirm",
            "POST /confirm",
            "GET /confirm/resend",
            "POST /confirm/resend",
            "GET /healthz",
            "GET /livez",
            "GET /openapi.json",
            "GET /console",
            "GET /console/",
            "GET /console/{file}",
        ],
    ),
    ("", &["POST /v1/keys", "GET /v1/keys", "DELETE /v1/keys/{id}", "GET /v1/audit"]),
    (
        "application",
        &[
            "PUT /v1/users/{user_id}",
            "DELETE /v1/users/{user_id}",
            "POST /v1/users/batch",
            "GET /v1/users/{user_id}/export",
            "POST /v1/users/{user_id}/revoke",
            "POST /v1/suppressions",
            "PUT /v1/brands/{name}",
            "GET /v1/brands/{name}",
            "DELETE /v1/brands/{name}",
            "GET /v1/brands",
            "POST /v1/doctor/emails",
            "GET /v1/doctor/emails/{receipt_id}",
        ],
    ),
    (
        "application*",
        &[
            "POST /v1/auth-emails",
            "GET /v1/relay/login",
            "POST /v1/tokens/redeem",
            "POST /v1/tokens/inspect",
            "POST /v1/receipts/{receipt_id}/revoke",
            "POST /v1/addresses/export",
            "POST /v1/addresses/erase",
        ],
    ),
    (
        "application support",
        &[
            "GET /v1/users/{user_id}",
            "POST /v1/users/lookup",
            "GET /v1/users/{user_id}/timeline",
            "GET /v1/events",
            "GET /v1/doctor",
            "GET /v1/suppressions",
            "POST /v1/suppressions/lookup",
            "POST /v1/suppressions/lift",
            "DELETE /v1/suppressions/{id}",
        ],
    ),
    (
        "application* support*",
        &[
            "GET /v1/whoami",
            "GET /v1/receipts/{receipt_id}",
            "GET /v1/receipts/{receipt_id}/preview",
            "POST /v1/receipts/{receipt_id}/resend",
            "POST /v1/addresses/timeline",
            "POST /v1/search",
            "POST /v1/domains/lookup",
            "GET /v1/stats",
        ],
    ),
    (
        "application feedback",
        &[
            "POST /v1/feedback",
            "POST /v1/feedback/email",
            "POST /v1/feedback/postmark",
            "POST /v1/feedback/sendgrid",
            "POST /v1/feedback/mailgun",
            "POST /v1/feedback/resend",
        ],
    ),
    ("application support metrics", &["GET /metrics"]),
];

/// Each route of the service, with the roles that are declared for it.
fn declared() -> Vec<(String, Vec<&'static str>)> {
    let served: BTreeSet<_> =
        all_routes().iter().map(|it| format!("{} {}", it.method, it.path)).collect();
    let listed = ACCESS.iter().flat_map(|(roles, routes)| {
        routes.iter().map(|route| (route.to_string(), roles.split(' ').collect()))
    });
    let listed: Vec<(String, _)> = listed.collect();
    assert_eq!(
        served,
        listed.iter().map(|it| it.0.clone()).collect(),
        "declare each route's access here"
    );
    listed
}

fn filled(route: &str, id: &str) -> String {
    ["{user_id}", "{receipt_id}", "{id}", "{file}", "{name}"]
        .iter()
        .fold(route.into(), |route, gap| route.replace(gap, id))
}

#[tokio::test]
async fn each_role_opens_the_routes_that_are_declared_for_it() {
    let app = App::start().await;
    let mut keys = vec![("nobody", "wrong".to_owned())];
    for role in ["admin", "application", "support", "feedback", "metrics"] {
        keys.push((role, app.make_key(role, None).await));
    }
    keys.extend(
        [("admin", ADMIN_KEY), ("application", API_KEY), ("support", SUPPORT_KEY)]
            .map(|(role, key)| (role, key.into())),
    );
    for (route, roles) in declared() {
        for (role, key) in &keys {
            let expected = match *role {
                _ if roles == ["anybody"] => None,
                "nobody" => Some(401),
                "admin" => None,
                _ => (!roles.iter().any(|it| it.trim_end_matches('*') == *role)).then_some(403),
            };
            let status = app.with_key(key, &filled(&route, &unique()), PLAIN).await.status;
            assert_eq!(
                [401, 403].contains(&status).then_some(status),
                expected,
                "{route} as {role}"
            );
        }
    }
}

#[tokio::test]
async fn no_route_shows_or_changes_anything_of_another_brand() {
    let app = Stage::with_templates(BRANDS).await.start(&[]).await;
    let fields = json!({"brand": "globex", "method": "both", "scope": "their-team"});
    let email = app.mailed(app.invite("ann@acme.test", fields)).await;
    let (id, token) = (email.receipt_id(), email.token());
    app.report(id, "failed", "their-server").await;
    app.invite("ann@acme.test", json!({"brand": "globex", "scope": ""})).await.is(400);
    let before = app.receipt(id).await;
    let bodies = [
        PLAIN,
        json!({"email": "ann@acme.test"}),
        json!({"email": "ann@acme.test", "brand": "globex"}),
        json!({"domain": "acme.test"}),
        json!({"query": "ann@acme.test"}),
        json!({"query": before["correlation_id"]}),
        json!({"flow": INVITATION, "token": token}),
        json!({"flow": INVITATION, "code": email.code(), "email": "ann@acme.test", "scope": "their-team"}),
        json!({"flow": INVITATION, "email": "ann@acme.test", "redirect_url": LANDING, "brand": "globex"}),
    ];
    for role in ["application", "support"] {
        let key = app.make_key(role, Some("initech")).await;
        for (route, roles) in declared().into_iter().filter(|it| it.1 != ["anybody"]) {
            if !roles.contains(&format!("{role}*").as_str()) {
                app.with_key(&key, &filled(&route, id), PLAIN).await.problem(403, "forbidden");
                continue;
            }
            let answer = app.with_key(&key, &filled(&route, id), PLAIN).await;
            assert_ne!(answer.status, 403, "{route}");
            assert_eq!(answer.status == 404, route.contains("{receipt_id}"), "{route}");
            for body in &bodies {
                let seen = app.with_key(&key, &filled(&route, id), body.clone()).await.body;
                let is_shown =
                    [id, "globex", "their-", "`scope` must"].iter().any(|it| seen.contains(it));
                assert!(!is_shown, "{route} {body} as {role}: {seen}");
            }
        }
    }
    assert_eq!(app.receipt(id).await, before);
    let timeline = app.post("/v1/addresses/timeline", bodies[2].clone()).await.json(200);
    assert_eq!(column(&timeline["receipts"], "receipt_id"), [id]);
    assert_eq!(column(&timeline["refusals"], "code"), ["invalid_request"]);
}
