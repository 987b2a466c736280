//! Emails that carry no credential.

use crate::harness::*;

#[tokio::test]
async fn each_notice_is_sent_with_no_token_and_reads_well_without_variables() {
    let app = App::start().await;
    app.create_verified("ann").await;
    for flow in ["password_changed", "sign_in_method_changed", "new_sign_in", "account_exists"] {
        let email = app.send(flow, "ann", json!({"link_url": LANDING})).await;
        assert_eq!((email.link(), email.find_code()), (LANDING, None));
        assert!(!email.text.contains(['{', '}']), "{}", email.text);
        app.delivery(email.receipt_id(), "sent").await;
        assert!(app.receipt(email.receipt_id()).await["token"].is_null());
    }
}

#[tokio::test]
async fn a_thief_cannot_silence_a_notice_but_a_stranger_cannot_flood() {
    let app = Stage::new().await.start_as("api", &[]).await;
    app.create_verified("ann").await;
    let from = |n: usize| json!({"variables": {"device": format!("Device {n}")}});
    for n in 0..8 {
        assert_eq!(app.decision("new_sign_in", "ann", from(n)).await, "queued");
        let expected = if n < 5 { "queued" } else { "suppressed_rate_limit" };
        assert_eq!(app.decision("account_exists", "ann", from(n)).await, expected);
    }
    assert_eq!(app.decision("new_sign_in", "ann", from(3)).await, "suppressed_cooldown");
    app.revoke("ann", json!({})).await.is(200);
    app.update("ann", json!({"email": "thief@acme.test"})).await;

    let _sender = app.stage.serve("worker", &[]).await;
    until("every notice", async || app.smtp().received().len() == 13).await;
    assert!(app.smtp().received().iter().all(|email| email.recipients == ["ann@acme.test"]));
}
