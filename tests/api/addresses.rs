//! Which addresses are accepted, and who they identify.

use crate::harness::*;

#[tokio::test]
async fn anything_but_one_plain_mailbox_is_invalid_on_every_route() {
    let app = App::start().await;
    for email in ["", "ann@acme.test\r\nBcc: eve@evil.test"] {
        app.resend(email).await.problem(400, "invalid_email");
        app.put("/v1/users/ann", json!({"email": email})).await.problem(400, "invalid_email");
        app.ask(VERIFICATION, "ann", json!({"email": email})).await.problem(400, "invalid_email");
        app.ask(CHANGE, "ann", json!({"new_email": email})).await.problem(400, "invalid_email");
        app.post("/v1/users/lookup", json!({"email": email})).await.problem(400, "invalid_email");
    }
    let problem = app.resend("jörg@acme.test").await.problem(400, "invalid_email");
    assert!(text(&problem["detail"]).contains("ASCII"), "{problem}");
    assert_eq!(app.db().count("users").await, 0);
}

#[tokio::test]
async fn an_address_is_trimmed_converted_and_lowered_but_keeps_dots_and_tags() {
    let app = App::start().await;

    let cases = [
        ("  Ann.Lee+News@Acme.TEST\t", "ann.lee+news@acme.test"),
        ("o'brien@acme.test", "o'brien@acme.test"),
        ("ann@BÜCHER.test", "ann@xn--bcher-kva.test"),
    ];
    for (index, (given, normalized)) in cases.into_iter().enumerate() {
        let email = app.send(VERIFICATION, &format!("user-{index}"), json!({"email": given})).await;
        assert_eq!(app.receipt(email.receipt_id()).await["normalized_email"], normalized);
        assert_eq!(email.recipients.concat().to_lowercase(), normalized);
    }
}

#[tokio::test]
async fn mail_goes_to_the_stored_spelling() {
    let app = App::with(NO_COOLDOWN).await;
    app.create("ann", json!({"email": "Ann.Lee@acme.test"})).await;
    app.resend("ANN.LEE@acme.test").await.is(202);
    assert_eq!(app.newest_email(VERIFICATION, "ann").await.recipients, ["Ann.Lee@acme.test"]);
    let reset = app.send(RESET, "ann", json!({"email": "ann.lee@ACME.test"})).await;
    assert_eq!(reset.recipients, ["Ann.Lee@acme.test"]);
}
