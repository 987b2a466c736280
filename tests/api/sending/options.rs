//! `TRANSPORTS`, the options of an SMTP URL, and `RETURN_PATH`.

use super::*;

#[tokio::test]
async fn by_default_it_greets_with_the_public_host_and_is_named_after_the_server() {
    let app = App::start().await;
    let email = app.sign_up("ann").await;
    let (traffic, public_url) = (app.smtp().traffic(), url::Url::parse(PUBLIC_URL).unwrap());
    assert_eq!(traffic.greetings, [public_url.host_str().unwrap()]);
    assert_eq!(traffic.senders, ["hello@sender.test"]);
    assert_eq!(route(&app.delivery(email.receipt_id(), "sent").await), ["127.0.0.1 accepted"]);
}

#[tokio::test]
async fn the_options_and_the_return_path_reach_the_server() {
    let stage = Stage::new().await;
    let options = "helo=out.acme.test&provider=postmark&header=X-PM-Message-Stream:auth&header=X-Tag:a+b%2C%20c";
    let url = format!("{}?{options}", stage.smtp.url());
    let app = stage.start(&[("SMTP_URL", &url), ("RETURN_PATH", "bounces@sender.test")]).await;
    let email = app.sign_up("ann").await;
    let traffic = app.smtp().traffic();
    assert_eq!(traffic.greetings, ["out.acme.test"]);
    assert_eq!(traffic.senders, ["bounces@sender.test"]);
    assert!(email.header("from").contains("hello@sender.test"));
    assert_eq!((email.header("x-pm-message-stream"), email.header("x-tag")), ("auth", "a+b, c"));
    assert_eq!(email.header("x-pm-metadata-receipt_id"), email.receipt_id());
}

#[tokio::test]
async fn a_bad_entry_stops_the_start_without_showing_its_password() {
    let stage = Stage::new().await;
    let good = "smtp://user:hunter2@127.0.0.1:1";
    for (smtp_url, transports, complaint) in [
        ("", format!("ses,{good}?tsl=off"), "TRANSPORTS entry 2"),
        ("", "smtp://user:hunter2,hunter2@127.0.0.1".into(), "TRANSPORTS entry 1"),
        ("", format!("{good},{good}"), "same name"),
        (good, "ses".into(), "SMTP_URL"),
    ] {
        let settings = [("SMTP_URL", smtp_url), ("TRANSPORTS", &transports)];
        let said = stage.launcher.run(&["serve"], &settings).await.failed();
        assert!(said.contains(complaint) && !said.contains("hunter2"), "{said}");
    }
}

#[tokio::test]
async fn a_login_crosses_a_network_in_the_clear_only_on_request_and_with_a_warning() {
    // The resolver reads this spelling as 127.0.0.1, but the product takes it for a host's name.
    let stage = Stage::new().await;
    let url = stage.smtp.url().replace("127.0.0.1", "user:hunter2@127.1");
    let mut app = stage.start(&[("SMTP_URL", &url)]).await;
    let receipt_id = app.queue("ann").await;
    app.delivery_when(&receipt_id, |it| it["tries"][0]["reason"] == "tls_failed").await;

    app.restart(&[("SMTP_URL", &format!("{url}?tls=off"))]).await;
    until("the warning", async || app.log().contains("unencrypted")).await;
    assert_eq!(check_named(&app, "mail_login").await["status"], "warning");
    assert!(!app.log().contains("hunter2"));
}
