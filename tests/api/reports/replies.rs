//! SMTP replies that look like a missing mailbox, or like the end of an email, and are neither.

use super::*;

#[tokio::test]
async fn an_email_outlasts_a_throttle_or_a_fault_of_ours() {
    let app = App::start().await;
    for (number, reply) in [
        "550-mailbox unavailable\r\n550 Try again later",
        "550 5.2.1 This user is receiving mail too quickly",
        "550 5.7.1 Unable to relay",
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
