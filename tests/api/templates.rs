//! Languages, branding, and an application's own templates.

use std::collections::BTreeSet;

use crate::harness::email::unescape;
use crate::harness::*;

async fn in_locale(app: &App, flow: &str, locale: &str) -> Email {
    app.send(flow, locale, json!({"email": address_of(locale), "locale": locale})).await
}

#[tokio::test]
async fn six_languages_are_built_in_and_others_fall_back() {
    let app = App::start().await;
    let mut subjects = BTreeSet::new();
    for locale in ["en", "es", "fr", "de", "pt", "ja"] {
        for flow in [VERIFICATION, RESET, MAGIC] {
            let email = in_locale(&app, flow, locale).await;
            assert!(
                email.html.contains(&format!("lang=\"{locale}\"")) && email.find_link().is_some()
            );
            assert!(subjects.insert(email.subject().to_owned()), "{} again", email.subject());
        }
    }
    for (locale, language) in [("pt-BR", "pt"), ("DE-ch-1996", "de"), ("zh-Hant-TW", "en")] {
        let model = app.newest_email(RESET, language).await;
        assert_eq!(in_locale(&app, RESET, locale).await.subject(), model.subject());
    }
}

#[tokio::test]
async fn the_pages_behind_a_link_speak_its_language_or_the_browsers() {
    let app = App::start().await;
    let email = in_locale(&app, VERIFICATION, "fr").await;
    let path = email.link().strip_prefix(PUBLIC_URL).unwrap();
    let opened = app.open(path).header("accept-language", "fr-CA,en;q=0.5").await;
    assert!(opened.page(200).contains("lang=\"fr\""));
    assert!(app.press(&email.token()).await.page(200).contains("lang=\"fr\""));
    let pressed = app.press(&email.token()).header("accept-language", "xx,de;q=0.5").await;
    assert!(pressed.page(200).contains("lang=\"de\""));
}

#[tokio::test]
async fn built_in_templates_show_the_brand_as_text_and_no_variables() {
    let logo = "https://cdn.acme.test/logo.png";
    let app = App::with(&[
        ("LOGO_URL", logo),
        ("BRAND_COLOR", "#0a7d55"),
        ("PRODUCT_NAME", "R&D <Labs>"),
    ])
    .await;
    let variables = json!({"name": "Buy pills", "product": "Buy pills", "link": "Buy pills"});
    let email = app
        .send(VERIFICATION, "ann", json!({"email": "ann@acme.test", "variables": variables}))
        .await;
    assert!(unescape(&email.html).contains(logo) && email.html.contains("#0a7d55"));
    assert!(email.text.contains("R&D <Labs>") && email.html.contains("R&amp;D &lt;Labs&gt;"));
    assert!(!format!("{email:?}").contains("pills"));
    let page = app.open(&format!("/confirm?token={}", email.token())).await;
    assert!(!unescape(page.page(200)).contains(logo), "pages load nothing from elsewhere");
}

#[tokio::test]
async fn markup_and_template_syntax_stay_text_in_every_part_and_header() {
    let stage = Stage::with_templates(&[
        ("email_verification.subject.txt", "Hello {{ variables.name }}"),
        ("email_verification.txt", "Hello {{ variables.name }} at {{ email }}\n{{ link }}\n"),
        (
            "email_verification.html",
            "<p title=\"{{ variables.name }}\">{{ email }}</p><a href=\"{{ link }}\">Go</a>",
        ),
    ]);
    let app = stage.await.start(&[]).await;
    let address = "{{7*7}}&lt'@acme.test";
    let names = [
        "\"><script>alert(1)</script>",
        "{{ 7*7 }} {% raw %} {{ link }}",
        "=?utf-8?q?a=0D=0ABcc:_eve?=",
        "Zoë 山田 &amp;",
    ];
    for (index, name) in names.into_iter().enumerate() {
        let address = format!("{index}{address}");
        let email = app
            .send(
                VERIFICATION,
                &index.to_string(),
                json!({"email": address, "variables": {"name": name}}),
            )
            .await;
        assert_eq!(email.subject(), format!("Hello {name}"));
        assert!(email.text.starts_with(&format!("Hello {name} at {address}")), "{}", email.text);
        assert_eq!(email.html.matches('<').count(), 4, "{}", email.html);
        assert!(
            unescape(&email.html).contains(&format!("title=\"{name}\">{address}<")),
            "{}",
            email.html
        );
        assert!(email.recipients == [address] && email.header("bcc").is_empty());
    }
    let fields = json!({"email": "eve@acme.test", "variables": {"name": "a\r\nBcc: b\u{85}c"}});
    let email = app.send(VERIFICATION, "eve", fields).await;
    assert!(email.subject().contains("a Bcc: b c") && email.header("bcc").is_empty());
}

#[tokio::test]
async fn overrides_go_by_flow_and_locale_even_when_saved_on_windows() {
    let stage = Stage::with_templates(&[
        ("password_reset.subject.txt", "\u{feff}Our reset\r\n"),
        ("password_reset.txt", "\u{feff}First line\r\n\r\n{{ link }}\r\n"),
        ("nl/password_reset.subject.txt", "Nieuw wachtwoord"),
        ("pt-BR/password_reset.subject.txt", "Nova senha"),
        (
            "magic_link.confirm.html",
            "<h1>Our own page</h1><form method=post><input name=token value=\"{{ token }}\"></form>",
        ),
        ("README.md", "{% not a template"),
        (".DS_Store", "{% not a template"),
    ]);
    let app = stage.await.start(&[]).await;
    let email = in_locale(&app, RESET, "en").await;
    assert_eq!(email.subject(), "Our reset");
    assert_eq!(email.text.trim_end().lines().collect::<Vec<_>>(), ["First line", "", email.link()]);
    assert!(email.html.contains("Acme"), "a part that is not overridden stays built in");
    for (locale, subject) in
        [("nl-BE", "Nieuw wachtwoord"), ("pt-br", "Nova senha"), ("sv", "Our reset")]
    {
        assert_eq!(in_locale(&app, RESET, locale).await.subject(), subject);
    }
    let magic = in_locale(&app, MAGIC, "en").await;
    assert_ne!(magic.subject(), "Our reset");
    for (token, own) in [(magic.token(), true), (email.token(), false)] {
        let page = app.open(&format!("/confirm?token={token}")).await;
        assert!(page.page(200).contains(&token) && page.body.contains("Our own page") == own);
    }
}

#[tokio::test]
async fn a_variable_that_was_not_given_does_not_lose_the_email() {
    let stage = Stage::with_templates(&[(
        "email_verification.txt",
        "Hello {{ variables.name }}\n{{ link }}",
    )])
    .await;
    let app = stage.start(&[]).await;
    app.consume(&app.sign_up("ann").await.token()).await.is(200);
}

#[tokio::test]
async fn a_broken_template_stops_the_start_naming_its_file_and_line() {
    let stage = Stage::new().await;
    for (index, (file, content, named)) in [
        ("magic_link.html", "{{ link }}\r\n\r\n{% if %}", "magic_link.html:3"),
        ("fr/password_reset.txt", "{{ link }}\n{{ lnik }}", "fr/password_reset.txt:2"),
        ("pasword_reset.txt", "{{ link }}", "pasword_reset.txt"),
        ("magic_link.busy.html", "Busy", "so name it busy.html"),
        ("magic_link.subject.txt", "\n", "magic_link.subject.txt is empty"),
        ("confirm.html", "Hello", "confirm.html has no form"),
    ]
    .into_iter()
    .enumerate()
    {
        let dir = format!("broken-{index}");
        stage.launcher.write(&format!("{dir}/{file}"), content);
        let said = stage.launcher.run(&["serve"], &[("TEMPLATES_DIR", &dir)]).await.failed();
        assert!(said.replace(", line ", ":").replace(" line ", ":").contains(named), "{said}");
    }
    let missing = [("TEMPLATES_DIR", "templates")];
    assert!(stage.launcher.run(&["serve"], &missing).await.failed().contains("TEMPLATES_DIR"));
}

#[tokio::test]
async fn exported_html_works_and_one_file_changes_every_email() {
    let app = Stage::with_templates(&[
        (
            "password_reset.html",
            "<style>@media print{#a{top:0}}</style>{{ (variables.name or &quot;there&quot;) | untrusted }} \
             <a href=\"{{ link + &#x27;#top&#x27; }}\">",
        ),
        ("email.html", "{% extends 'email.html' %}{% block closing %}<hr id=ours>{% endblock %}"),
        ("email.subject.txt", "[{{ product }}] {{ t.heading }}"),
    ])
    .await
    .start(&[])
    .await;
    let fields = json!({"email": "ann@acme.test", "variables": {"name": "<b>evil.example"}});
    let reset = app.send(RESET, "ann", fields).await;
    let harmless = "&lt;b&gt;evil\u{200c}.\u{200c}example";
    let html = format!("{{ #a{{top:0}}}}</style>{harmless} <a href=\"{}#top\">", reset.link());
    assert!(reset.html.trim_end().ends_with(&html), "{}", reset.html);
    for flow in [VERIFICATION, "new_sign_in"] {
        let email = app.send(flow, "ann", json!({"locale": "fr"})).await;
        assert!(email.html.contains("<hr id=ours>") && email.html.contains("lang=\"fr\""));
        assert!(email.subject().starts_with("[Acme] "));
    }
    let by_code = app.send(RESET, "ann", json!({"method": "code"})).await;
    assert!(by_code.html.contains(by_code.code()));
}
