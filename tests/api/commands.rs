//! Starting, stopping and setting up.

use nix::sys::signal::Signal;
use tokio::net::TcpStream;

use crate::harness::cluster::CLUSTER;
use crate::harness::command::{Launcher, Outcome};
use crate::harness::database::{Database, administer};
use crate::harness::*;

#[tokio::test]
async fn every_bad_or_unknown_setting_is_named_at_once_and_no_secret_is_shown() {
    let stage = Stage::new().await;
    let bad = [
        ("DATABASE_URL", "mysql://user:hunter2@localhost/db"),
        ("API_KEYS", "hunter2"),
        ("SUPPORT_KEYS", "hunter2"),
        ("TOKEN_KEYS", "hunter2"),
        ("SMTP_URL", "http://user:hunter2@localhost"),
        ("WEBHOOK_SECRETS", "hunter2"),
        ("WEBHOOK_URL", "ftp://localhost"),
        ("WEBHOOK_EVENTS", "user_sneezed"),
        ("PUBLIC_URL", "id.acme.test"),
        ("MAIL_FROM", "nobody"),
        ("PRODUCT_NAME", ""),
        ("LISTEN", "everywhere"),
        ("ALLOWED_REDIRECTS", "/relative"),
        ("CORS_ORIGINS", "app.acme.test"),
        ("TRUSTED_PROXY_HOPS", "-1"),
        ("IP_LIMIT", "60"),
        ("MAGIC_LINK_TTL", "soon"),
        ("PASSWORD_RESET_ON_RESEND", "both"),
        ("EMAIL_CHANGE_CONFIRM", "twice"),
        ("BLOCK_DISPOSABLE", "perhaps"),
        ("BRAND_COLOR", "red;}"),
        ("ARCHIVE_URL", "ftp://localhost"),
        ("TEMPLATES_DIR", "nowhere"),
        ("IP_LIMT", "60/1m"),
    ];
    let said = stage.launcher.run(&["serve"], &bad).await.failed();
    for (name, _) in bad {
        assert!(said.contains(&format!("COUNTERFOIL_{name} ")), "{name} is not named in {said}");
    }
    assert!(!said.contains("hunter2"), "{said}");
}

#[tokio::test]
async fn dotenv_and_plain_database_url_are_read_and_the_environment_wins() {
    let (db, launcher) = (Database::empty().await, Launcher::bare());
    assert!(launcher.run(&["migrate"], &[]).await.failed().contains("DATABASE_URL"));
    Outcome::of(launcher.command(&["migrate"], &[]).env("DATABASE_URL", db.url().as_str()))
        .await
        .succeeded();
    launcher.write(
        ".env",
        format!("# local\nCOUNTERFOIL_DATABASE_URL={}\nCOUNTERFOIL_CODE_TTL=soon\n", db.url()),
    );
    assert!(launcher.run(&["migrate"], &[]).await.failed().contains("CODE_TTL"));
    launcher.run(&["migrate"], &[("CODE_TTL", "5m")]).await.succeeded();
}

#[tokio::test]
async fn serve_is_unavailable_until_migrate_has_run_and_migrate_may_race_itself() {
    let (stage, db) = (Stage::new().await, Database::empty().await);
    let app = stage.start(&[("DATABASE_URL", db.url().as_str())]).await;
    app.open("/healthz").await.problem(503, "unavailable");
    app.get("/v1/users/ann").await.problem(503, "unavailable");

    let migrate = async |_| app.stage.launcher.run(&["migrate"], &[]).await.succeeded();
    futures_util::future::join_all((0..4).map(migrate)).await;
    app.open("/healthz").await.is(200);
    let token = app.sign_up("ann").await.token();
    assert_eq!(db.count("pg_class WHERE relnamespace = 'public'::regnamespace").await, 0);

    // As after a rollback to older code.
    db.change("INSERT INTO migrations (version) SELECT max(version) + 1 FROM migrations").await;
    migrate(0).await;
    app.open("/healthz").await.is(200);
    app.consume(&token).await.is(200);
}

#[tokio::test]
async fn an_owner_who_is_no_superuser_can_migrate_twice_and_serve() {
    let (stage, db) = (Stage::new().await, Database::empty().await);
    administer("CREATE ROLE mere_owner LOGIN CREATEROLE PASSWORD 'p@ss/word'").await;
    administer(&format!("ALTER DATABASE {} OWNER TO mere_owner", db.name)).await;
    let mut url = CLUSTER.direct_url(&db.name);
    url.set_username("mere_owner").unwrap();
    url.set_password(Some("p@ss/word")).unwrap();
    let settings = [("DATABASE_URL", url.as_str())];
    for _ in 0..2 {
        stage.launcher.run(&["migrate"], &settings).await.succeeded();
    }
    let app = stage.start(&settings).await;
    app.consume(&app.sign_up("ann").await.token()).await.is(200);
    app.delete("/v1/users/ann").await.is(204);
}

#[tokio::test]
async fn sigterm_finishes_the_requests_in_flight() {
    let mut app = App::start().await;
    let token = app.sign_up("ann").await.token();
    let _idle = TcpStream::connect(&app.address).await.unwrap();
    let lock = app.db().lock_user("ann").await;
    let in_flight = tokio::spawn(app.consume(&token).into_future());
    app.db().someone_waits_for_a_lock().await;

    app.signal(Signal::SIGTERM);
    until("the port to close", async || TcpStream::connect(&app.address).await.is_err()).await;
    lock.batch_execute("COMMIT").await.unwrap();
    in_flight.await.unwrap().is(200);
    assert!(app.server.ended().await.success());
    assert_eq!(app.db().count("users WHERE verified_at IS NOT NULL").await, 1);
}

#[tokio::test]
async fn a_worker_sends_what_an_api_queued_and_serves_no_api() {
    let app = Stage::new().await.start_as("api", &[]).await;
    let worker = app.stage.serve("worker", &[]).await;
    let token = app.sign_up("ann").await.token();
    worker.open("/healthz").await.is(200);
    worker.consume(&token).await.is(404);
}

#[tokio::test]
async fn a_port_that_is_taken_is_named() {
    let app = App::start().await;
    let said = app.stage.launcher.run(&["serve"], &[("LISTEN", &app.address)]).await.failed();
    assert!(said.contains(&app.address), "{said}");
}

#[tokio::test]
async fn keygen_prints_a_fresh_secret_that_works_as_a_key() {
    let launcher = Launcher::bare();
    let first = launcher.run(&["keygen"], &[]).await.succeeded();
    assert_ne!(first, launcher.run(&["keygen"], &[]).await.succeeded());
    let key = first.trim_end();
    let app = App::with(&[("API_KEYS", key), ("TOKEN_KEYS", key)]).await;
    app.open("/v1/events").bearer(key).await.is(200);
    assert!(app.cli(&["explain", "ann"]).await.failed().contains("API_KEY"));
}

#[tokio::test]
async fn completions_cover_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Launcher::bare().run(&["completions", shell], &[]).await.succeeded();
        for word in ["dev", "serve", "migrate", "keygen", "explain", "import", "doctor", "dry-run"]
        {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
}
