//! The pages behind a link.

use reqwest::Method;

use crate::harness::email::unescape;
use crate::harness::*;

#[track_caller]
fn assert_self_contained(answer: &Answer, status: u16) {
    // The way back to the application loads nothing until it is followed.
    let page = unescape(answer.page(status)).replace(r#"href="https://app.acme.test/""#, "");
    let policy = answer.header("content-security-policy");
    assert!(policy.contains("frame-ancestors 'none'") && policy.contains("default-src 'none'"));
    assert!(!policy.contains("form-action"));
    assert_eq!(answer.header("referrer-policy"), "no-referrer");
    for unwanted in [
        "<script",
        "http-equiv=\"refresh",
        "src=\"http",
        "href=\"http",
        "action=\"/",
        "action=\"http",
    ] {
        assert!(!page.contains(unwanted), "{unwanted} in {page}");
    }
    for wanted in ["<html lang=", "<title>", "<h1", "name=\"viewport\"", "prefers-color-scheme"] {
        assert!(page.contains(wanted), "no {wanted} in {page}");
    }
}

/// Where a browser at `page_path` would post the page's form, behind the proxy's path.
fn form_target(page: &str, page_path: &str) -> String {
    let action = page.split("action=\"").nth(1).map_or("", |rest| rest.split('"').next().unwrap());
    let base = url::Url::parse(&format!("{PUBLIC_URL}{page_path}")).unwrap();
    base.join(&unescape(action)).unwrap().to_string()
}

#[tokio::test]
async fn opening_a_link_shows_one_button_and_changes_nothing() {
    let app = App::start().await;
    let email = app.sign_up("ann").await;
    let token = email.token();
    assert_eq!(email.link(), format!("{PUBLIC_URL}/confirm?token={token}"));
    let path = format!("/confirm?utm_source=mail&token={token}&x");
    app.request(Method::HEAD, &path).await.is(200);
    let answer = app.open(&path).await;
    assert_self_contained(&answer, 200);
    assert_eq!(answer.body.matches("<button").count(), 1);
    assert!(answer.body.contains(&token) && !answer.body.contains("name=\"email\""));
    assert_eq!(form_target(&answer.body, "/confirm"), format!("{PUBLIC_URL}/confirm"));
    assert_eq!(app.token_state(email.receipt_id()).await, "live");
}

#[tokio::test]
async fn the_button_verifies_and_a_second_press_says_the_same() {
    let app = App::start().await;
    let token = app.sign_up("ann").await.token();
    let first = app.press(&token).await;
    assert_self_contained(&first, 200);
    assert_eq!(app.user("ann").await["state"], "verified");
    assert_eq!(app.press(&token).await.appearance(), first.appearance());
    app.update("ann", json!({"email": "new@acme.test"})).await;
    app.press(&token).await.page(400);
}

#[tokio::test]
async fn failure_is_one_page_with_the_correlation_id_and_a_way_to_resend() {
    let app = App::with(NO_COOLDOWN).await;
    let superseded = app.sign_up("ann").await.token();
    app.send(VERIFICATION, "ann", PLAIN).await;
    let failure = app.press(&superseded).await;
    assert_self_contained(&failure, 400);
    assert!(failure.body.contains(failure.request_id()));
    assert_eq!(app.rejection(failure.request_id()).await, "superseded");
    assert!(failure.body.find("newest").unwrap() < failure.body.find("<form").unwrap());
    assert_eq!(form_target(&failure.body, "/confirm"), format!("{PUBLIC_URL}/confirm/resend"));
    assert_eq!(app.press(&forged(&superseded)).await.appearance(), failure.appearance());

    let reset = app.send(RESET, "ann", PLAIN).await.token();
    assert!(!app.press(&forged(&reset)).await.page(400).contains("<form"));
}

#[tokio::test]
async fn the_resend_form_has_one_answer() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    let resend = |email| app.submit("/confirm/resend", &[("email", email)]);
    let known = resend("ann@acme.test").await;
    assert_self_contained(&known, 200);
    assert_eq!(resend("nobody@acme.test").await.appearance(), known.appearance());
    assert_eq!(app.decisions("ann").await, ["queued"]);
    assert!(!resend("<b>not an address</b>").await.page(400).contains("<b>not"));
}

#[tokio::test]
async fn a_mangled_link_gets_a_page_that_does_not_repeat_it() {
    let app = App::start().await;
    for query in ["", "?token=", "?token=%22%3E%3Cscript%3E", "?token=%FF%00"] {
        assert_self_contained(&app.open(&format!("/confirm{query}")).await, 400);
    }
    assert_self_contained(&app.press("\"><script>").await, 400);
    assert_self_contained(&app.submit("/confirm", &[]).await, 400);
}

#[tokio::test]
async fn typed_confirmation_stops_a_scanner_that_presses_buttons() {
    let app = App::with(&[("EMAIL_VERIFICATION_CONFIRM", "typed")]).await;
    let email = app.sign_up("ann").await;
    let token = email.token();
    let page = app.open(&format!("/confirm?token={token}")).await;
    assert!(page.page(200).contains("name=\"email\"") && !page.body.contains("ann@"));
    let typing = |typed| app.submit("/confirm", &[("token", &token), ("email", typed)]);
    app.press(&token).await.page(400);
    assert!(typing("\"bob@acme.test").await.page(400).contains("value=\"&quot;bob@acme.test\""));
    assert_eq!(app.token_state(email.receipt_id()).await, "live");
    typing(" ANN@acme.test").await.page(200);
    assert_eq!(app.user("ann").await["state"], "verified");
}

#[tokio::test]
async fn past_a_limit_both_forms_answer_with_a_page() {
    let app = App::with(&[("IP_LIMIT", "1/1h")]).await;
    let token = app.sign_up("ann").await.token();
    app.resend("bob@acme.test").await.is(202);
    assert_self_contained(&app.press(&token).await, 429);
    assert_self_contained(&app.submit("/confirm/resend", &[("email", "ann@acme.test")]).await, 429);
    app.open(&format!("/confirm?token={token}")).await.page(200);
}

#[tokio::test]
async fn addresses_are_marked_for_cloudflare_to_leave_alone_in_any_page() {
    let stage = Stage::with_templates(&[("resend.html", "<p>Write to help@acme.test")]).await;
    let app = stage.start(&[("SUPPORT_URL", "mailto:help@acme.test")]).await;
    for (path, status) in [("/confirm", 400), ("/confirm/resend", 200)] {
        let answer = app.open(path).await;
        let (before, rest) = answer.page(status).split_once("<!--email_off-->").unwrap();
        let (marked, after) = rest.split_once("<!--/email_off-->").unwrap();
        assert_eq!([before, marked, after].map(|it| it.contains("help@")), [false, true, false]);
    }
}
