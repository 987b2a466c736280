//! One layout for every email, and languages as data.

use crate::harness::*;

async fn in_locale(app: &App, locale: &str) -> Email {
    app.send(VERIFICATION, locale, json!({"email": address_of(locale), "locale": locale})).await
}

#[tokio::test]
async fn one_file_changes_the_layout_of_every_email() {
    let layout =
        "{% extends 'counterfoil/layout.html' %}{% block footer %}Acme Ltd, Leeds{% endblock %}";
    let app = Stage::with_templates(&[("layout.html", layout)]).await.start(&[]).await;
    let emails = [
        in_locale(&app, "ja").await,
        app.send("password_changed", "ja", PLAIN).await,
        app.mailed(app.invite("guest@acme.test", PLAIN)).await,
    ];
    assert!(emails.iter().all(|email| email.html.contains("Acme Ltd, Leeds")));
}

#[tokio::test]
async fn one_file_adds_a_language_or_rewords_a_phrase() {
    let hebrew = r#"{
        "units": {"hours": {"one": "שעה", "two": "שעתיים", "other": "{n} שעות"}},
        "flows": {"email_verification": {"subject": "אימות בתוך {expires_in}"}}
    }"#;
    let english = r#"{"flows": {"email_verification": {"subject": "Welcome to {product}"}}}"#;
    let stage =
        Stage::with_templates(&[("languages/he.json", hebrew), ("languages/en.json", english)])
            .await;
    let app = stage.start(&[("EMAIL_VERIFICATION_TTL", "2h")]).await;

    let email = in_locale(&app, "he-IL").await;
    assert_eq!(email.subject(), "אימות בתוך שעתיים");
    assert!(email.html.contains("dir=\"rtl\""));
    assert_eq!(app.receipt(email.receipt_id()).await["language"], "he");
    let page =
        app.open(&format!("/confirm?token={}", email.token())).header("accept-language", "he");
    assert!(page.await.page(200).contains("dir=\"rtl\""));
    assert_eq!(in_locale(&app, "en").await.subject(), "Welcome to Acme");
}

#[tokio::test]
async fn plurals_follow_the_language_and_a_posix_locale_is_understood() {
    let app = App::start().await;
    for (n, (hours, words)) in
        [(2, "2 godziny"), (5, "5 godzin"), (22, "22 godziny")].into_iter().enumerate()
    {
        let fields = json!({"locale": "pl", "ttl_seconds": hours * 3600, "scope": n.to_string()});
        let email = app.mailed(app.invite("guest@acme.test", fields)).await;
        assert!(email.text.contains(words), "{}", email.text);
    }
    assert!(in_locale(&app, "pt_BR").await.html.contains("lang=\"pt\""));
}

#[tokio::test]
async fn an_international_domain_is_shown_as_people_write_it() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let change = app.send(CHANGE, "ann", json!({"new_email": "ann@straße.example"})).await;
    assert_eq!(change.recipients, ["ann@xn--strae-oqa.example"]);
    app.redeem(CHANGE, &change.token()).await.is(200);
    assert!(app.newest_email(UNDO, "ann").await.text.contains("ann@straße.example"));
}

#[tokio::test]
async fn a_template_that_loops_for_ever_is_refused_by_name() {
    let endless =
        "{{ link }}{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    let stage = Stage::with_templates(&[("magic_link.txt", endless)]).await;
    assert!(stage.launcher.run(&["serve"], &[]).await.failed().contains("magic_link.txt"));
}

/// The language on the receipt, which the HTML part must declare too.
async fn language_of(app: &App, flow: &str, locale: &str) -> (String, Email) {
    let user_id = uuid::Uuid::new_v4().to_string();
    let email =
        app.send(flow, &user_id, json!({"email": address_of(&user_id), "locale": locale})).await;
    let language = text(&app.receipt(email.receipt_id()).await["language"]).to_owned();
    assert!(email.html.contains(&format!("lang=\"{language}\"")), "{language}: {}", email.html);
    (language, email)
}

#[tokio::test]
async fn any_locale_gets_the_best_language_on_offer() {
    let norwegian = r#"{"flows": {"email_verification": {"subject": "Bekreft"}}}"#;
    let app = Stage::with_templates(&[("languages/nb.json", norwegian)]).await.start(&[]).await;
    for (locale, language) in [
        ("sv-SE,sv;q=0.9,de;q=0.5,fr;q=0.8", "fr"),
        ("de_DE.UTF-8@euro", "de"),
        ("no", "nb"),
        ("../../etc", "en"),
    ] {
        assert_eq!(language_of(&app, VERIFICATION, locale).await.0, language);
    }
    assert_eq!(language_of(&app, RESET, "nb,nl;q=0.5").await.0, "nl");
    let hyphens = "-".repeat(32_000);
    let page = app.open(&format!("/confirm?result=failed&locale={hyphens}")).await;
    assert!(page.page(200).contains("lang=\"en\""));
}

#[tokio::test]
async fn languages_limits_the_offer_and_names_the_default() {
    let stage = Stage::with_templates(&[("magic_link.txt", "Hier entlang: {{ link }}")]).await;
    let said = stage.launcher.run(&["serve"], &[("LANGUAGES", "de,sv")]).await.failed();
    assert!(said.contains("for sv, which LANGUAGES lists"), "{said}");
    let app = stage.start(&[("LANGUAGES", "de, en")]).await;
    for (flow, locale, language) in [
        (RESET, "fr", "de"),
        (RESET, "fr,en-GB;q=0.1", "en"),
        (RESET, "?", "de"),
        (MAGIC, "en", "de"),
    ] {
        assert_eq!(language_of(&app, flow, locale).await.0, language);
    }
    let page = app.open("/confirm/resend").header("accept-language", "fr").await;
    assert!(page.page(200).contains("lang=\"de\""));
}

#[tokio::test]
async fn an_operators_template_decides_the_language_of_the_whole_email() {
    let extending = |words| {
        format!(
            "{{% extends 'layout.html' %}}{{% block content %}}{words} {{{{ link }}}}{{% endblock %}}"
        )
    };
    let stage = Stage::with_templates(&[
        ("password_reset.html", &extending("Our own words")),
        ("he/password_reset.html", &extending("איפוס")),
        ("nl/password_reset.txt", "Onze woorden {{ link }}"),
        ("magic_link.html", &extending("<style>p { color: red }</style>Acme&nbsp;{{ t.intro }}")),
        ("email_verification.txt", "{{ 'Hallo' if language == 'de' else 'Hello' }} {{ link }}"),
    ])
    .await;
    let app = stage.start(&[]).await;
    let (language, email) = language_of(&app, RESET, "ar").await;
    assert_eq!((&*language, email.subject()), ("en", "Reset your Acme password"));
    assert!(email.html.contains("Our own words") && email.html.contains("dir=\"ltr\""));
    let (language, email) = language_of(&app, RESET, "he-IL").await;
    assert!(language == "he" && email.html.contains("dir=\"rtl\""));
    let (language, email) = language_of(&app, RESET, "nl").await;
    assert!(language == "nl" && !email.html.contains("Our own words"));
    for (flow, locale, language) in
        [(MAGIC, "fr", "fr"), (VERIFICATION, "de", "de"), (VERIFICATION, "fr", "en")]
    {
        assert_eq!(language_of(&app, flow, locale).await.0, language);
    }
}

#[tokio::test]
async fn a_notice_is_worded_by_its_occasion_and_timed_in_its_zone() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let variables = json!({"occasion": "email_changed", "new_email": "new@acme.test"});
    let fields = json!({"locale": "nl", "time_zone": "Asia/Tokyo", "variables": variables});
    let email = app.send("sign_in_method_changed", "ann", fields).await;
    assert_eq!(email.subject(), "Je e-mailadres bij Acme is gewijzigd");
    assert!(
        email.text.replace('\u{200c}', "").contains("new@acme.test") && email.text.contains(" JST")
    );
}
