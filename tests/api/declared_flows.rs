//! An operator's own flows, in `counterfoil.toml`.

use crate::harness::*;

const DECLARED: &str = "
[flows.order_approval]
kind = \"proof\"
ttl = \"2h\"

[flows.export_ready]
kind = \"notice\"
to = \"address\"

[flows.invitation]
ttl = \"14d\"
";
const FILES: &[(&str, &str)] = &[
    ("counterfoil.toml", DECLARED),
    ("order_approval.subject.txt", "Approve order {{ variables.order }}"),
    ("order_approval.txt", "{{ link }}\nWithin {{ expires_in }}"),
    ("order_approval.html", "<a href=\"{{ link }}\">Approve</a>"),
    (
        "languages/en.json",
        r#"{"flows": {"export_ready": {"subject": "It is ready", "intro": "Your export from {product} is ready."}}}"#,
    ),
];

fn approval() -> Value {
    json!({"redirect_url": LANDING, "scope": "order:9", "variables": {"order": "9"}})
}

#[tokio::test]
async fn a_declared_proof_and_notice_work_as_the_built_in_ones_do() {
    let app = Stage::with_templates(FILES).await.start(&[]).await;
    app.create_verified("ann").await;
    let email = app.send("order_approval", "ann", approval()).await;
    assert_eq!(email.subject(), "Approve order 9");
    assert!(email.text.contains("2 hours"));
    app.open(&format!("/confirm?token={}", email.token())).await.page(200);
    app.press(&email.token()).await.is(303);
    assert_eq!(app.redeem("order_approval", &email.token()).await.json(200)["scope"], "order:9");
    assert_eq!(app.redeem("order_approval", &email.token()).await.reason(), "used");

    let notice = app.mailed(app.ask_address("export_ready", "guest@acme.test", PLAIN)).await;
    assert!(notice.text.contains("Your export from Acme is ready."));
    assert!(app.mailed(app.invite("guest@acme.test", PLAIN)).await.text.contains("14 days"));
}

#[tokio::test]
async fn a_variable_beats_the_file_and_a_removed_flow_keeps_its_history_and_its_mail() {
    let stage = Stage::with_templates(FILES).await;
    let mut app = App { server: stage.serve("api", &[("ORDER_APPROVAL_TTL", "3h")]).await, stage };
    app.create_verified("ann").await;
    let receipt = app.ask("order_approval", "ann", approval()).await.json(201);
    let receipt_id = text(&receipt["receipt_id"]);

    app.restart(&[("TEMPLATES_DIR", "")]).await;
    app.delivery_when(receipt_id, |delivery| delivery["reason"] == "flow_unknown").await;
    app.ask("order_approval", "ann", approval()).await.blames("flow");
    assert_eq!(app.receipts("ann").await[0]["flow"], "order_approval");

    app.restart(&[]).await;
    app.db().change("UPDATE outbox SET due_at = now()").await;
    assert!(app.email(receipt_id).await.text.contains("3 hours"));
}

#[tokio::test]
async fn a_mistake_stops_the_start_and_names_the_file_the_line_and_the_key() {
    let stage = Stage::with_templates(&[]).await;
    for (file, expected) in [
        ("[flows.invitation]\n\nttl = \"soon\"", "line 3: flows.invitation.ttl must be a duration"),
        ("[flows.invitation]\ntll = \"1h\"", "line 2: flows.invitation.tll is not a key"),
        ("[flows.invitation]\nttl = 60", "line 2: flows.invitation.ttl must be a string"),
        (
            "[flows.invitation]\nkind = \"notice\"",
            "line 2: flows.invitation.kind cannot be changed",
        ),
        ("[flows.mine]\nttl = \"1h\"", "line 1: flows.mine is not built in"),
        ("[flows.code]\nkind = \"proof\"", "line 1: flows.code needs another name"),
        ("[brands.Globex]", "line 1: brands.Globex must have a name"),
        (
            "\u{feff}[brands.globex]\r\nmail_from = \"nobody\"\r\n",
            "line 2: brands.globex.mail_from",
        ),
        ("[brands.globex]\nfooter = Globex", "line 2: at `footer`"),
        ("[brand.globex]", "line 1"),
    ] {
        stage.launcher.write("templates/counterfoil.toml", file);
        let said = stage.launcher.run(&["serve"], &[]).await.failed();
        assert!(said.contains(&format!("counterfoil.toml, {expected}")), "{said}");
    }
    stage.launcher.write("templates/counterfoil.toml", "[flows.mine]\nkind = \"proof\"");
    assert!(stage.launcher.run(&["serve"], &[]).await.failed().contains("mine.subject.txt"));
}

#[tokio::test]
async fn the_brands_that_lack_a_flows_words_are_named() {
    let stage = Stage::with_templates(&[
        ("counterfoil.toml", "[flows.mine]\nkind = \"proof\"\n[brands.globex]\n[brands.initech]"),
        (
            "brands/globex/languages/en.json",
            r#"{"flows": {"mine": {"subject": "A", "intro": "B"}}}"#,
        ),
    ]);
    let said = stage.await.launcher.run(&["serve"], &[]).await.failed();
    assert!(said.contains("for the default brand and the brand initech;"), "{said}");
}
