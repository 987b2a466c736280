//! Loading the users that an application already has.

use crate::harness::command::Outcome;
use crate::harness::*;

const BATCH: &str = "/v1/users/batch";

pub async fn import(app: &App, csv: impl AsRef<[u8]>, flags: &[&str]) -> Outcome {
    let file = app.stage.launcher.write("users.csv", csv);
    app.cli(&[&["import", file.to_str().unwrap()], flags].concat()).await
}

pub async fn states(app: &App, user_ids: &[&str]) -> Vec<Value> {
    futures_util::future::join_all(
        user_ids.iter().map(async |id| app.user(id).await["state"].take()),
    )
    .await
}

#[tokio::test]
async fn a_batch_answers_for_each_row_in_order_and_changes_no_known_user() {
    let app = App::start().await;
    let ann = app.create("ann", PLAIN).await;
    let events = app.events("").await;
    let users = json!([
        {"user_id": 1, "email": "one@acme.test", "verified_at": "2020-01-02T05:04:05+02:00"},
        {"user_id": "ann", "email": "other@acme.test", "suspended": true},
        {"user_id": "2", "email": "ANN@acme.test"},
        {"user_id": "3", "email": "not an address"},
        {"user_id": "4", "email": "one@acme.test"},
        {"user_id": "1", "email": "again@acme.test"},
        {"user_id": "a/b", "email": "slash@acme.test"},
        {"user_id": "5", "email": "five@acme.test", "suspended": true},
    ]);
    let results = app.post(BATCH, json!({"users": users})).await.json(200)["results"].take();
    assert_eq!(column(&results, "user_id")[..6], ["1", "ann", "2", "3", "4", "1"]);
    let expected =
        ["created", "exists", "refused", "refused", "refused", "exists", "refused", "created"];
    assert_eq!(column(&results, "result"), expected);
    let codes = json!([
        null,
        null,
        "email_taken",
        "invalid_email",
        "email_taken",
        null,
        "invalid_request",
        null
    ]);
    assert_eq!(Value::from(column(&results, "code")), codes);

    assert_eq!(time(&app.user("1").await["verified_at"]), time(&json!("2020-01-02T03:04:05Z")));
    assert_eq!(states(&app, &["1", "5"]).await, ["verified", "suspended"]);
    assert_eq!(app.user("ann").await, ann);
    assert_eq!(app.events("").await, events);
    assert_eq!(app.db().count("outbox").await, 0);
}

#[tokio::test]
async fn a_batch_takes_1000_users_and_two_at_once_create_each_user_once() {
    let app = App::start().await;
    let users = |count: usize| {
        (0..count).map(|n| json!({"user_id": n, "email": format!("u{n}@acme.test")}))
    };
    app.post(BATCH, json!({"users": users(1001).collect::<Value>()})).await.blames("users");
    let answers =
        race(2, |_| app.post(BATCH, json!({"users": users(1000).collect::<Value>()}))).await;
    let results: Vec<_> =
        answers.iter().flat_map(|it| column(&it.json(200)["results"], "result")).collect();
    for result in ["created", "exists"] {
        assert_eq!(results.iter().filter(|it| *it == result).count(), 1000, "{result}");
    }
}

#[tokio::test]
async fn a_huge_or_deep_row_is_refused_and_stops_no_other() {
    let app = App::start().await;
    let (huge, deep) = (r#"{"a":{}},"#.repeat(5000), "[".repeat(500) + &"]".repeat(500));
    let good = json!({"user_id": 1, "email": "one@acme.test"});
    let body = format!(r#"{{"users": [{{"user_id": [{huge} 1]}}, {deep}, {good}]}}"#);
    let call = app.request(reqwest::Method::POST, BATCH).bearer(API_KEY);
    let results = call.body("application/json", body).await.json(200)["results"].take();
    assert_eq!(column(&results, "result"), ["refused", "refused", "created"]);
    assert!(results[0]["detail"].to_string().contains("16 KiB"), "{results}");
    app.post(BATCH, json!({"users": good})).await.blames("users");
}

#[tokio::test]
async fn a_postgresql_export_loads_and_is_safe_to_load_again() {
    let app = App::start().await;
    let csv = "user_id,bio,email,verified_at,suspended\n\
        1,\"two\nlines, \"\"quoted\"\"\",one@acme.test,2020-01-02 05:04:05.123456+02,f\n\
        2,,two@acme.test,,t\n\
        3,,three@acme.test,2020-01-02 03:04:05,\n";
    import(&app, csv, &["--dry-run"]).await.succeeded();
    assert_eq!(app.db().count("users").await, 0);
    for _ in 0..2 {
        import(&app, csv, &[]).await.succeeded();
        assert_eq!(states(&app, &["1", "2", "3"]).await, ["verified", "suspended", "verified"]);
    }
    assert_eq!(app.user("1").await["verified_at"], "2020-01-02T03:04:05.123456Z");
    assert_eq!(app.db().count("outbox").await + app.db().count("events").await, 0);
}

#[tokio::test]
async fn spreadsheet_exports_load() {
    let app = App::start().await;
    let utf16 = "\u{feff}user_id\temail\tverified\r\n5\tfive@acme.test\t1\r\n".encode_utf16();
    for csv in [
        "\u{feff}Email,User_ID,Verified\r\none@acme.test,1,TRUE\r\n two@acme.test ,2,FALSE\r\n,,\r\n".into(),
        "user_id;email;verified\r\n3;three@acme.test;yes\r\n".into(),
        b"user_id,email,name\n4,four@acme.test,Andr\xe9".to_vec(),
        utf16.flat_map(u16::to_le_bytes).collect(),
    ] {
        import(&app, csv, &[]).await.succeeded();
    }
    let expected = ["verified", "unverified", "verified", "unverified", "verified"];
    assert_eq!(states(&app, &["1", "2", "3", "4", "5"]).await, expected);
}

#[tokio::test]
async fn each_bad_row_is_reported_by_line_and_the_rest_load() {
    let app = App::start().await;
    let mut csv = "user_id,email,verified,note\na,a@acme.test,t,\"two\nlines\"\nb,nonsense,t,\nc,c@acme.test,perhaps,\nd\n".to_owned();
    csv.extend((0..2100).map(|n| format!("{n},u{n}@acme.test,f,\n")));
    csv += "e,A@acme.test,f,\nf,f@acme.test,t,\n";
    let lines_named = |said: String| {
        let numbers = said
            .split("line ")
            .skip(1)
            .map(|rest| rest.split(|it: char| !it.is_ascii_digit()).next());
        let mut numbers: Vec<u32> = numbers.filter_map(|digits| digits?.parse().ok()).collect();
        numbers.sort();
        numbers
    };
    assert_eq!(lines_named(import(&app, &csv, &["--dry-run"]).await.failed())[..3], [4, 5, 6]);
    assert_eq!(lines_named(import(&app, &csv, &[]).await.failed()), [4, 5, 6, 2107]);
    assert_eq!(app.db().count("users").await, 2102);
}

#[tokio::test]
async fn a_file_that_cannot_be_used_says_why() {
    let app = App::start().await;
    assert!(import(&app, "user_id,name\n1,Ann\n", &[]).await.failed().contains("email"));
    assert!(import(&app, "", &[]).await.failed().contains("user_id"));
    assert!(app.cli(&["import", "missing.csv"]).await.failed().contains("missing.csv"));
}

#[tokio::test]
async fn what_is_left_out_is_said() {
    let app = App::start().await;
    let csv = "userId,email,emailVerified,is_suspended,banned\n\
        1,one@acme.test,t,f,t\n2,two@acme.test,f,t,t\n1,other@acme.test,t,f,t\n";
    let said = import(&app, csv, &[]).await.stderr;
    assert!(said.contains(r#"columns ["banned"]"#) && said.contains("line 4: "), "{said}");
    assert_eq!(states(&app, &["1", "2"]).await, ["verified", "suspended"]);
}

#[tokio::test]
async fn a_second_run_verifies_more_users_than_fit_a_batch_with_one_event_each() {
    let app = App::start().await;
    let rows: String = (0..450).map(|n| format!("{n},u{n}@acme.test,t\n")).collect();
    let csv = format!("id,email,ok\n{rows}0,u0@acme.test,t\n");
    import(&app, &csv, &[]).await.succeeded();
    let said = import(&app, &csv, &["--column", "verified=ok", "--verify-existing"]).await;
    assert_eq!(said.succeeded(), "0 created, 450 now verified, 1 already there, 0 refused.\n");
    assert_eq!(app.db().count("events").await, 450);
}

#[tokio::test]
async fn a_batch_that_verifies_is_replayed_and_a_conflict_verifies_nobody() {
    let app = App::start().await;
    import(&app, "id,email\n1,u1@acme.test\n2,u2@acme.test\n", &[]).await.succeeded();
    let verify = |id: u8| {
        let user = json!({"user_id": id, "email": format!("u{id}@acme.test"), "verified_at": "2020-01-02T00:00:00Z"});
        app.post(BATCH, json!({"users": [user], "verify_existing": true})).idempotent("one")
    };
    for _ in 0..2 {
        assert_eq!(verify(1).await.json(200)["results"][0]["result"], "verified");
    }
    verify(2).await.problem(409, "idempotency_conflict");
    assert_eq!(states(&app, &["1", "2"]).await, ["verified", "unverified"]);
}
