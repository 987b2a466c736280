//! Addresses that must not be mailed again.

use crate::harness::*;

const UNDELIVERABLE: &str = "suppressed_undeliverable";

#[tokio::test]
async fn an_unknown_recipient_is_suppressed_until_support_lifts_it() {
    let app = App::start().await;
    let receipt_id = app.bounce("ann").await;
    assert_eq!(
        column(&app.receipt(&receipt_id).await["delivery"]["tries"], "outcome"),
        ["refused"]
    );
    assert_eq!(app.count_events("delivery_bounced").await, 1);
    for flow in [VERIFICATION, RESET, MAGIC] {
        assert_eq!(app.decision(flow, "ann", PLAIN).await, UNDELIVERABLE);
    }
    let listed = app.suppressions().await;
    assert_eq!(column(&listed, "receipt_id"), [json!(receipt_id)]);
    assert_eq!(listed[0]["reason"], "bounce");

    let path = format!("/v1/suppressions/{}", text(&listed[0]["id"]));
    app.request(reqwest::Method::DELETE, &path).bearer(SUPPORT_KEY).await.is(204);
    app.delete(&path).await.problem(404, "not_found");
    // Within the cooldown: an email that bounced cannot be used, so it holds none.
    app.send(VERIFICATION, "ann", PLAIN).await;
}

#[tokio::test]
async fn a_bounce_lasts_30_days() {
    let app = App::start().await;
    app.bounce("ann").await;
    app.db().pass("29 days").await;
    assert_eq!(app.decision(VERIFICATION, "ann", PLAIN).await, UNDELIVERABLE);
    app.db().pass("2 days").await;
    app.send(VERIFICATION, "ann", PLAIN).await;
}

#[tokio::test]
async fn a_complaint_stops_the_mail_that_others_can_cause_in_its_own_brand() {
    let app = Stage::with_templates(&[("counterfoil.toml", "[brands.globex]")]).await;
    let app = app.start(&[]).await;
    let invite = |brand| app.invite("ann@acme.test", json!({"brand": brand, "scope": unique()}));
    let email = app.mailed(invite("globex")).await;
    app.delivery(email.receipt_id(), "sent").await;
    let complaint = json!({"receipt_id": email.receipt_id(), "type": "complained"});
    app.post("/v1/feedback", complaint).await.is(200);
    assert_eq!(app.suppressions().await[0]["brands"], json!(["globex"]));
    assert_eq!(invite("globex").decision().await, UNDELIVERABLE);
    assert_eq!(invite("default").decision().await, "queued");

    let in_globex = || json!({"brand": "globex"});
    app.create("ann", PLAIN).await;
    assert_eq!(app.decision(MAGIC, "ann", in_globex()).await, UNDELIVERABLE);
    app.update("ann", json!({"verified": true})).await;
    app.send(MAGIC, "ann", in_globex()).await;

    // As an entry from before complaints had brands.
    app.db().change("UPDATE suppressions SET brands = NULL").await;
    assert_eq!(invite("default").decision().await, UNDELIVERABLE);
}

#[tokio::test]
async fn a_refusal_that_is_not_about_the_recipient_suppresses_nobody() {
    let app = App::start().await;
    for (user_id, behaviour) in [
        ("ann", Behaviour::RefuseRecipient("550 5.7.1 Relaying denied")),
        ("bob", Behaviour::RefuseSender("550 5.1.0 Sender unknown")),
        ("cat", Behaviour::RefuseRecipient("552 5.2.2 Mailbox full")),
        ("dan", Behaviour::RefuseSender("530 5.7.0 Authentication required")),
    ] {
        app.smtp().always(behaviour);
        let receipt_id = app.queue(user_id).await;
        let delivery =
            app.delivery_when(&receipt_id, |it| it["tries"][0]["outcome"] == "refused").await;
        assert_ne!(delivery["state"], "bounced", "{behaviour:?}");
    }
    assert_eq!(app.suppressions().await, json!([]));
}

#[tokio::test]
async fn the_list_comes_in_pages() {
    let app = App::start().await;
    for user_id in ["ann", "bob", "cat"] {
        app.bounce(user_id).await;
    }
    let first = app.get("/v1/suppressions?limit=2").await.json(200);
    let last = app
        .get(&format!("/v1/suppressions?limit=1&after={}", text(&first["next_cursor"])))
        .await
        .json(200);
    assert!(last["next_cursor"].is_null());
    let paged =
        [column(&first["suppressions"], "id"), column(&last["suppressions"], "id")].concat();
    assert_eq!(paged.len(), 3);
    assert_eq!(paged, column(&app.suppressions().await, "id"));
}

const LIST: &str = "/v1/suppressions";
const LOOKUP: &str = "/v1/suppressions/lookup";

async fn look_up(app: &App, email: &str) -> Value {
    let call = app.request(reqwest::Method::POST, LOOKUP).bearer(SUPPORT_KEY);
    call.json(&json!({"email": email})).await.json(200)["suppressions"].take()
}

fn path_of(entry: &Value) -> String {
    format!("{LIST}/{}", text(&entry["id"]))
}

#[tokio::test]
async fn an_entry_made_by_hand_stops_all_mail_until_it_is_lifted() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let entry = app.post(LIST, json!({"email": "Ann@ACME.test"})).await.json(201);
    assert_eq!([&entry["reason"], &entry["email"]], ["manual", "Ann@ACME.test"]);
    assert!(entry["receipt_id"].is_null() && entry["expires_at"].is_null());
    let again = app.post(LIST, json!({"email": "ann@acme.test"})).await.json(201);
    assert_eq!((&again["id"], &again["created_at"]), (&entry["id"], &entry["created_at"]));
    assert_eq!(column(&app.suppressions().await, "id"), [entry["id"].clone()]);

    app.db().pass("1 year").await;
    for flow in [RESET, MAGIC] {
        assert_eq!(app.decision(flow, "ann", PLAIN).await, UNDELIVERABLE);
    }
    app.delete(&path_of(&entry)).await.is(204);
    app.send(RESET, "ann", PLAIN).await;
}

#[tokio::test]
async fn adding_an_entry_takes_an_api_key_and_an_address() {
    let app = App::start().await;
    let call = app.request(reqwest::Method::POST, LIST).bearer(SUPPORT_KEY);
    call.json(&json!({"email": "ann@acme.test"})).await.problem(403, "forbidden");
    for path in [LIST, LOOKUP] {
        app.post(path, json!({"email": "ann"})).await.problem(400, "invalid_email");
        app.post(path, json!({})).await.problem(400, "invalid_request");
    }
    assert_eq!(app.suppressions().await, json!([]));
}

#[tokio::test]
async fn a_look_up_finds_the_entries_in_force_even_after_erasure() {
    let app = App::start().await;
    app.bounce("ann").await;
    app.bounce("bob").await;
    app.post(LIST, json!({"email": "ann@acme.test"})).await.is(201);
    app.delete("/v1/users/ann").await.is(204);
    let found = look_up(&app, " ANN@acme.test").await;
    assert_eq!(column(&found, "reason"), ["manual", "bounce"]);
    assert_eq!(column(&found, "email"), ["ANN@acme.test"; 2]);
    assert_eq!(look_up(&app, "cat@acme.test").await, json!([]));
    app.db().pass("31 days").await;
    assert_eq!(column(&look_up(&app, "ann@acme.test").await, "reason"), ["manual"]);
}

#[tokio::test]
async fn lifting_a_stale_entry_does_not_claim_that_the_address_is_free() {
    let app = App::start().await;
    app.bounce("ann").await;
    let stale = path_of(&app.suppressions().await[0]);
    app.delete(&stale).await.is(204);
    app.bounce("ann").await;

    let answer = app.delete(&stale).await;
    answer.problem(404, "not_found");
    assert!(answer.body.contains("Nothing was lifted"), "{}", answer.body);
    app.delete(&path_of(&look_up(&app, "ann@acme.test").await[0])).await.is(204);
    assert_eq!(look_up(&app, "ann@acme.test").await, json!([]));
}
