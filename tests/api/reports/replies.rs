//! SMTP replies that are easy to misjudge, or hard to read.

use super::*;

#[tokio::test]
async fn an_email_outlasts_a_throttle_or_a_fault_of_ours() {
    let app = App::start().await;
    for (number, reply) in [
        "550-mailbox unavailable\r\n550 Try again later",
        "550 5.2.1 This user is receiving mail too quickly",
        "550 5.7.1 Unable to relay",
        "550 Too many requests",
        "504 5.5.2 Give a fully qualified name",
    ]
    .into_iter()
    .enumerate()
    {
        app.smtp().once(Behaviour::RefuseRecipient(reply));
        let delivery = app.delivery(&app.queue(&format!("user{number}")).await, "sent").await;
        assert_eq!(column(&delivery["tries"], "outcome"), ["refused", "accepted"], "{reply}");
    }
    assert_eq!(app.suppressions().await, json!([]));
}

#[tokio::test]
async fn the_code_decides_when_the_text_is_missing_or_not_utf8() {
    let app = App::start().await;
    for (user_id, behaviour, state, tries) in [
        ("ann", Behaviour::AcceptWith(b"250\r\n"), "sent", 1),
        ("bob", Behaviour::AcceptWith(b"250 \xb3\xc9\xb9\xa6\r\n"), "sent", 1),
        ("cat", Behaviour::AnswerRecipient(b"250\r\n"), "sent", 1),
        ("dan", Behaviour::AnswerRecipient(b"451\r\n"), "sent", 2),
        ("eve", Behaviour::AnswerRecipient(b"550 5.1.1 \xce\xde\xb4\xcb\r\n"), "bounced", 1),
    ] {
        app.smtp().once(behaviour);
        let delivery = app.delivery(&app.queue(user_id).await, state).await;
        assert_eq!(column(&delivery["tries"], "outcome").len(), tries, "{behaviour:?}");
    }
    assert_eq!(app.smtp().received().len(), 4);
}

#[tokio::test]
async fn a_reply_that_never_ends_costs_one_try() {
    let app = App::start().await;
    for (user_id, text) in [("ann", "x"), ("bob", "x\r\n250-")] {
        app.smtp().once(Behaviour::Babble(text));
        let delivery = app.delivery(&app.queue(user_id).await, "sent").await;
        assert_eq!(delivery["tries"][0]["reason"], "smtp_reply_unreadable");
    }
}
