//! Bounce and abuse messages, by the route and by `counterfoil feedback`.

use std::fs::File;

use super::*;
use crate::harness::command::{Launcher, Outcome};
use crate::harness::smtp::closed_port;

fn report_of(email: &Email, kind: &str, fields: &str) -> String {
    let returned: String =
        email.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    format!(
        "From: postmaster@acme.test\r\nContent-Type: multipart/report; boundary=b\r\n\r\n\
         --b\r\nContent-Type: text/plain\r\n\r\nWe are sorry.\r\n\
         --b\r\nContent-Type: message/{kind}\r\n\r\n{fields}\r\n\r\n\
         --b\r\nContent-Type: text/rfc822-headers\r\n\r\n{returned}\r\n--b--\r\n"
    )
}

fn bounce_of(email: &Email, original: &str, last: &str) -> String {
    let fields = format!(
        "Reporting-MTA: dns; mx.acme.test\r\n\r\nOriginal-Recipient: rfc822;{original}\r\n\
         Final-Recipient: rfc822; {last}\r\nAction: failed\r\nStatus: 5.1.1"
    );
    report_of(email, "delivery-status", &fields)
}

fn bounce(email: &Email) -> String {
    bounce_of(email, &email.recipients[0], &email.recipients[0])
}

impl App {
    async fn mail_in(&self, message: String) -> (u64, u64) {
        let call = self.request(Method::POST, BY_MAIL).bearer(FEEDBACK_KEY);
        counts(&call.body("application/octet-stream", message).await.json(200))
    }

    async fn pipe(&self, message: impl AsRef<[u8]>, settings: Settings<'_>) -> Outcome {
        let input = File::open(self.stage.launcher.write("message", message)).unwrap();
        let url = format!("http://{}", self.address);
        let settings = [&[("PUBLIC_URL", &*url), ("API_KEY", FEEDBACK_KEY)], settings].concat();
        Outcome::of(Launcher::bare().command(&["feedback"], &settings).stdin(input)).await
    }
}

#[tokio::test]
async fn a_bounce_and_an_abuse_report_suppress() {
    let app = App::with(HEARING).await;
    let (ann, bob) = (app.sent("ann").await, app.sent("bob").await);
    assert_eq!(app.mail_in(bounce(&ann)).await, (1, 0));
    assert_eq!(app.mail_in(bounce(&ann)).await, (0, 1));
    let abuse = report_of(&bob, "feedback-report", "Feedback-Type: abuse\r\nVersion: 1");
    assert_eq!(app.mail_in(abuse).await, (1, 0));
    assert_eq!([app.state(&ann).await, app.state(&bob).await], ["bounced", "complained"]);
    assert_eq!(app.suppressed().await, ["bob", "ann"]);
}

#[tokio::test]
async fn a_receipt_id_is_not_enough_and_no_route_gives_more() {
    let app = App::with(HEARING).await;
    let (ann, bob) = (app.sent("ann").await, app.sent("bob").await);
    let signature =
        |email: &Email| email.header("x-report-id").split_once('.').unwrap().1.to_owned();
    for message in [
        bounce(&ann).replace("x-report-id", "x-removed"),
        bounce(&ann).replace(&signature(&ann), &signature(&bob)),
        bounce_of(&bob, "ann@acme.test", "ann@acme.test"),
    ] {
        assert_eq!(app.mail_in(message).await, (0, 1));
    }
    assert_eq!(app.suppressions().await, json!([]));
    let shown = format!("{:?}{:?}{}", app.receipts("ann").await, app.events("").await, app.log());
    assert!(!shown.contains(&signature(&ann)));
}

#[tokio::test]
async fn an_address_that_forwards_to_a_missing_one_is_not_suppressed() {
    let app = App::with(HEARING).await;
    let email = app.sent("ann").await;
    assert_eq!(app.mail_in(bounce_of(&email, "ann@acme.test", "ann@old.test")).await, (1, 0));
    assert_eq!(
        app.delivery(email.receipt_id(), "failed").await["reason"],
        "reported_forward_failed"
    );
    assert_eq!(app.suppressions().await, json!([]));
}

#[tokio::test]
async fn a_bounce_is_believed_after_the_keys_are_rotated() {
    let mut app = App::with(HEARING).await;
    let email = app.sent("ann").await;
    app.restart(&[("TOKEN_KEYS", &format!("new-{TOKEN_KEY},{TOKEN_KEY}"))]).await;
    assert_eq!(app.mail_in(bounce(&email)).await, (1, 0));
}

#[tokio::test]
async fn the_command_exits_75_until_the_message_has_been_taken() {
    let app = App::with(HEARING).await;
    let email = app.sent("ann").await;
    // Bounces are in any encoding.
    let message = [b"Subject: Zur\xfcck\r\n", bounce(&email).as_bytes()].concat();
    let down = format!("http://{}", closed_port());
    for setting in [("PUBLIC_URL", &*down), ("API_KEY", SUPPORT_KEY), ("API_KEY", "")] {
        let outcome = app.pipe(&message, &[setting]).await;
        assert_eq!(outcome.code, Some(75), "{outcome:?}");
        assert!(outcome.stderr.contains(setting.0), "{outcome:?}");
    }
    assert_eq!(app.state(&email).await, "sent");
    app.pipe(&message, &[]).await.succeeded();
    assert_eq!(app.state(&email).await, "bounced");
    app.pipe("Subject: Away until Monday\n\nBack soon.", &[]).await.succeeded();
}

#[tokio::test]
async fn the_command_gives_up_on_what_will_never_be_taken() {
    let app = App::with(HEARING).await;
    for (message, cause) in [(String::new(), "headers"), ("A: b\n".repeat(300_000), "1 MiB")] {
        let outcome = app.pipe(message, &[]).await;
        assert_eq!(outcome.code, Some(65), "{outcome:?}");
        assert!(outcome.stderr.contains(cause), "{outcome:?}");
    }
}
