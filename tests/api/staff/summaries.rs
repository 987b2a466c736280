//! What support is told when something has gone wrong, which must be true.

use crate::harness::*;

async fn summary(app: &App) -> String {
    prose(&app.timeline("ann").await["summary"])
}

#[tokio::test]
async fn the_address_or_id_is_found_in_whatever_was_pasted() {
    let app = App::start().await;
    let email = app.send(VERIFICATION, "ann", json!({"email": "o'ann@acme.test"})).await;
    for query in [
        "Ann O <o'ann@acme.test>",
        "mailto:o'ann@acme.test?subject=Help",
        "It is o'ann@acme.test.",
        "\"o'ann@acme.test\"",
        "“o’ann@acme.test”",
        &format!("reference: {}.", email.receipt_id()),
    ] {
        assert_eq!(app.search(query).await, json!(["ann"]), "{query}");
    }
}

#[tokio::test]
async fn an_email_that_did_not_arrive_is_never_the_one_to_use() {
    for (behaviour, reason, advice) in [
        (Behaviour::RefuseRecipient("550 5.1.1 No such user"), "no such mailbox", "lift the block"),
        (
            Behaviour::RefuseRecipient("552 5.2.2 Mailbox full"),
            "mailbox is full",
            "ask for a new email",
        ),
        (Behaviour::RefuseRecipient("451 4.7.1 Try again later"), "451", "wait for the newest"),
    ] {
        let app = App::with(NO_COOLDOWN).await;
        for _ in 0..2 {
            app.delivery(&app.queue("ann").await, "sent").await;
        }
        app.smtp().always(behaviour);
        app.delivery_when(&app.queue("ann").await, |it| it["tries"][0]["outcome"] == "refused")
            .await;
        let told = summary(&app).await;
        assert!(told.contains("None of the links") && told.contains(advice), "{told}");
        assert!(!told.contains("The one to use"), "{told}");
        assert!(prose(&app.timeline("ann").await["receipts"][0]["story"]).contains(reason));
    }
}

#[tokio::test]
async fn a_new_address_that_bounced_is_shown_as_blocked_after_its_link_has_expired() {
    let app = App::start().await;
    app.create_verified("ann").await;
    app.smtp().always(Behaviour::RefuseRecipient("550 5.1.1 No such user"));
    let receipt = app.ask(CHANGE, "ann", json!({"new_email": "new@acme.test"})).await.json(201);
    app.delivery(text(&receipt["receipt_id"]), "bounced").await;
    app.db().pass("2 hours").await;

    let told = summary(&app).await;
    assert!(told.contains("new@acme.test is blocked now") && told.contains("lift"), "{told}");
    assert_eq!(column(&app.timeline("ann").await["suppressions"], "email"), ["new@acme.test"]);
}

#[tokio::test]
async fn the_summary_covers_the_whole_history_on_every_page() {
    let app = App::start().await;
    app.delivery(&app.queue("ann").await, "sent").await;
    race(20, |_| app.ask(VERIFICATION, "ann", PLAIN)).await;
    let page = app.get("/v1/users/ann/timeline?limit=5").await.json(200);
    let told = prose(&page["summary"]);
    assert!(
        told.contains("21 times, and sent for one") && told.contains("The one to use"),
        "{told}"
    );
}

#[tokio::test]
async fn a_code_has_its_own_state_beside_the_links() {
    let app = App::start().await;
    let both = |user_id| json!({"email": address_of(user_id), "method": "both"});
    let email = app.send(VERIFICATION, "ann", both("ann")).await;
    app.send(VERIFICATION, "bob", both("bob")).await;
    for n in 0..5 {
        app.consume_code("ann@acme.test", &email.wrong_code(n)).await.is(400);
    }
    app.db().pass("20 minutes").await;
    for (user_id, state) in [("ann", "locked"), ("bob", "expired")] {
        let entry = app.receipts(user_id).await.remove(0);
        assert_eq!(
            (&entry["link"]["state"], &entry["code"]["state"]),
            (&json!("live"), &json!(state))
        );
    }
}

#[tokio::test]
async fn the_reference_of_a_garbled_link_leads_to_its_log_line() {
    let app = App::start().await;
    let reference = app.press("cfev!").await.is(400).request_id().to_owned();
    let found = app.post("/v1/search", json!({"query": reference})).await.json(200);
    assert!(prose(&found["notes"]).contains("too garbled"), "{found}");
    let line = app.log_lines().into_iter().find(|line| line["request_id"] == reference.as_str());
    assert_eq!(line.unwrap()["outcome"], "malformed_token");
}
