//! What the server said, the preview, resending, and the look-up by domain.

use crate::harness::database::dump_holds;
use crate::harness::*;
use crate::retention::unzip_all;

#[tokio::test]
async fn the_servers_words_go_with_the_receipt_and_nowhere_else() {
    let mut app = App::start().await;
    let reply = b"550-5.1.1 <ann@acme.test>: Quaint refusal of ann,\r\n550 5.1.1 see https://help.test/?id=7\r\n";
    app.smtp().once(Behaviour::AnswerRecipient(reply));
    let id = app.queue("ann").await;
    let delivery = app.delivery_when(&id, |it| it["tries"][0]["outcome"] == "refused").await;
    let said = "550 5.1.1 <[address]>: Quaint refusal of [hidden], 5.1.1 see [link]";
    assert_eq!([&delivery["diagnostic"], &delivery["tries"][0]["diagnostic"]], [said, said]);
    assert!(prose(&app.receipts("ann").await[0]["story"]).contains(said));
    assert!(
        !app.log().contains("Quaint")
            && !json!(app.events("").await).to_string().contains("Quaint")
    );

    app.revoke("ann", json!({})).await.is(200);
    let dir = app.stage.launcher.dir.path().join("archive");
    app.restart(&[("RETENTION", "1ms"), ("ARCHIVE_URL", &format!("file://{}", dir.display()))])
        .await;
    until("the sweep", async || app.receipts("ann").await.is_empty()).await;
    let archive = unzip_all(&dir);
    assert!(archive.contains("smtp_550") && !archive.contains("Quaint"));
    assert!(!dump_holds(&app.db().dump().await, "Quaint"));
}

#[tokio::test]
async fn the_weightiest_report_has_the_word() {
    let app = App::start().await;
    let id = app.queue("ann").await;
    app.delivery(&id, "sent").await;
    app.report(&id, "failed", "554 Not for ann@acme.test").await;
    app.report(&id, "delayed", "451 Later").await;
    assert_eq!(app.receipt(&id).await["delivery"]["diagnostic"], "554 Not for [address]");
}

#[tokio::test]
async fn a_preview_is_the_email_but_for_its_link_and_code() {
    let app = App::start().await;
    let fields = json!({"method": "both", "locale": "de", "ttl_seconds": 600, "variables": {"inviter": "<b>Bo"}});
    let email = app.mailed(app.invite("ann@acme.test", fields)).await;
    let preview = async |id: &str| {
        app.with_key(SUPPORT_KEY, &format!("GET /v1/receipts/{id}/preview"), PLAIN).await
    };
    let shown = preview(email.receipt_id()).await.json(200);
    let dummied = |it: &str| {
        it.replace(email.link(), "https://example.invalid/the-link")
            .replace(email.code(), "000000")
            .replace("\r\n", "\n")
    };
    assert_eq!(text(&shown["text"]).trim(), dummied(&email.text).trim());
    assert_eq!(text(&shown["html"]).trim(), dummied(&email.html).trim());
    assert_eq!(shown["subject"], email.subject());

    let finished = json!({"email": "ann@acme.test", "content": {"subject": "Hi", "text": "Hi"}});
    preview(app.mailed(app.post(AUTH_EMAILS, finished)).await.receipt_id()).await.is(404);
}

#[tokio::test]
async fn a_resend_has_the_same_fields_and_meets_the_same_rules() {
    let app = App::start().await;
    let fields = json!({"scope": "team:7", "data": {"seat": 3}, "variables": {"inviter": "Bo"}});
    let first = app.mailed(app.invite("ann@acme.test", fields)).await;
    assert_eq!(app.resend_receipt(first.receipt_id()).decision().await, "suppressed_cooldown");

    app.db().pass("8 days").await;
    let second = app.mailed(app.resend_receipt(first.receipt_id()).idempotent("once")).await;
    let again = app.resend_receipt(first.receipt_id()).idempotent("once").await.json(201);
    assert_eq!(
        [&again["receipt_id"], &again["asked_by"]],
        [second.receipt_id(), "SUPPORT_KEYS[1]"]
    );
    assert_eq!(second.subject(), first.subject());
    assert_eq!(app.redeem(INVITATION, &second.token()).await.json(200)["data"], json!({"seat": 3}));
    assert_eq!(app.audit("action=resend").await.as_array().unwrap().len(), 2);
    // It has only expired, but the invitation that took its place has been used.
    assert!(app.resend_receipt(first.receipt_id()).await.is(400).body.contains("replaced"));
}

#[tokio::test]
async fn what_cannot_work_or_is_unsafe_is_not_resent() {
    let mut app = App::with(NO_COOLDOWN).await;
    let send = async |user_id: &str, flow: &str, fields: Value| {
        app.send(flow, user_id, merged(json!({"email": address_of(user_id)}), fields)).await
    };
    let ended = [
        ("was used", send("used", RESET, PLAIN).await),
        ("was revoked", send("revoked", RESET, PLAIN).await),
        ("replaced", send("replaced", RESET, PLAIN).await),
        ("has left", send("moved", RESET, PLAIN).await),
        (
            "was revoked",
            send("robbed", CHANGE, json!({"new_email": "thief@acme.test", "ttl_seconds": 60}))
                .await,
        ),
        ("bound", send("bound", MAGIC, json!({"binding": BINDING})).await),
        ("step-up", send("stepping", STEP_UP, json!({"scope": "pay"})).await),
        (
            "finished",
            send("own", "password_changed", json!({"content": {"subject": "Hi", "text": "Hi"}}))
                .await,
        ),
        (
            "external",
            app.mailed(app.ask_address(RESET, "x@acme.test", json!({"external_code": "1234"})))
                .await,
        ),
    ];
    let astray = send("astray", RESET, PLAIN).await;
    app.redeem(RESET, &ended[0].1.token()).await.is(200);
    send("replaced", RESET, PLAIN).await;
    app.update("moved", json!({"email": "elsewhere@acme.test"})).await;
    app.db().pass("2 minutes").await;
    for user_id in ["revoked", "robbed"] {
        app.revoke(user_id, json!({})).await.is(200);
    }
    for (cause, email) in ended {
        let refusal = app.resend_receipt(email.receipt_id()).await.problem(400, "invalid_request");
        assert!(text(&refusal["detail"]).contains(cause), "{cause}: {refusal}");
    }
    app.restart(&[("ALLOWED_REDIRECTS", "")]).await;
    assert!(
        app.resend_receipt(astray.receipt_id()).await.is(400).body.contains("no longer allowed")
    );
}

#[tokio::test]
async fn a_domain_lists_its_newest_emails_in_trouble() {
    let app = App::start().await;
    let mut ids = vec![app.bounce("gone").await];
    for (user_id, report) in [("fine", "delivered"), ("late", "bounced"), ("slow", "delayed")] {
        let id = app.queue(user_id).await;
        app.delivery(&id, "sent").await;
        app.report(&id, report, "").await;
        ids.extend((report != "delivered").then_some(id));
    }
    app.smtp().always(Behaviour::RefuseRecipient("450 4.2.0 Greylisted"));
    ids.push(app.queue("grey").await);
    app.ask(VERIFICATION, "other", json!({"email": "other@other.test"})).await.is(201);
    ids.reverse();
    for domain in ["acme.test", " Someone@ACME.test "] {
        until("all four", async || {
            let found = app.post("/v1/domains/lookup", json!({"domain": domain})).await.json(200);
            column(&found["receipts"], "receipt_id") == ids
        })
        .await;
    }
    app.post("/v1/domains/lookup", json!({"domain": "acme"})).await.blames("domain");
}
