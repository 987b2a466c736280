//! Each provider's webhook, built from nothing but the headers that the email left with.

use super::*;

const GONE: &str = "550 5.1.1 No mailbox by that name";
const BLOCKED: &str = "550 5.7.1 Listed at a blocklist";

async fn sending_through(provider: &str) -> App {
    let stage = Stage::new().await;
    let url = format!("{}?provider={provider}", stage.smtp.url());
    stage.start(&[HEARING, &[("SMTP_URL", &url)]].concat()).await
}

fn json_header(email: &Email, name: &str) -> Value {
    serde_json::from_str(email.header(name)).unwrap()
}

/// Each case is a state, with the fields of the event that must lead to it.
async fn assert_states(
    app: &App,
    provider: &str,
    event_about: impl Fn(&Email, Value) -> Value,
    cases: [(&str, Value); 5],
    other_kind: Value,
) {
    let path = format!("/v1/feedback/{provider}");
    for (state, fields) in cases {
        let email = app.sent(state).await;
        let mut strangers = email.clone();
        strangers.recipients = vec!["someone@else.test".into()];
        assert_eq!(app.report(&path, event_about(&strangers, fields.clone())).await, (0, 1));
        assert_eq!(app.report(&path, event_about(&email, other_kind.clone())).await, (0, 1));
        assert_eq!(app.report(&path, event_about(&email, fields.clone())).await, (1, 0), "{state}");
        assert_eq!(app.report(&path, event_about(&email, fields)).await, (0, 1));
        assert_eq!(app.state(&email).await, state);
    }
    assert_eq!(app.suppressed().await, ["complained", "bounced"]);
    let written = format!("{}{:?}", app.log(), app.events("").await);
    for quoted in ["by that name", "blocklist", "@acme.test", "@else.test"] {
        assert!(!written.contains(quoted), "{quoted}");
    }
}

#[tokio::test]
async fn postmark() {
    let app = sending_through("postmark").await;
    let event = |email: &Email, fields: Value| {
        assert_eq!(email.header("x-pm-tracklinks"), "None");
        assert_eq!(email.header("x-pm-keepid"), "true");
        let metadata = json!({"receipt_id": email.header("x-pm-metadata-receipt_id")});
        let to = if fields["RecordType"] == "Delivery" { "Recipient" } else { "Email" };
        merged(
            json!({"MessageID": "8a1f-22", "Metadata": metadata, to: email.recipients[0]}),
            fields,
        )
    };
    let bounce = |kind, details| json!({"RecordType": "Bounce", "Type": kind, "Details": details});
    let cases = [
        ("delivered", json!({"RecordType": "Delivery"})),
        ("sent", bounce("Transient", "")),
        ("failed", bounce("HardBounce", BLOCKED)),
        ("bounced", bounce("HardBounce", GONE)),
        ("complained", json!({"RecordType": "SpamComplaint"})),
    ];
    assert_states(&app, "postmark", event, cases, bounce("AutoResponder", "")).await;
}

#[tokio::test]
async fn sendgrid() {
    let app = sending_through("sendgrid").await;
    let event = |email: &Email, fields| {
        let mut api = json_header(email, "x-smtpapi");
        for filter in ["clicktrack", "opentrack", "subscriptiontrack"] {
            assert_eq!(api["filters"][filter]["settings"]["enable"], 0);
        }
        let event = merged(api["unique_args"].take(), json!({"email": email.recipients[0]}));
        json!([merged(event, fields)])
    };
    let cases = [
        ("delivered", json!({"event": "delivered"})),
        ("sent", json!({"event": "deferred"})),
        ("failed", json!({"event": "bounce", "type": "blocked", "reason": BLOCKED})),
        ("bounced", json!({"event": "bounce", "type": "bounce", "reason": GONE})),
        ("complained", json!({"event": "spamreport"})),
    ];
    assert_states(&app, "sendgrid", event, cases, json!({"event": "open"})).await;
}

#[tokio::test]
async fn sendgrids_batch_may_hold_late_bounces_and_other_peoples_mail() {
    let app = sending_through("sendgrid").await;
    let (ann, bob) = (app.sent("ann").await, app.sent("bob").await);
    let late = |email: &Email, event| json!({"event": event, "email": email.recipients[0], "smtp-id": email.header("message-id")});
    let others = (0..2000).map(|number| {
        json!({"event": "bounce", "email": "a@b.test", "sg_message_id": format!("x{number}.recvd-1")})
    });
    let ours = [late(&ann, "delivered"), late(&bob, "delivered"), late(&ann, "bounce")];
    let batch: Value = others.chain(ours.clone()).chain(ours).collect();
    assert_eq!(app.report("/v1/feedback/sendgrid", batch).await, (3, 2003));
    assert_eq!([app.state(&ann).await, app.state(&bob).await], ["bounced", "delivered"]);
}

#[tokio::test]
async fn mailgun() {
    let app = sending_through("mailgun").await;
    let event = |email: &Email, fields| {
        assert_eq!(email.header("x-mailgun-track-clicks"), "no");
        let variables = json_header(email, "x-mailgun-variables");
        let event = json!({"user-variables": variables, "recipient": email.recipients[0]});
        json!({"signature": {}, "event-data": merged(event, fields)})
    };
    let failure = |severity, message| {
        let status = json!({"code": 550, "message": message});
        json!({"event": "failed", "severity": severity, "reason": "bounce", "delivery-status": status})
    };
    let cases = [
        ("delivered", json!({"event": "delivered"})),
        ("sent", failure("temporary", "")),
        ("failed", failure("permanent", BLOCKED)),
        ("bounced", failure("permanent", GONE)),
        ("complained", json!({"event": "complained"})),
    ];
    assert_states(&app, "mailgun", event, cases, json!({"event": "accepted"})).await;
}

#[tokio::test]
async fn resend() {
    let app = sending_through("resend").await;
    let event = |email: &Email, fields: Value| {
        assert_eq!(email.header("resend-idempotency-key"), email.receipt_id());
        let headers: Value = email
            .headers
            .iter()
            .map(|(name, value)| json!({"name": name, "value": value}))
            .collect();
        let data = json!({"to": email.recipients, "headers": headers, "bounce": fields["bounce"]});
        json!({"type": fields["type"], "data": data})
    };
    let bounce = |kind| json!({"type": "email.bounced", "bounce": {"type": kind, "message": GONE}});
    let cases = [
        ("delivered", json!({"type": "email.delivered"})),
        ("sent", json!({"type": "email.delivery_delayed"})),
        ("failed", bounce("Transient")),
        ("bounced", bounce("Permanent")),
        ("complained", json!({"type": "email.complained"})),
    ];
    assert_states(&app, "resend", event, cases, json!({"type": "email.opened"})).await;
}

#[tokio::test]
async fn a_late_sendgrid_bounce_without_any_id_finds_the_last_email_before_it() {
    let app = sending_through("sendgrid").await;
    let (ann, bob) = (app.sent("ann").await, app.sent("bob").await);
    let now = jiff::Timestamp::now().as_second();
    let late = |email: &str, timestamp| json!({"event": "bounce", "email": email, "timestamp": timestamp, "reason": GONE});
    let batch = json!([
        late("ANN@acme.test", now),
        late("bob@acme.test", now - 600),
        late("a@b.test", now)
    ]);
    assert_eq!(app.report("/v1/feedback/sendgrid", batch).await, (1, 2));
    assert_eq!([app.state(&ann).await, app.state(&bob).await], ["bounced", "sent"]);
}
