//! Reports that are malformed, too large, or without a key.

use openssl::base64::encode_block;

use super::*;

const WEBHOOKS: [&str; 4] = [
    "/v1/feedback/postmark",
    "/v1/feedback/sendgrid",
    "/v1/feedback/mailgun",
    "/v1/feedback/resend",
];

#[tokio::test]
async fn every_route_needs_a_feedback_key_or_an_api_key() {
    let app = App::with(HEARING).await;
    let email = app.sent("ann").await;
    let post = |path| app.request(Method::POST, path).json(&neutral(&email, "bounced"));
    let basic = |key| format!("Basic {}", encode_block(format!("anyone:{key}").as_bytes()));
    for path in WEBHOOKS.into_iter().chain([NEUTRAL, BY_MAIL]) {
        post(path).await.problem(401, "unauthorized");
        post(path).header("authorization", &basic("wrong")).await.problem(401, "unauthorized");
        post(path).bearer(SUPPORT_KEY).await.problem(403, "forbidden");
    }
    assert_eq!(app.state(&email).await, "sent");
    post(NEUTRAL).header("authorization", &basic(FEEDBACK_KEY)).await.is(200);
    assert_eq!(app.state(&email).await, "bounced");
}

#[tokio::test]
async fn a_malformed_report_is_refused_whole_and_not_quoted() {
    let app = App::with(HEARING).await;
    let email = app.sent("ann").await;
    let good = json!({"event": "bounce", "receipt_id": email.receipt_id()});
    let mut refused = vec![
        (NEUTRAL, json!({"type": "bounced"}).to_string()),
        (NEUTRAL, neutral(&email, "ann@acme.test").to_string()),
        (NEUTRAL, json!({"type": "bounced", "receipt_id": "ann@acme.test"}).to_string()),
        (NEUTRAL, json!({"type": "bounced", "provider_message_id": ""}).to_string()),
        (NEUTRAL, json!({"type": "bounced", "provider_message_id": "a\0b"}).to_string()),
        (WEBHOOKS[1], json!([good, "ann@acme.test"]).to_string()),
        (BY_MAIL, String::new()),
        (BY_MAIL, "ann@acme.test is gone".into()),
    ];
    for body in ["", "ann@acme.test", "\"ann@acme.test\"", "{}", &"[".repeat(100_000)] {
        refused.extend(WEBHOOKS.map(|path| (path, body.to_owned())));
    }
    for (path, body) in refused {
        let call = app.request(Method::POST, path).bearer(FEEDBACK_KEY);
        let answer = call.body("application/json", body).await;
        answer.problem(400, "invalid_request");
        assert!(!answer.body.contains("ann@"), "{}", answer.body);
    }
    assert_eq!(app.state(&email).await, "sent");
    assert!(!app.log().contains("ann@"));
}

#[tokio::test]
async fn a_report_may_fill_one_mebibyte_and_no_more() {
    let app = App::with(HEARING).await;
    let other_kinds = [
        r#"{"RecordType": "Open"}"#,
        r#"[{"event": "open"}]"#,
        r#"{"event-data": {"event": "opened"}}"#,
        r#"{"type": "domain.created"}"#,
    ];
    for (path, start) in WEBHOOKS.into_iter().zip(other_kinds).chain([(BY_MAIL, "Subject: Hi")]) {
        let padded_to = |length: usize| {
            app.request(Method::POST, path).bearer(FEEDBACK_KEY).padded(start, length)
        };
        assert_eq!(counts(&padded_to(1 << 20).await.json(200)), (0, 1));
        padded_to((1 << 20) + 1).await.problem(413, "payload_too_large");
    }
}

#[tokio::test]
async fn a_report_is_found_behind_any_number_of_events_and_any_depth_of_nesting() {
    let app = App::with(HEARING).await;
    let email = app.sent("ann").await;
    let (others, nested) = ("{},".repeat(2500), "[".repeat(5000) + &"]".repeat(5000));
    let id = email.receipt_id();
    let body =
        format!(r#"[{others} {{"own": {nested}, "event": "bounce", "receipt_id": "{id}"}}]"#);
    let call = app.request(Method::POST, WEBHOOKS[1]).bearer(FEEDBACK_KEY);
    assert_eq!(counts(&call.body("application/json", body).await.json(200)), (1, 2500));
    assert_eq!(app.state(&email).await, "bounced");
}
