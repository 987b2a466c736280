//! One layout for every email, and languages as data.

use crate::support::*;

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
