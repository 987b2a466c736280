//! What only decorates an email never costs it.

use crate::harness::*;

#[tokio::test]
async fn odd_variables_a_long_link_and_an_unreadable_locale_or_zone_still_send() {
    let app = App::start().await;
    let link = format!("{LANDING}/é?token={}", "a".repeat(8000));
    let fields = json!({
        "external_link": link, "locale": "\u{0}??", "time_zone": "Mars/Olympus",
        "variables": {"inviter": null, "team": 42, "note": format!("a\r\nb\u{0}{}", "c".repeat(3000))},
    });
    let email = app.mailed(app.ask_address(INVITATION, "ann@acme.test", fields)).await;
    assert!(email.text.contains("42"), "{}", email.text);
    assert_eq!(app.press(&email.token()).await.header("location"), link.replace('é', "%C3%A9"));
}

#[tokio::test]
async fn a_spent_ip_limit_holds_back_no_notice_that_a_thief_could_silence() {
    let app = App::with(&[("IP_LIMIT", "1/1h")]).await;
    app.create_verified("ann").await;
    let ask = |flow| app.ask(flow, "ann", json!({"client_ip": "203.0.113.7"}));
    ask(RESET).await.is(201);
    ask("account_exists").await.is(429);
    app.mailed(ask("password_changed")).await;
}

#[tokio::test]
async fn a_likely_typo_is_pointed_out_whether_or_not_the_address_is_verified() {
    let app = App::start().await;
    app.create("ann", json!({"email": "ann@gamil.com", "verified": true})).await;
    assert_eq!(app.ask(RESET, "ann", PLAIN).await.json(201)["did_you_mean"], "ann@gmail.com");
    assert!(!prose(&app.receipts("ann").await[0]["story"]).contains("typo"));
}
