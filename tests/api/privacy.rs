//! The export, and erasure of what was sent to an address.

use crate::harness::database::dump_holds;
use crate::harness::*;

const GUEST: &str = "Private.Guest@acme.test";

async fn invite(app: &App, email: &str, secret: &str) -> Email {
    let fields = json!({"scope": "team", "data": {"note": secret}, "method": "both"});
    let email = app.mailed(app.invite(email, fields).idempotent(secret)).await;
    app.delivery(email.receipt_id(), "sent").await;
    email
}

#[tokio::test]
async fn erasing_an_address_leaves_neither_it_nor_its_data() {
    let app = App::start().await;
    let (erased, kept) =
        (invite(&app, GUEST, "salary-1").await, invite(&app, "bob@acme.test", "other").await);
    let wrong =
        json!({"flow": INVITATION, "email": GUEST, "scope": "team", "code": erased.wrong_code(0)});
    assert_eq!(app.post(REDEEM, wrong).await.reason(), "wrong_code");
    let found = app.post("/v1/search", json!({"query": GUEST})).await.json(200);
    assert_eq!(found["addresses"], json!([GUEST.to_lowercase()]));
    let holds = async || {
        let dump = app.db().dump().await;
        ["private.guest", "salary-1"].map(|value| dump_holds(&dump, value))
    };
    assert_eq!(holds().await, [true; 2]);

    let body = json!({"email": GUEST.to_uppercase()});
    app.public("/v1/addresses/erase", body.clone()).bearer(SUPPORT_KEY).await.is(403);
    for _ in 0..2 {
        app.post("/v1/addresses/erase", body.clone()).await.is(204);
    }
    assert_eq!(holds().await, [false; 2]);
    assert_eq!(app.redeem(INVITATION, &erased.token()).await.reason(), "unknown");
    app.redeem(INVITATION, &kept.token()).await.is(200);
    assert!(!app.log().contains("salary-1"));
}

#[tokio::test]
async fn erasing_a_user_takes_what_went_to_the_addresses_while_they_were_theirs() {
    let app = App::start().await;
    invite(&app, GUEST, "salary-1").await;
    app.create("ann", json!({"email": GUEST, "verified": true})).await;
    app.update("ann", json!({"email": "second@acme.test", "verified": true})).await;
    invite(&app, "second@acme.test", "salary-2").await;
    let later = app.mailed(app.invite(GUEST, json!({"scope": "for the next owner"}))).await;
    assert_eq!(app.receipts("ann").await.len(), 2);

    app.delete("/v1/users/ann").await.is(204);
    let dump = app.db().dump().await;
    assert_eq!(["salary-1", "salary-2", "second@"].map(|it| dump_holds(&dump, it)), [false; 3]);
    app.redeem(INVITATION, &later.token()).await.is(200);
}

#[tokio::test]
async fn erasing_a_user_takes_the_record_of_a_revocation_that_came_after_they_moved() {
    let app = App::start().await;
    app.create("ann", json!({"email": GUEST, "verified": true})).await;
    let invitation = invite(&app, GUEST, "salary-1").await;
    app.update("ann", json!({"email": "second@acme.test"})).await;
    let path = format!("/v1/receipts/{}/revoke", invitation.receipt_id());
    assert_eq!(app.post(&path, json!({})).await.json(200)["revoked"], 1);

    app.delete("/v1/users/ann").await.is(204);
    assert!(!dump_holds(&app.db().dump().await, "private.guest"));
}

#[tokio::test]
async fn each_owner_of_an_address_has_only_the_receipts_of_their_own_time() {
    let app = App::start().await;
    let move_to = async |user_id, email| {
        app.put(&format!("/v1/users/{user_id}"), json!({"email": email, "verified": true})).await;
    };
    for (user_id, secret) in [("ann", "salary-1"), ("bob", "salary-2"), ("ann", "salary-3")] {
        invite(&app, GUEST, secret).await;
        move_to(user_id, GUEST.to_owned()).await;
        if secret != "salary-3" {
            move_to(user_id, address_of(user_id)).await;
        }
    }
    for (user_id, notes) in [("ann", vec!["salary-3", "salary-1"]), ("bob", vec!["salary-2"])] {
        let export = app.get(&format!("/v1/users/{user_id}/export")).await.json(200);
        let data = Value::from(column(&export["receipts"], "data"));
        assert_eq!(column(&data, "note"), notes);
    }

    app.delete("/v1/users/bob").await.is(204);
    let dump = app.db().dump().await;
    let held = ["salary-1", "salary-2", "salary-3"].map(|it| dump_holds(&dump, it));
    assert_eq!(held, [true, false, true]);
}

#[tokio::test]
async fn an_export_has_everything_page_by_page_and_no_credential() {
    let app = App::start().await;
    let fields = json!({"email": GUEST, "method": "both", "variables": {"name": "Ann"}, "redirect_url": LANDING});
    let verification = app.send(VERIFICATION, "ann", fields).await;
    app.consume(&verification.token()).await.is(200);
    let invitation = invite(&app, GUEST, "salary-1").await;
    app.update("ann", json!({"email": "ann@acme.test"})).await;
    app.post("/v1/suppressions", json!({"email": "ann@acme.test"})).await.is(201);

    app.open("/v1/users/ann/export").bearer(SUPPORT_KEY).await.is(403);
    app.get("/v1/users/nobody/export").await.is(404);
    let first = app.get("/v1/users/ann/export?limit=1").await.json(200);
    let after = text(&first["next_cursor"]);
    let second = app.get(&format!("/v1/users/ann/export?limit=1&after={after}")).await.json(200);
    assert!(second["next_cursor"].is_null());
    assert_eq!(column(&first["former_addresses"], "email"), ["private.guest@acme.test"]);
    assert_eq!(column(&first["suppressions"], "reason"), ["manual"]);
    assert_eq!(column(&first["events"], "type"), ["email_changed"]);
    assert_eq!(first["receipts"][0]["data"], json!({"note": "salary-1"}));
    let oldest = &second["receipts"][0];
    assert_eq!(
        (&oldest["variables"]["name"], &oldest["redirect_url"]),
        (&json!("Ann"), &json!(LANDING))
    );
    assert_eq!(column(&oldest["delivery"]["tries"], "outcome"), ["accepted"]);
    assert!(column(&oldest["events"], "type").contains(&json!("verification_consumed")));

    let of_address = app.post("/v1/addresses/export", json!({"email": GUEST})).await.json(200);
    assert_eq!(of_address["receipts"], first["receipts"]);
    let everything = json!([first, second]).to_string();
    for secret in [&verification.token(), &invitation.token(), "hash", "nonce", "\\x"] {
        assert!(!everything.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn retention_forgets_an_address_with_its_last_receipt() {
    let mut app = App::start().await;
    let email = invite(&app, GUEST, "salary-1").await;
    app.redeem(INVITATION, &email.token()).await.is(200);
    let archive = app.stage.launcher.dir.path().join("archive");
    let url = format!("file://{}", archive.display());
    app.restart(&[("RETENTION", "1ms"), ("ARCHIVE_URL", &url)]).await;
    until("the sweep", async || app.db().count("auth_email_attempts").await == 0).await;
    assert!(!dump_holds(&app.db().dump().await, "private.guest"));
    let archived = crate::retention::unzip_all(&archive.join("receipts"));
    assert!(archived.contains("\"scope\":\"team\""), "{archived}");
    assert!(!dump_holds(&archived, "salary-1") && !dump_holds(&archived, "private.guest"));
}
