//! What a key with a brand can do within it. `access` has what it cannot do elsewhere.

use super::BRANDS;
use crate::harness::*;

const ASK: &str = "POST /v1/auth-emails";

fn invitation(fields: Value) -> Value {
    merged(json!({"flow": INVITATION, "email": "ann@acme.test", "redirect_url": LANDING}), fields)
}

#[tokio::test]
async fn it_sends_redeems_and_erases_in_its_brand_whatever_another_does() {
    let app = Stage::with_templates(BRANDS).await.start(&[]).await;
    app.create_verified("ann").await;
    let mut sent = Vec::new();
    for brand in ["globex", "initech"] {
        let key = app.make_key("application", Some(brand)).await;
        let ask =
            app.with_key(&key, ASK, invitation(json!({"method": "code"}))).idempotent("the-same");
        sent.push((app.mailed(ask).await, key));
    }
    let (email, key) = &sent[0];
    let code = json!({"flow": INVITATION, "code": email.code(), "email": "ann@acme.test"});
    let grant = app.with_key(key, "POST /v1/tokens/redeem", code).await.json(200);
    assert_eq!((&grant["brand"], &grant["user_id"]), (&json!("globex"), &Value::Null));

    let ann = json!({"email": "ann@acme.test"});
    for route in ["POST /v1/addresses/timeline", "POST /v1/addresses/export"] {
        let read = app.with_key(key, route, ann.clone()).await.json(200);
        assert_eq!(column(&read["receipts"], "attempt_number"), [0]);
        assert!(
            !read.to_string().contains("\"ann\"") && !read.to_string().contains("usable_emails"),
            "{read}"
        );
    }
    app.with_key(key, "POST /v1/addresses/erase", ann).await.is(204);
    assert_eq!(
        column(&app.address_timeline("ann@acme.test").await["receipts"], "brand"),
        ["initech"]
    );
}

#[tokio::test]
async fn it_reaches_no_account_and_the_refusal_is_traced() {
    let app = Stage::with_templates(BRANDS).await.start(&[]).await;
    let email = app.send(RESET, "ann", json!({"email": "ann@acme.test", "brand": "globex"})).await;
    let key = app.make_key("application", Some("globex")).await;
    for request in [
        json!({"flow": RESET, "user_id": "ann", "redirect_url": LANDING}),
        json!({"flow": MAGIC, "email": "ann@acme.test", "sign_up": true, "redirect_url": LANDING}),
    ] {
        app.with_key(&key, ASK, request).await.problem(403, "forbidden");
    }
    let link = |flow| json!({"flow": flow, "token": email.token()});
    app.with_key(&key, "POST /v1/tokens/redeem", link(RESET)).await.is(403);
    assert_eq!(
        app.with_key(&key, "POST /v1/tokens/redeem", link(INVITATION)).await.reason(),
        "unknown"
    );
    app.with_key(&key, &format!("GET /v1/receipts/{}", email.receipt_id()), PLAIN).await.is(404);
    assert_eq!(column(&app.timeline("ann").await["refusals"], "code"), ["forbidden", "forbidden"]);
    let external = json!({"flow": RESET, "email": "ann@acme.test", "external_code": "1234"});
    assert_eq!(app.with_key(&key, ASK, external).await.json(201)["brand"], "globex");
}

#[tokio::test]
async fn its_support_reads_the_brands_emails_to_users_too_and_its_own_counts() {
    let app = Stage::with_templates(BRANDS).await.start(NO_COOLDOWN).await;
    let theirs =
        app.send(RESET, "ann", json!({"email": "ann@acme.test", "brand": "initech"})).await;
    let ours = app.send(RESET, "ann", json!({"brand": "globex"})).await;
    app.settle("ann").await;
    app.report(theirs.receipt_id(), "complained", "").await;
    app.report(theirs.receipt_id(), "bounced", "").await;
    let key = app.make_key("support", Some("globex")).await;

    let found =
        app.with_key(&key, "POST /v1/search", json!({"query": ours.receipt_id()})).await.json(200);
    assert_eq!((&found["user_ids"], &found["addresses"]), (&json!([]), &json!(["ann@acme.test"])));
    let read = app
        .with_key(&key, "POST /v1/addresses/timeline", json!({"email": "ann@acme.test"}))
        .await
        .json(200);
    assert_eq!(column(&read["receipts"], "receipt_id"), [ours.receipt_id()]);
    assert_eq!(column(&read["suppressions"], "reason"), ["bounce"]);
    assert!(
        !read.to_string().contains(theirs.receipt_id()) && !read.to_string().contains("initech"),
        "{read}"
    );
    app.with_key(&key, &format!("POST /v1/receipts/{}/resend", ours.receipt_id()), PLAIN)
        .await
        .is(400);

    let stats = app.with_key(&key, "GET /v1/stats", PLAIN).await.json(200);
    assert_eq!(
        (column(&stats["brands"], "name"), column(&stats["flows"], "asked")),
        (vec![json!("globex")], vec![json!(1)])
    );
    assert_eq!(
        (&stats["hours"][0]["decisions"], &stats["transports"]),
        (&json!({"queued": 1}), &json!([]))
    );
}
