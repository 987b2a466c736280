//! Files that people have made or edited, and the options that explain them.

use crate::harness::*;
use crate::import::{import, states};

#[tokio::test]
async fn no_flag_is_advised_that_would_read_a_column_backwards() {
    let app = App::start().await;
    let csv = "id,email,is_unverified,needs_confirmation,status\n1,a@example.com,1,1,1\n";
    let said = import(&app, csv, &["--dry-run"]).await.stderr;
    assert_eq!(said.matches("says the opposite").count(), 2, "{said}");
    assert!(!said.contains("--column verified"), "{said}");
    assert!(said.contains(r#"--column active="status" if true means active"#), "{said}");

    let csv = "id,email,account_non_locked,LastLockoutDate,lockout_allowed,lockout_count\n";
    let said = import(&app, csv, &["--dry-run"]).await.stderr;
    assert!(said.contains("says the opposite") && !said.contains("--column suspended"), "{said}");
}

#[tokio::test]
async fn column_maps_any_title_or_number_and_an_ignored_one_is_warned_of() {
    let app = App::start().await;
    let csv = "Konto;Почта;id;mail_confirmed;Account locked\n1;a@example.com;x;yes;no\n";
    let said = import(&app, csv, &[]).await.failed();
    assert!(said.contains("--column email=TITLE") && said.contains("Почта"), "{said}");

    let named = ["--column", "user_id=konto", "--column", "email=Почта"];
    let said = import(&app, csv, &[&named[..], &["--dry-run"]].concat()).await.stderr;
    for hint in [r#"--column verified="mail_confirmed""#, r#"--column suspended="Account locked""#]
    {
        assert!(said.contains(hint), "{said}");
    }
    import(&app, csv, &[&named[..], &["--column", "verified=4"]].concat()).await.succeeded();
    let numbered = ["--no-header", "--column", "user_id=2", "--column", "email=1"];
    import(&app, "b@example.com\t2\n", &numbered).await.succeeded();
    import(&app, "id,email,is_active\n3,c@example.com,f\n", &["--column", "active="])
        .await
        .succeeded();
    assert_eq!(states(&app, &["1", "2", "3"]).await, ["verified", "unverified", "unverified"]);

    let said = import(&app, "id,email\n", &["--column", "verified=nope"]).await.failed();
    assert!(said.contains("verified=nope: there is no such column"), "{said}");
}

#[tokio::test]
async fn a_second_run_verifies_only_when_told_to_and_only_the_same_address() {
    let app = App::start().await;
    let first = "id,email\n1,a@example.com\n2,b@example.com\n3,c@example.com\n";
    import(&app, first, &[]).await.succeeded();
    app.post(
        "/v1/auth-emails",
        json!({"flow": "email_change", "user_id": "1", "new_email": "thief@example.com"}),
    )
    .await
    .json(201);
    let second = "id,email,verified_at\n1,A@example.com,2020-01-02\n2,other@example.com,2020-01-02\n\
        3,c@example.com,\n4,d@example.com,2020-01-02\n";
    let ids = ["1", "2", "3", "4"];

    assert!(import(&app, second, &[]).await.stderr.contains("--verify-existing"));
    assert_eq!(states(&app, &ids).await, ["unverified", "unverified", "unverified", "verified"]);
    for counts in ["1 now verified, 3 already there", "0 now verified, 4 already there"] {
        let said = import(&app, second, &["--verify-existing"]).await.succeeded();
        assert!(said.contains(counts), "{said}");
        assert_eq!(states(&app, &ids).await, ["verified", "unverified", "unverified", "verified"]);
    }
    // As with any verification, a change that was asked for before it has ended.
    let user = app.user("1").await;
    assert_eq!(
        (&user["verified_at"], &user["pending_email"]),
        (&json!("2020-01-02T00:00:00Z"), &Value::Null)
    );
}

#[tokio::test]
async fn a_title_and_notes_above_the_header_and_the_name_of_a_month_change_nothing() {
    let app = App::start().await;
    let csv = "Users of Acme;;\nAsk ops@example.com, or see the wiki;;\nEmail;as on 2 May;\n;;\n\
        User ID;Email;Verified at\n1;a@example.com;\"January 2, 2020\"\n\
        User ID;Email;Verified at\n2;b@example.com;02-Jan-2020\n";
    assert_eq!(
        import(&app, csv, &[]).await.succeeded(),
        "2 created, 0 already there, 0 refused.\n"
    );
    for id in ["1", "2"] {
        assert_eq!(app.user(id).await["verified_at"], "2020-01-02T00:00:00Z");
    }
}

#[tokio::test]
async fn an_ambiguous_date_is_refused_once_with_its_cause() {
    let app = App::start().await;
    let rows = (1..=50).map(|n| format!("{n},u{n}@example.com,01/02/2020\n"));
    let csv = format!("user_id,email,verified_at\n{}", rows.collect::<String>());
    let said = import(&app, &csv, &[]).await.failed();
    assert_eq!(said.matches("line ").count(), 1, "{said}");
    assert!(
        said.contains(r#"line 2: `verified_at` is "01/02/2020", which is ambiguous"#),
        "{said}"
    );
    assert!(said.contains("--date-order") && said.contains("50 refused"), "{said}");

    import(&app, &csv, &["--date-order", "day-first"]).await.succeeded();
    assert_eq!(app.user("50").await["verified_at"], "2020-02-01T00:00:00Z");
}

#[tokio::test]
async fn what_is_no_table_is_refused_with_its_cause() {
    let app = App::start().await;
    for (content, cause) in [
        (("sep=;\n".repeat(1_000_000) + "user_id;email\n").into_bytes(), "first 64 KiB"),
        (b"\x1f\x8b\x08\x00".to_vec(), "gunzip"),
        (b"i\0d\0,\0".to_vec(), "not UTF-8"),
        (b"id,email,verified_at\n1,a@example.com,45322.4".to_vec(), "format the column as a date"),
        (b"PK\x03\x04".to_vec(), "save it as CSV"),
        (b"[{\"id\": 1,".to_vec(), "JSON is broken"),
        (format!("[{{\"id\": {}", "[".repeat(1_000_000)).into_bytes(), "JSON is broken"),
    ] {
        let said = import(&app, content, &[]).await.failed();
        assert!(said.contains(cause), "{said}");
    }
}
