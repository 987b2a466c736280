//! Only the public JSON routes are open to other origins, and only to the listed ones.

use reqwest::Method;

use crate::harness::*;

const ORIGIN: &str = "https://app.acme.test";
const ALLOW_ORIGIN: &str = "access-control-allow-origin";

async fn preflight(app: &App, path: &str, origin: &str) -> Answer {
    app.request(Method::OPTIONS, path)
        .header("origin", origin)
        .header("access-control-request-method", "POST")
        .header("access-control-request-headers", "content-type,idempotency-key")
        .await
}

#[tokio::test]
async fn a_listed_origin_may_call_the_public_routes_and_read_their_errors() {
    let app = App::with(&[("CORS_ORIGINS", ORIGIN), ("IP_LIMIT", "1/1h")]).await;
    for path in [CONSUME, RESEND] {
        let answer = preflight(&app, path, ORIGIN).await;
        assert!(answer.status < 300);
        assert_eq!(answer.header(ALLOW_ORIGIN), ORIGIN);
        let headers = answer.header("access-control-allow-headers").to_lowercase();
        assert!(headers.contains("content-type") && headers.contains("idempotency-key"));
        for stranger in ["https://app.acme.test.evil.test", "http://app.acme.test", "null"] {
            assert_eq!(preflight(&app, path, stranger).await.header(ALLOW_ORIGIN), "");
        }
    }
    for status in [202, 429] {
        let answer = app.resend("ann@acme.test").header("origin", ORIGIN).await;
        assert_eq!(answer.is(status).header(ALLOW_ORIGIN), ORIGIN);
        let exposed = answer.header("access-control-expose-headers").to_lowercase();
        assert!(exposed.contains("retry-after") && exposed.contains("x-request-id"));
    }
    assert_eq!(preflight(&app, AUTH_EMAILS, ORIGIN).await.header(ALLOW_ORIGIN), "");
    assert_eq!(app.get("/v1/events").header("origin", ORIGIN).await.header(ALLOW_ORIGIN), "");
}

#[tokio::test]
async fn no_origin_is_allowed_by_default() {
    let app = App::start().await;
    assert_eq!(preflight(&app, CONSUME, ORIGIN).await.header(ALLOW_ORIGIN), "");
}

#[tokio::test]
async fn a_wildcard_lets_in_one_label() {
    let app = App::with(&[("CORS_ORIGINS", "https://*.acme.test")]).await;
    assert_eq!(preflight(&app, CONSUME, ORIGIN).await.header(ALLOW_ORIGIN), ORIGIN);
    for host in
        ["acme.test", "a.b.acme.test", "app.acme.test:8443", "evil.test/.acme.test", "*.acme.test"]
    {
        assert_eq!(
            preflight(&app, CONSUME, &format!("https://{host}")).await.header(ALLOW_ORIGIN),
            ""
        );
    }
    let refusal = app.stage.launcher.run(&["serve"], &[("CORS_ORIGINS", "https://*.co.uk")]).await;
    assert!(refusal.failed().contains("Public Suffix List"));
}
