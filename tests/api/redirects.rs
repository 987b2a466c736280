//! Where links and buttons may lead.

use crate::harness::email::unescape;
use crate::harness::*;

#[tokio::test]
async fn nothing_is_allowed_by_default() {
    let app = App::with(&[("ALLOWED_REDIRECTS", "")]).await;
    app.create("ann", PLAIN).await;
    app.ask(RESET, "ann", PLAIN).await.problem(400, "redirect_not_allowed");
}

#[tokio::test]
async fn a_redirect_keeps_its_query_and_fragment() {
    let app = App::start().await;
    let url = "acme://signed-in/a?next=%2Fcart%3Fid%3D1&q=a+b%20c&flag#/tab?x=1";
    let email =
        app.send(VERIFICATION, "ann", json!({"email": "ann@acme.test", "redirect_url": url})).await;
    let expected = url.replace('#', &format!("&receipt_id={}#", email.receipt_id()));
    for _ in 0..2 {
        assert_eq!(app.press(&email.token()).await.is(303).header("location"), expected);
    }
}

#[tokio::test]
async fn a_link_url_gets_the_token_in_its_query_or_in_place_of_the_marker() {
    let app = App::with(NO_COOLDOWN).await;
    app.create_verified("ann").await;
    for (given, before, after) in
        [("?a=1%2B1&b#top", "?a=1%2B1&b&token=", "#top"), ("#/reset/{token}", "#/reset/", "")]
    {
        let email = app.send(RESET, "ann", json!({"link_url": format!("{LANDING}{given}")})).await;
        let link = email.link();
        let token =
            link.strip_prefix(&format!("{LANDING}{before}")).and_then(|it| it.strip_suffix(after));
        app.redeem(RESET, token.expect(link)).await.is(200);
        assert!(unescape(&email.html).contains(&format!("href=\"{link}\"")));
    }
}

#[tokio::test]
async fn no_request_header_shapes_a_link() {
    let app = App::with(&[("TRUSTED_PROXY_HOPS", "1")]).await;
    app.create("ann", PLAIN).await;
    let headers = ["host", "x-forwarded-host", "origin", "referer", "x-forwarded-prefix"];
    headers
        .iter()
        .fold(app.resend("ann@acme.test"), |call, name| call.header(name, "evil.test"))
        .await
        .is(202);
    let email = app.newest_email(VERIFICATION, "ann").await;
    assert!(email.link().starts_with(PUBLIC_URL));
    assert!(!format!("{email:?}").contains("evil.test"));
}

#[tokio::test]
async fn a_resend_drops_the_urls_that_are_no_longer_allowed() {
    let mut app = App::with(NO_COOLDOWN).await;
    let fields = json!({"email": "ann@acme.test", "link_url": LANDING, "redirect_url": LANDING});
    app.send(VERIFICATION, "ann", fields).await;
    app.restart(&[("ALLOWED_REDIRECTS", "https://elsewhere.test")]).await;
    app.resend("ann@acme.test").await.is(202);
    let email = app.newest_email(VERIFICATION, "ann").await;
    assert!(email.link().starts_with(PUBLIC_URL));
    app.press(&email.token()).await.page(200);
}
