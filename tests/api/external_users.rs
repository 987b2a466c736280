//! Reading and erasing an auth library's user, by that library's id and by brand.

use crate::harness::database::dump_holds;
use crate::harness::*;

const ID: &str = "auth0|ann@first/7";

async fn with_three_emails() -> App {
    let stage = Stage::with_templates(&[("counterfoil.toml", "[brands.globex]")]).await;
    let app = stage.start(&[]).await;
    for (email, brand) in
        [("old@acme.test", "default"), ("new@acme.test", "default"), ("new@acme.test", "globex")]
    {
        let fields = json!({"external": true, "external_user_id": ID, "brand": brand});
        app.mailed(app.ask_address("password_changed", email, fields)).await;
    }
    app
}

#[tokio::test]
async fn the_id_finds_every_address_that_the_person_has_had() {
    let app = with_three_emails().await;
    for route in ["/v1/addresses/timeline", "/v1/addresses/export"] {
        for (body, expected) in [
            (json!({"external_user_id": ID}), &["new", "new", "old"][..]),
            (json!({"external_user_id": ID, "brand": "default"}), &["new", "old"]),
            (json!({"email": "new@acme.test", "brand": "globex"}), &["new"]),
            (json!({"external_user_id": "nobody"}), &[]),
        ] {
            let receipts = app.post(route, body.clone()).await.json(200)["receipts"].take();
            let expected: Vec<_> = expected.iter().map(|name| address_of(name)).collect();
            assert_eq!(column(&receipts, "email"), expected, "{route} {body}");
            assert!(column(&receipts, "external_user_id").iter().all(|id| id == ID));
        }
        let both = json!({"external_user_id": ID, "email": "new@acme.test"});
        app.post(route, both).await.blames("external_user_id");
    }
    let found = app.post("/v1/search", json!({"query": ID})).await.json(200);
    assert_eq!(found["addresses"], json!(["new@acme.test", "old@acme.test"]));
    assert!(!app.log().contains(ID));
}

#[tokio::test]
async fn erasure_keeps_to_the_brand_that_is_given() {
    let app = with_three_emails().await;
    let erase = |body| app.post("/v1/addresses/erase", body);
    erase(json!({"external_user_id": ID, "brand": "default"})).await.is(204);
    assert!(!dump_holds(&app.db().dump().await, "old@acme.test"));
    let left = app.address_timeline("new@acme.test").await;
    assert_eq!(column(&left["receipts"], "brand"), ["globex"]);

    erase(json!({"external_user_id": ID})).await.is(204);
    let dump = app.db().dump().await;
    assert!(!dump_holds(&dump, "new@acme.test") && !dump_holds(&dump, ID));
}
