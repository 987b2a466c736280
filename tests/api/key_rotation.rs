//! Adding, promoting and removing `TOKEN_KEYS`.

use crate::harness::*;

const NEW_KEY: &str = "the-next-token-key-0123456789abcdefghij";

#[tokio::test]
async fn rotation_breaks_nothing_and_removal_breaks_no_link() {
    let mut app = App::start().await;
    let both = |user_id| json!({"email": address_of(user_id), "method": "both"});
    let ask = async |app: &App| app.ask(VERIFICATION, "ann", both("ann")).idempotent("key").await;
    ask(&app).await.is(201);
    let old = app.newest_email(VERIFICATION, "ann").await;
    let old_too = app.send(VERIFICATION, "bob", both("bob")).await;

    let added_last =
        app.stage.serve("api", &[("TOKEN_KEYS", &format!("{TOKEN_KEY},{NEW_KEY}"))]).await;
    app.restart(&[("TOKEN_KEYS", &format!("{NEW_KEY},{TOKEN_KEY}"))]).await;
    assert!(ask(&app).await.is(201).replayed());
    app.consume_code("bob@acme.test", old_too.code()).await.is(200);
    let new = app.send(VERIFICATION, "cat", both("cat")).await;
    added_last.consume_code("cat@acme.test", new.code()).await.is(200);

    app.restart(&[("TOKEN_KEYS", NEW_KEY)]).await;
    assert!(!ask(&app).await.is(201).replayed());
    app.consume_code("cat@acme.test", new.code()).await.is(200);
    app.consume_code("ann@acme.test", old.code()).await.is(400);
    app.consume(&old.token()).await.is(200);
}

#[tokio::test]
async fn unsent_mail_waits_for_its_key_and_holds_up_no_other() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    let receipt_id = app.queue("ann").await;
    app.restart(&[("TOKEN_KEYS", NEW_KEY)]).await;
    let waiting = app.delivery_when(&receipt_id, |it| it["reason"] == "key_missing").await;
    assert_eq!(waiting["state"], "pending");
    app.sign_up("bob").await;
    assert_eq!(app.smtp().received().len(), 1);

    app.restart(&[("TOKEN_KEYS", &format!("{NEW_KEY},{TOKEN_KEY}"))]).await;
    app.db().pass("3 minutes").await;
    app.consume(&app.email(&receipt_id).await.token()).await.is(200);
}
