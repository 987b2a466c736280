//! Going back to a backup, made with `pg_dump`.

use tokio::process::Command;

use crate::harness::cluster::CLUSTER;
use crate::harness::command::Outcome;
use crate::harness::database::Database;
use crate::harness::*;

/// A new database that holds what the application's holds now.
async fn backup(app: &App) -> Database {
    let copy = Database::empty().await;
    let dump = app.stage.launcher.write("backup.sql", app.db().dump().await);
    let mut psql = Command::new(counterfoil::postgres::program("psql").unwrap());
    psql.args(["-X", "-v", "ON_ERROR_STOP=1", "-f"]).arg(dump);
    Outcome::of(psql.arg(CLUSTER.direct_url(&copy.name).as_str())).await.succeeded();
    copy
}

/// Swaps the backup in, and serves from it.
async fn go_back(app: &mut App, backup: Database) {
    app.server.stop().await;
    app.stage.launcher.set(&[("DATABASE_URL", backup.url().as_str())]);
    app.stage.db = backup;
    app.server = app.stage.serve("all", &[]).await;
}

async fn after_restore(app: &App) -> String {
    app.stage.launcher.run(&["after-restore"], &[]).await.succeeded()
}

async fn cursor(app: &App) -> String {
    text(&app.get("/v1/events?limit=1000").await.json(200)["next_cursor"]).to_owned()
}

#[tokio::test]
async fn no_link_or_code_from_before_works_and_each_has_a_receipt_that_says_why() {
    let mut app = App::with(NO_COOLDOWN).await;
    let verification = app.sign_up("bob").await;
    for user_id in ["ann", "cat"] {
        app.create_verified(user_id).await;
    }
    let reset = app.send(RESET, "ann", PLAIN).await;
    let magic = app.send(MAGIC, "ann", json!({"method": "code"})).await;
    let change = app.send(CHANGE, "cat", json!({"new_email": "moved@acme.test"})).await;
    app.press(&change.token()).await.is(200);
    let undo = app.newest_email(UNDO, "cat").await;
    let backup = backup(&app).await;
    app.redeem(RESET, &reset.token()).await.is(200);
    go_back(&mut app, backup).await;
    app.inspect(RESET, &reset.token()).await.is(200);

    assert!(after_restore(&app).await.contains("revoked: 4\n"));
    assert_eq!(app.redeem(RESET, &reset.token()).await.reason(), "revoked");
    assert_eq!(app.redeem_code(MAGIC, "ann", magic.code()).await.reason(), "revoked");
    app.consume(&verification.token()).await.problem(400, "invalid_token");
    for (user_id, email) in
        [("bob", &verification), ("ann", &reset), ("ann", &magic), ("cat", &undo)]
    {
        assert_eq!(app.token_state(email.receipt_id()).await, "revoked");
        let receipts = app.receipts(user_id).await;
        let about = receipts.iter().find(|it| it["supersedes_receipt_id"] == email.receipt_id());
        let about = about.unwrap();
        assert_eq!(about["decision"], "invalidated");
        assert_eq!(about["policy_snapshot"]["cause"], "restored");
    }
    // The undo link held the old address, and holds it no longer.
    app.put("/v1/users/dan", json!({"email": "cat@acme.test"})).await.is(201);

    assert!(after_restore(&app).await.contains("revoked: 0\n"));
    let fresh = app.send(RESET, "ann", PLAIN).await;
    app.redeem(RESET, &fresh.token()).await.is(200);
}

#[tokio::test]
async fn no_grant_is_repeated_and_a_repeated_request_gets_a_working_email() {
    let mut app = App::with(NO_COOLDOWN).await;
    app.create_verified("ann").await;
    let magic = app.send(MAGIC, "ann", json!({"binding": BINDING})).await;
    let redeem = |app: &App| app.redeem_bound(MAGIC, &magic.token(), BINDING);
    redeem(&app).idempotent("redeem").await.is(200);
    let first = app.ask(RESET, "ann", PLAIN).idempotent("ask").await.json(201);
    let backup = backup(&app).await;
    go_back(&mut app, backup).await;
    after_restore(&app).await;

    assert_eq!(redeem(&app).idempotent("redeem").await.reason(), "used");
    assert_eq!(redeem(&app).await.reason(), "used");
    let second = app.ask(RESET, "ann", PLAIN).idempotent("ask").await.json(201);
    assert_ne!(second["receipt_id"], first["receipt_id"]);
    app.redeem(RESET, &app.email(text(&second["receipt_id"])).await.token()).await.is(200);
}

#[tokio::test]
async fn a_reader_that_is_ahead_is_told_and_then_misses_nothing_new() {
    let mut app = App::start().await;
    app.create_verified("ann").await;
    let backups = [backup(&app).await, backup(&app).await];
    // Twice, since the second backup is from before the first repair.
    for backup in backups {
        app.sign_up("lost").await;
        app.settle("lost").await;
        let after = format!("after={}", cursor(&app).await);
        assert_eq!(app.events(&after).await, [] as [Value; 0]);
        go_back(&mut app, backup).await;
        app.get(&format!("/v1/events?{after}")).await.blames("restore");

        after_restore(&app).await;
        assert_eq!(app.events(&after).await, [] as [Value; 0]);
        app.update("ann", json!({"suspended": true})).await;
        assert_eq!(column(&app.events(&after).await.into(), "type"), ["user_suspended"]);
    }
}

#[tokio::test]
async fn every_page_of_a_large_backup_is_revoked() {
    let app = Stage::new().await.start_as("api", &[]).await;
    for round in 0..21 {
        let ask = |n| {
            let user_id = format!("user-{round}-{n}");
            app.ask(VERIFICATION, &user_id, json!({"email": address_of(&user_id)}))
        };
        assert_eq!(count_status(&race(50, ask).await, 201), 50);
    }
    assert!(after_restore(&app).await.contains("revoked: 1050\n"));
    assert_eq!(app.db().count("email_verification_tokens WHERE ended_at IS NULL").await, 0);
    assert_eq!(app.db().count("auth_email_attempts WHERE decision = 'invalidated'").await, 1050);
}

#[tokio::test]
async fn a_copy_of_production_under_only_send_to_mails_nobody_else() {
    let mut app = App::with(NO_COOLDOWN).await;
    let people =
        [("real", "real@acme.test"), ("ann", "Ann@acme.test"), ("qa", "qa@eu.staging.test")];
    for (user_id, email) in people {
        app.create(user_id, json!({"email": email, "verified": true})).await;
    }
    let change = app.send(CHANGE, "real", json!({"new_email": "moved@staging.test"})).await;
    app.server.stop().await;
    app.server = app.stage.serve("api", &[]).await;
    let waiting = race(30, |n| app.invite(&format!("guest{n}@acme.test"), PLAIN)).await;
    app.ask(RESET, "real", PLAIN).await.is(201);
    let (backup, already_sent) = (backup(&app).await, app.smtp().traffic().recipients.len());
    app.stage.launcher.set(&[("ONLY_SEND_TO", "staging.test, ANN@acme.test")]);
    go_back(&mut app, backup).await;

    let skipped = app.delivery(text(&waiting[29].json(201)["receipt_id"]), "skipped").await;
    assert_eq!(skipped["reason"], "address_policy");
    for (user_id, email) in people {
        let expected = if user_id == "real" { "suppressed_address_policy" } else { "queued" };
        let (new_id, new_email) =
            (format!("new-{user_id}"), email.replace("real@", "real2@").replace("qa@", "qa2@"));
        let scope = json!({"scope": "payment"});
        let content = json!({"subject": "Hello", "text": "Hello"});
        let mut requests = vec![
            app.ask(RESET, user_id, PLAIN),
            app.ask(MAGIC, user_id, PLAIN),
            app.ask(STEP_UP, user_id, scope),
            app.ask("password_changed", user_id, PLAIN),
            app.invite(email, PLAIN),
            app.ask_address(RESET, email, json!({"external_link": LANDING, "verified": true})),
            app.post(AUTH_EMAILS, json!({"email": email, "content": content})),
        ];
        if user_id != "ann" {
            requests.push(app.ask(CHANGE, "ann", json!({"new_email": format!("x{new_email}")})));
            requests.push(app.ask(VERIFICATION, &new_id, json!({"email": new_email})));
        }
        for request in requests {
            assert_eq!(request.decision().await, expected);
        }
    }
    app.resend("real2@acme.test").await.is(202);
    app.redeem(CHANGE, &change.token()).await.is(200);
    let undo = app.receipts("real").await.into_iter().find(|it| it["flow"] == UNDO).unwrap();
    assert_eq!(undo["decision"], "suppressed_address_policy");
    assert!(app.timeline("real").await.to_string().contains("ONLY_SEND_TO"));

    let unfinished = "outbox WHERE state IN ('pending', 'sending')";
    until("an empty outbox", async || app.db().count(unfinished).await == 0).await;
    let recipients = &app.smtp().traffic().recipients[already_sent..];
    let is_listed = |it: &String| it == "Ann@acme.test" || it.ends_with("@eu.staging.test");
    assert!(recipients.len() == 16 && recipients.iter().all(is_listed), "{recipients:?}");
    assert!(app.get("/v1/doctor").await.body.contains("ONLY_SEND_TO is on"));
}
