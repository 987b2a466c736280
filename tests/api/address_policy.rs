//! Allowed, blocked and disposable domains, and the limit per mailbox.

use crate::harness::*;

const REFUSED: &str = "suppressed_address_policy";

async fn decision_for(app: &App, email: &str) -> String {
    app.decision(VERIFICATION, &email.replace('@', "-at-"), json!({"email": email})).await
}

#[tokio::test]
async fn each_setting_refuses_its_domains() {
    let allowed = ("ALLOWED_DOMAINS", "acme.test,mailinator.com");
    let app =
        App::with(&[allowed, ("BLOCKED_DOMAINS", "spam.acme.test"), ("BLOCK_DISPOSABLE", "true")])
            .await;
    for email in ["a@other.test", "a@spam.acme.test", "a@mailinator.com"] {
        assert_eq!(decision_for(&app, email).await, REFUSED, "{email}");
    }
    assert_eq!(decision_for(&app, "a@acme.test").await, "queued");
}

#[tokio::test]
async fn tags_and_gmail_dots_share_one_mailbox_limit() {
    let app = App::with(&[("EMAIL_VERIFICATION_LIMIT", "2/1h")]).await;
    for (email, decision) in [
        ("ann.lee@gmail.com", "queued"),
        ("annlee+1@gmail.com", "queued"),
        ("a.n.n.lee+2@gmail.com", "suppressed_rate_limit"),
        ("ann.lee@acme.test", "queued"),
        ("ann.lee+1@acme.test", "queued"),
        ("ann.lee+2@acme.test", "suppressed_rate_limit"),
        ("annlee@acme.test", "queued"),
    ] {
        assert_eq!(decision_for(&app, email).await, decision, "{email}");
    }
}

#[tokio::test]
async fn the_mailbox_limit_holds_when_32_accounts_race() {
    let app = App::start().await;
    let answers = race(32, |n| {
        app.ask(
            VERIFICATION,
            &format!("user-{n}"),
            json!({"email": format!("victim+{n}@acme.test")}),
        )
    })
    .await;
    assert_eq!(answers.iter().filter(|it| it.json(201)["decision"] == "queued").count(), 5);
}
