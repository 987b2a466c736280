//! The brands of `counterfoil.toml`.

use crate::harness::*;

const DECLARED: &str = r#"
[brands.globex]
product_name = "Globex"
mail_from = "Globex <accounts@globex.test>"
reply_to = "help@globex.test"
public_url = "https://id.globex.test"
support_url = "mailto:help@globex.test"
footer = "Globex <Corp>"

[brands.initech]
product_name = "Initech"
mail_from = "accounts@initech.test"
"#;
const FILES: &[(&str, &str)] = &[
    ("counterfoil.toml", DECLARED),
    ("brands/initech/password_reset.subject.txt", "Initech's own subject"),
];
const BRANDS: [&str; 2] = ["globex", "initech"];

#[track_caller]
fn assert_only_of(brand: &str, shown: &str) {
    let shown = shown.to_lowercase();
    assert_eq!(
        BRANDS.map(|name| shown.contains(name)),
        BRANDS.map(|name| name == brand),
        "{shown}"
    );
}

fn whole(email: &Email) -> String {
    [email.header("from"), email.header("reply-to"), email.subject(), &email.text, &email.html]
        .concat()
}

#[tokio::test]
async fn with_a_failing_transport_no_email_or_page_carries_the_other_brand() {
    let (stage, spare) = (Stage::with_templates(FILES).await, Smtp::opened());
    for _ in 0..9 {
        stage.smtp.once(Behaviour::RefuseMessage("451 4.3.0 Try later"));
        stage.smtp.once(Behaviour::RefuseSender("530 5.7.0 Authentication required"));
    }
    let transports = format!("{}?name=main,{}?name=spare", stage.smtp.url(), spare.url());
    let app = stage.start(&[("SMTP_URL", ""), ("TRANSPORTS", &transports)]).await;
    let ask = |n: usize| {
        let (brand, user_id) = (BRANDS[n % 2], format!("user-{n}"));
        app.ask(VERIFICATION, &user_id, json!({"email": address_of(&user_id), "brand": brand}))
    };
    let receipts: Vec<_> = race(24, ask).await.iter().map(|answer| answer.json(201)).collect();
    let received = || [app.smtp().received(), spare.received()].concat();
    until("every email", async || received().len() == 24).await;
    assert!(!spare.received().is_empty());

    for email in received() {
        let receipt = receipts.iter().find(|it| it["receipt_id"] == email.receipt_id()).unwrap();
        let (brand, token) = (text(&receipt["brand"]), email.token());
        assert_only_of(brand, &whole(&email));
        assert_only_of(brand, app.open(&format!("/confirm?token={token}")).await.page(200));
        assert_only_of(brand, app.press(&forged(&token)).await.page(400));
        assert_only_of(brand, app.press(&token).await.page(200));
    }
    let stats = app.get("/v1/stats").await.json(200);
    assert_eq!(column(&stats["brands"], "name"), BRANDS);
    assert_eq!(column(&stats["brands"], "used"), [12, 12]);
}

#[tokio::test]
async fn brands_that_are_over_a_limit_do_not_keep_the_transport_paused_for_the_rest() {
    let mut app = Stage::with_templates(FILES).await.start_as("api", &[]).await;
    for brand in BRANDS {
        let refusal = Behaviour::RefuseSender("550 5.4.5 Daily sending limit exceeded");
        app.smtp().for_domain(&format!("{brand}.test"), refusal);
    }
    for n in 0..60 {
        let user_id = format!("user-{n}");
        let fields = json!({"email": address_of(&user_id), "brand": BRANDS[n % 2]});
        app.ask(VERIFICATION, &user_id, fields).await.is(201);
    }
    let healthy = app.queue("ann").await;
    app.restart(&[("SEND_CONCURRENCY", "1")]).await;
    app.email(&healthy).await;
    assert!(app.log().contains("paused"));
    let senders = app.smtp().traffic().senders;
    let place = senders.iter().position(|it| !BRANDS.iter().any(|brand| it.contains(brand)));
    assert!(place.is_some_and(|place| place <= 7), "{senders:?}");
}

#[tokio::test]
async fn a_brand_holds_for_resends_and_the_undo_and_cannot_be_swapped() {
    let app = Stage::with_templates(FILES).await.start(NO_COOLDOWN).await;
    let first =
        app.send(VERIFICATION, "ann", json!({"email": "ann@acme.test", "brand": "globex"})).await;
    assert!(first.link().starts_with("https://id.globex.test/confirm?"));
    assert_eq!(first.header("reply-to"), "help@globex.test");
    assert!(first.text.contains("Globex <Corp>") && first.html.contains("Globex &lt;Corp&gt;"));

    app.resend("ann@acme.test").await.is(202);
    let resent = app.newest_email(VERIFICATION, "ann").await;
    assert_only_of("globex", &whole(&resent));
    let (prefix, secret) = (&resent.token()[..4], &resent.token()[13..]);
    assert_eq!(app.redeem(VERIFICATION, &format!("{prefix}{secret}")).await.reason(), "unknown");
    assert_eq!(app.redeem(VERIFICATION, &resent.token()).await.json(200)["brand"], "globex");

    let reset = app.send(RESET, "ann", json!({"brand": "initech"})).await;
    assert_eq!(reset.subject(), "Initech's own subject");
    assert!(app.send(RESET, "ann", PLAIN).await.subject().contains("Acme"));

    let change =
        app.send(CHANGE, "ann", json!({"new_email": "new@acme.test", "brand": "initech"})).await;
    app.redeem(CHANGE, &change.token()).await.is(200);
    assert_only_of("initech", &whole(&app.newest_email(UNDO, "ann").await));
}

#[tokio::test]
async fn mail_of_a_removed_brand_waits_and_leaves_once_it_is_back() {
    let mut app = Stage::with_templates(FILES).await.start_as("api", &[]).await;
    let receipt = app.invite("guest@acme.test", json!({"brand": "globex"})).await.json(201);
    let receipt_id = text(&receipt["receipt_id"]);
    app.restart(&[("TEMPLATES_DIR", "")]).await;
    app.delivery_when(receipt_id, |delivery| delivery["reason"] == "brand_unknown").await;
    assert!(app.smtp().received().is_empty());

    app.restart(&[]).await;
    app.db().pass("1 hour").await;
    assert_only_of("globex", &whole(&app.email(receipt_id).await));
}

#[tokio::test]
async fn the_doctor_checks_each_brands_sender() {
    let app = Stage::with_templates(FILES).await.start(&[]).await;
    app.get("/v1/doctor").await.is(200);
    let senders = ["hello@sender.test", "accounts@globex.test", "accounts@initech.test"];
    assert_eq!(app.smtp().traffic().senders, senders);
}

#[tokio::test]
async fn a_brand_inherits_nothing_that_shows_another_product() {
    let declared = r#"
        brands.other = { product_name = "Other", footer = "Other Inc" }
        brands.bare = { logo_url = "", support_url = "", reply_to = "", footer = "" }
        brands.same = {}
    "#;
    let phrases = r#"{"common": {"footer": "Shared Ltd"}}"#;
    let stage =
        Stage::with_templates(&[("counterfoil.toml", declared), ("languages/en.json", phrases)])
            .await;
    let settings = [
        ("LOGO_URL", "https://cdn.test/light.png"),
        ("DARK_LOGO_URL", "https://cdn.test/dark.png"),
        ("APP_URL", "https://home.test/"),
        ("SUPPORT_URL", "https://help.test/"),
        ("REPLY_TO", "replies@acme.test"),
    ];
    let app = stage.start(&settings).await;
    let all =
        ["light.png", "dark.png", "home.test", "help.test", "replies@", "Shared Ltd", "Other Inc"];
    for (brand, expected) in [
        ("same", &all[..6]),
        ("other", &["help.test", "replies@", "Other Inc"]),
        ("bare", &["home.test"]),
    ] {
        let email = app
            .send(VERIFICATION, brand, json!({"email": address_of(brand), "brand": brand}))
            .await;
        let shown = whole(&email) + app.press(&email.token()).await.page(200);
        assert_eq!(all.into_iter().filter(|it| shown.contains(it)).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn the_file_gives_a_brand_redirects_a_budget_and_languages() {
    let declared = r#"
        [brands.globex]
        allowed_redirects = ["https://*.globex.test"]
        send_budget = "1/1h"
        languages = "de, fr"
    "#;
    let app = Stage::with_templates(&[("counterfoil.toml", declared)]).await.start(&[]).await;
    let fields =
        json!({"brand": "globex", "redirect_url": "https://eu.globex.test/", "locale": "en"});
    assert_eq!(app.invite("ann@acme.test", fields.clone()).await.json(201)["language"], "de");
    assert_eq!(app.invite("bob@acme.test", fields).decision().await, "suppressed_budget");
    for name in ["globex", "default"] {
        app.put(&format!("/v1/brands/{name}"), json!({})).await.problem(409, "brand_declared");
        app.delete(&format!("/v1/brands/{name}")).await.problem(409, "brand_declared");
    }
}
