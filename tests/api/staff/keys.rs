//! Making, using and revoking stored keys.

use std::time::Duration;

use super::BRANDS;
use crate::harness::command::Launcher;
use crate::harness::database::dump_holds;
use crate::harness::*;

const WHO: &str = "GET /v1/whoami";

#[tokio::test]
async fn a_key_works_on_every_process_until_it_is_revoked() {
    let app = App::start().await;
    let other = app.stage.serve("api", &[]).await;
    let wanted = json!({"name": " Shop ", "role": "application"});
    let made = app.with_key(ADMIN_KEY, "POST /v1/keys", wanted).await.json(201);
    let (secret, revoke) =
        (text(&made["secret"]), format!("DELETE /v1/keys/{}", text(&made["id"])));

    let request = json!({"flow": VERIFICATION, "user_id": "ann", "email": "ann@acme.test"});
    assert_eq!(
        other.with_key(secret, "POST /v1/auth-emails", request).await.json(201)["asked_by"],
        "Shop"
    );
    assert_eq!(app.ask(RESET, "ann", PLAIN).await.json(201)["asked_by"], "API_KEYS[1]");
    let listed = app.with_key(ADMIN_KEY, "GET /v1/keys", PLAIN).await.json(200);
    assert!(listed["keys"][0]["last_used_at"].is_string() && !listed.to_string().contains(secret));
    assert!(!dump_holds(&app.db().dump().await, secret) && !other.log().contains(secret));

    app.with_key(secret, WHO, PLAIN).await.is(200);
    app.with_key(ADMIN_KEY, &revoke, PLAIN).await.is(204);
    app.with_key(secret, WHO, PLAIN).await.is(401);
    tokio::time::sleep(Duration::from_secs(9)).await;
    other.with_key(secret, WHO, PLAIN).await.is(401);
    app.with_key(ADMIN_KEY, &revoke, PLAIN).await.is(404);
}

#[tokio::test]
async fn a_key_stops_at_its_expiry_even_while_it_is_remembered() {
    let app = App::start().await;
    let expires_at = jiff::Timestamp::now() + Duration::from_secs(4);
    let wanted = json!({"name": "Temp", "role": "support", "expires_at": expires_at});
    let made = app.with_key(ADMIN_KEY, "POST /v1/keys", wanted).await.json(201);
    app.with_key(text(&made["secret"]), WHO, PLAIN).await.is(200);
    tokio::time::sleep(Duration::from_secs(4)).await;
    app.with_key(text(&made["secret"]), WHO, PLAIN).await.is(401);
}

#[tokio::test]
async fn neither_a_remembered_key_nor_one_of_another_form_is_looked_up() {
    let app = App::start().await;
    let secret = app.make_key("support", None).await;
    app.with_key(&secret, WHO, PLAIN).await.is(200);
    app.db().run("ALTER TABLE api_keys RENAME TO hidden").await;
    app.with_key(&secret, WHO, PLAIN).await.is(200);
    app.with_key("made-up", WHO, PLAIN).await.is(401);
}

#[tokio::test]
async fn made_up_keys_share_a_few_statements() {
    let app = App::start().await;
    let count = "CREATE TABLE lookups (at timestamptz);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN INSERT INTO counterfoil.lookups VALUES (clock_timestamp()); RETURN NULL; END';
        CREATE TRIGGER noted BEFORE UPDATE ON api_keys EXECUTE FUNCTION note()";
    app.db().run(count).await;
    for round in 0..4 {
        let answers = race(25, |n| app.with_key(&format!("cfk_{round}{n:063}"), WHO, PLAIN)).await;
        assert_eq!(count_status(&answers, 401), 25);
    }
    assert!(app.db().count("lookups").await >= 4);
    let close = "lookups a, lookups b WHERE b.at > a.at AND b.at < a.at + interval '100 ms'";
    assert_eq!(app.db().count(close).await, 0);
}

#[tokio::test]
async fn a_bad_key_is_refused_with_its_cause() {
    let app = Stage::with_templates(BRANDS).await.start(&[]).await;
    for (fields, field) in [
        (json!({"name": " "}), "name"),
        (json!({"name": "a\nb"}), "name"),
        (json!({"name": "API_KEYS[1]"}), "name"),
        (json!({"role": "root"}), "role"),
        (json!({"role": "admin", "brand": "globex"}), "brand"),
        (json!({"brand": "hooli"}), "brand"),
        (json!({"expires_at": "2020-01-01T00:00:00Z"}), "expires_at"),
    ] {
        let wanted = merged(json!({"name": "Ann", "role": "support"}), fields);
        app.with_key(ADMIN_KEY, "POST /v1/keys", wanted).await.blames(field);
    }
    assert_eq!(app.audit("").await, json!([]));
}

#[tokio::test]
async fn the_commands_make_list_and_revoke_keys_and_print_the_trail() {
    let app = App::start().await;
    let (url, launcher) = (format!("http://{}", app.address), Launcher::bare());
    let run = async |line: &str| {
        let arguments: Vec<_> = line.split(' ').collect();
        launcher.run(&arguments, &[("PUBLIC_URL", &url), ("API_KEY", ADMIN_KEY)]).await
    };
    let secret = run("keys create Sam --role support").await.succeeded();
    app.with_key(secret.trim(), "POST /v1/search", json!({"query": "ann"})).await.is(200);
    assert!(run("keys").await.succeeded().contains("Sam   support"));
    assert!(run("keys revoke Kim").await.failed().contains("No stored key"));
    run("keys revoke Sam --reason Left").await.succeeded();
    assert_eq!(run("keys list --json").await.succeeded(), "");

    let trail = run("audit").await.succeeded();
    let actions: Vec<_> =
        trail.lines().map(|line| line.split_whitespace().nth(2).unwrap()).collect();
    assert_eq!(actions, ["ACTION", "revoke_key", "search", "create_key"]);
    assert_eq!(run("audit --key Sam --json").await.succeeded().lines().count(), 1);
    assert!(app.cli(&["keys"]).await.failed().contains("not open to application keys"));
}
