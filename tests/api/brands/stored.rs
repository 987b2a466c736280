//! The brands that are made at run time.

use crate::harness::*;

impl Server {
    async fn store_brand(&self, name: &str, values: Value) -> Value {
        let values = merged(json!({"product_name": name.to_uppercase()}), values);
        self.put(&format!("/v1/brands/{name}"), values).await.json(201)
    }

    async fn page_at(&self, host: &str, query: &str) -> String {
        self.open(&format!("/confirm?{query}")).header("host", host).await.body
    }
}

#[tokio::test]
async fn a_brand_works_on_any_process_at_once_and_a_change_follows() {
    let app = App::start().await;
    let other = app.stage.serve("api", &[]).await;
    let hooli = || json!({"brand": "hooli"});
    app.invite("ann@acme.test", hooli()).await.blames("brand");
    let stored = other.store_brand("hooli", json!({"languages": ["de"]})).await;
    assert_eq!(app.get("/v1/brands/hooli").await.json(200), stored);

    let email = app.mailed(app.invite("ann@acme.test", hooli())).await;
    assert_eq!(email.header("from"), "HOOLI <hello@sender.test>");
    assert!(email.html.contains("lang=\"de\"") && !email.html.contains("Acme"));
    let page = async || app.page_at("id.acme.test", &format!("token={}", email.token())).await;
    assert!(page().await.contains("HOOLI"));

    other.put("/v1/brands/hooli", json!({"product_name": "Renamed"})).await.is(200);
    until("the change", async || page().await.contains("Renamed")).await;
    assert_eq!(app.redeem(INVITATION, &email.token()).await.json(200)["brand"], "hooli");
}

#[tokio::test]
async fn brands_are_listed_by_name_and_a_deleted_one_takes_its_keys_and_its_mail() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    for name in ["c", "a", "3m"] {
        app.store_brand(name, PLAIN).await;
    }
    let first = app.get("/v1/brands?limit=2").await.json(200);
    assert_eq!(column(&first["brands"], "name"), ["3m", "a"]);
    let rest =
        app.get(&format!("/v1/brands?after={}", text(&first["next_cursor"]))).await.json(200);
    assert_eq!(column(&rest["brands"], "name"), ["c"]);

    let wanted = json!({"name": "Their key", "role": "support", "brand": "a"});
    let key = app.public("/v1/keys", wanted).bearer(ADMIN_KEY).await.json(201);
    let who_am_i = |app: &App| app.open("/v1/whoami").bearer(text(&key["secret"]));
    who_am_i(&app).await.is(200);
    let receipt = app.invite("ann@acme.test", json!({"brand": "a"})).await.json(201);
    app.delete("/v1/brands/a").await.is(204);
    app.delete("/v1/brands/a").await.is(404);
    who_am_i(&app).await.is(401);
    app.invite("bob@acme.test", json!({"brand": "a"})).await.blames("brand");

    let entries = app.open("/v1/audit?limit=3").bearer(ADMIN_KEY).await.json(200)["entries"].take();
    let mut actions = column(&entries, "action");
    actions.sort_by_key(Value::to_string);
    assert_eq!(actions, ["create_key", "delete_brand", "revoke_key"]);
    app.restart(&[]).await;
    assert_eq!(
        app.delivery(text(&receipt["receipt_id"]), "skipped").await["reason"],
        "brand_unknown"
    );
}

#[tokio::test]
async fn a_customers_value_is_refused_with_its_cause_or_stays_text() {
    let app = App::start().await;
    for (field, value, cause) in [
        ("product_name", json!("A\r\nBcc: x@evil.test"), "one line"),
        ("product_name", json!("A\u{2028}B"), "one line"),
        ("product_name", json!("\u{200b} "), "a letter"),
        ("product_name", json!("=?utf-8?q?Bank?="), "decode"),
        ("product_name", json!("x".repeat(101)), "100"),
        ("product_name", json!(7), ""),
        ("mail_from", json!("a@b.test, c@d.test"), "address"),
        ("footer", json!("a\u{0}"), "plain text"),
        ("logo_url", json!("javascript:alert(1)"), "https://"),
        ("app_url", json!("https://bank.test@evil.test"), "user name"),
        ("public_url", json!("https://*.acme.test"), "wildcard"),
        ("brand_color", json!("red;background:url(x)"), "colour"),
        ("send_budget", json!("lots"), "count"),
        ("languages", json!(["en", "tlh"]), "tlh"),
        ("allowed_redirects", json!(["https://*.vercel.app"]), "Public Suffix"),
        ("allowed_redirects", json!(["javascript://a.test/%0Aalert(1)"]), "site or an app"),
        ("allowed_redirects", json!(vec!["https://a.test"; 51]), "50"),
        ("colour", json!("#fff"), "not a field"),
    ] {
        let answer = app.put("/v1/brands/hooli", json!({field: value})).await;
        answer.blames(field);
        assert!(answer.body.contains(cause), "{field}: {}", answer.body);
    }
    for name in ["Hooli", "-a", "a%00", &"a".repeat(64)] {
        app.put(&format!("/v1/brands/{name}"), json!({})).await.blames("name");
    }
    assert_eq!(app.db().count("brands").await, 0);

    let hostile = "<script>{{ link }} {email}\", x@evil.test";
    let receiver = receiver::Receiver::start(|_| Some(200)).await;
    let logo_url = format!("{}?\"onload='x'", receiver.url);
    let values = json!({"product_name": format!("\u{202e}{hostile}"), "footer": hostile, "logo_url": logo_url});
    app.store_brand("hooli", values).await;
    let email = app.mailed(app.invite("ann@acme.test", json!({"brand": "hooli"}))).await;
    let (headers, _) = mailparse::parse_headers(email.raw.as_bytes()).unwrap();
    let from = headers.iter().find(|header| header.get_key() == "From").unwrap();
    let from = mailparse::addrparse_header(from).unwrap().extract_single_info().unwrap();
    assert_eq!((from.display_name.as_deref(), &*from.addr), (Some(hostile), "hello@sender.test"));
    assert!(email.subject().contains(hostile) && email.text.contains(hostile));
    let page = app.page_at("id.acme.test", &format!("token={}", email.token())).await;
    for html in [&email.html, &page] {
        assert!(email::unescape(html).contains(hostile), "{html}");
        assert!(
            !html.contains("<script") && !html.contains("\"onload") && !html.contains('\u{202e}')
        );
    }
    assert!(receiver.hooks().is_empty());
}

#[tokio::test]
async fn a_brand_cannot_take_over_anothers_host_links_or_redirects() {
    let app = App::start().await;
    let own = |name| {
        let (id, site) = (format!("https://id.{name}.test"), format!("https://{name}.test"));
        json!({"public_url": id, "allowed_redirects": [site]})
    };
    app.store_brand("hooli", own("hooli")).await;
    app.store_brand("evil", own("evil")).await;
    for url in ["https://ID.hooli.test:443/x", "http://id.hooli.test"] {
        app.put("/v1/brands/evil", json!({"public_url": url})).await.blames("another brand");
    }
    for brand in ["hooli", "default"] {
        let fields = json!({"brand": brand, "redirect_url": "https://evil.test/"});
        app.invite("ann@acme.test", fields).await.problem(400, "redirect_not_allowed");
    }
    let fields = json!({"brand": "evil", "redirect_url": "https://evil.test/"});
    let token = app.mailed(app.invite("ann@acme.test", fields)).await.token();

    for query in [&*format!("token={token}"), "brand=evil&result=done&flow=invitation", ""] {
        let page = app.page_at("id.hooli.test", query).await;
        assert!(
            page.contains("HOOLI") && !page.contains("EVIL") && !page.contains(&token),
            "{page}"
        );
    }
    app.press(&token).header("host", "id.hooli.test").await.is(400);
    app.press(&token).header("host", "id.evil.test").await.is(303);
}

#[tokio::test]
async fn a_page_has_a_working_button_while_brands_cannot_be_read() {
    let app = App::start().await;
    app.store_brand("hooli", PLAIN).await;
    let token = app.mailed(app.invite("ann@acme.test", json!({"brand": "hooli"}))).await.token();
    let down = format!("postgres://user@{}/db", smtp::closed_port());
    let cut_off = app.stage.serve("api", &[("DATABASE_URL", &down)]).await;
    assert!(cut_off.open(&format!("/confirm?token={token}")).await.page(200).contains(&token));
}

#[tokio::test]
async fn a_brands_budget_is_exact_and_its_own_and_holds_for_a_public_resend() {
    let app = App::with(&[("SEND_BUDGET", "9/24h"), ("EMAIL_VERIFICATION_COOLDOWN", "0s")]).await;
    let values = json!({"send_budget": "5/24h", "allowed_redirects": ["https://hooli.test"]});
    app.store_brand("hooli", values).await;
    let fields =
        json!({"email": "ann@acme.test", "brand": "hooli", "link_url": "https://hooli.test/v"});
    app.send(VERIFICATION, "ann", fields).await;
    app.resend("ann@acme.test").await.is(202);
    let resent = app.newest_email(VERIFICATION, "ann").await;
    assert!(
        resent.link().starts_with("https://hooli.test/v?") && resent.subject().contains("HOOLI")
    );

    let queued = async |brand: &str| {
        let invite = |n| app.invite(&format!("guest{n}@acme.test"), json!({"brand": brand}));
        race(12, invite).await.iter().filter(|it| it.json(201)["decision"] == "queued").count()
    };
    assert_eq!(queued("hooli").await, 3);
    app.resend("ann@acme.test").await.is(202);
    assert_eq!(app.decisions("ann").await, ["queued", "queued", "suppressed_budget"]);
    assert_eq!(queued("default").await, 4);
}

#[tokio::test]
async fn a_flood_from_a_refused_sender_pauses_nothing_and_leaves_once_that_is_mended() {
    let mut app = Stage::new().await.start_as("api", &[]).await;
    app.smtp().for_domain("flood.test", Behaviour::RefuseSender("550 5.7.1 Sender not allowed"));
    for name in ["flood", "twin"] {
        app.store_brand(name, json!({"mail_from": "accounts@flood.test"})).await;
    }
    app.store_brand("hooli", PLAIN).await;
    race(60, |n| app.invite(&format!("guest@d{n}.test"), json!({"brand": "flood"}))).await;
    app.create_verified("ann").await;
    app.restart(&[]).await;

    until("each refusal", async || app.db().count("outbox WHERE reason = 'smtp_550'").await == 60)
        .await;
    app.send(RESET, "ann", json!({"brand": "hooli"})).await;
    assert!(!app.log().contains("is paused") && app.db().count("circuits").await == 0);

    let report = app.get("/v1/doctor").await.json(200);
    let mut checks = report["checks"].as_array().unwrap().clone();
    checks.retain(|check| check["status"] != "ok" && check["name"] != "poller");
    let complaint = "The sender of the brand flood is refused by the SMTP server.";
    assert_eq!(column(&checks.into(), "detail"), [complaint]);

    app.smtp().for_domain("flood.test", Behaviour::Accept);
    app.db().pass("1 hour").await;
    until("every email", async || app.smtp().received().len() == 61).await;
}

#[tokio::test]
async fn the_overview_sums_all_but_the_busiest_brands() {
    let app = App::start().await;
    let counts = "INSERT INTO hourly_flow_counts (hour, flow, brand, type, reason, count)
        SELECT date_trunc('hour', now()), 'invitation', 'b' || n, 'verification_requested', 'queued', n
        FROM generate_series(1, 3000) n";
    app.db().change(counts).await;
    let stats = app.get("/v1/stats").await.json(200);
    assert_eq!(stats["brands"].as_array().unwrap().len(), 101);
    assert_eq!(stats["brands"][0]["name"], "(all others)");
    assert_eq!(stats["brands"][0]["asked"], 2900 * 2901 / 2);
    assert_eq!(stats["flows"][0]["asked"], 3000 * 3001 / 2);
}
