//! `counterfoil dev`: the whole product on loopback, with no set-up.

mod inbox;
mod inbox_pages;
mod layout;
mod mail_server;
mod pages;
mod previews;
mod variables;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use counterfoil::postgres::PrivatePostgres;
use counterfoil_shared::settings::{self, Settings};
use counterfoil_shared::store::schema;
use counterfoil_shared::telemetry::logs;
use counterfoil_shared::use_cases::doctor;

use crate::relay::{self, Relay};
use crate::serve::{Role, Service, bind, on_stop_signal};
use inbox::Inbox;
pub use variables::Urls;
use variables::Variables;

pub async fn run(dir: &Path, role: Role, urls: Urls) -> Result<()> {
    let (mut variables, notices) = Variables::choose(settings::environment(), urls);
    notices.iter().for_each(|notice| eprintln!("{notice}"));
    let chosen = Settings::load::<()>(variables.all())?.0;
    ensure!(
        chosen.process.listen.ip().is_loopback(),
        "COUNTERFOIL_LISTEN must be a loopback address for `dev`, whose inbox shows every link to whoever asks"
    );
    logs::init(chosen.process.log_level, std::io::stderr);
    doctor::warn_about(&chosen);
    let stop = on_stop_signal()?;
    let (listener, any_port) = (bind(chosen.process.listen, "LISTEN")?, ([127, 0, 0, 1], 0).into());
    let mail_listener = bind(any_port, "LISTEN")?;
    let for_relay = |address| bind(address, "RELAY_LISTEN");
    let relay_listener = match chosen.relay.listen {
        Some(address) => for_relay(address)?,
        None => for_relay(relay::USUAL_ADDRESS).or_else(|_| for_relay(any_port))?,
    };
    let (url, relay) = (format!("http://{}", listener.local_addr()?), relay_listener.local_addr()?);

    std::fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let postgres = PrivatePostgres::start(&dir.join("postgres"), &[])?;
    std::fs::write(dir.join(".gitignore"), "*\n")?;
    let database_url = postgres.url("postgres");
    let keys = variables.complete(dir, &url, &database_url, mail_listener.local_addr()?)?;
    schema::migrate(&database_url.parse().map_err(anyhow::Error::msg)?, None).await?;

    let mut service = Service::new(variables.all(), role, |_| {})?;
    let inbox = Arc::new(Inbox::default());
    let observer = Arc::clone(&inbox);
    service.app.templates.observe(move |text, link, code| observer.expect(text, link, code));
    service.router = pages::add_to(service.router, &service.app, &inbox);
    tokio::spawn(mail_server::receive(mail_listener, inbox));
    variables.write_for_sam(&dir.join("sam-env.json"))?;

    tokio::spawn(Relay::new(&url, &chosen.relay)?.accept_until(relay_listener, stop.clone()));

    print!("{}", banner(&url, relay, &database_url, &keys, dir));
    service.run(listener, stop).await;
    Ok(())
}

fn banner(
    url: &str,
    relay: SocketAddr,
    database_url: &str,
    keys: &[String; 2],
    dir: &Path,
) -> String {
    let [key, admin_key] = keys;
    let request = r#"{"flow":"email_verification","user_id":"1","email":"someone@example.com"}"#;
    format!(
        "
Counterfoil is running. Its data is in {dir}, and Ctrl-C stops it.

  API       {url}
  Inbox     {url}/inbox
  Previews  {url}/previews
  Console   {url}/console
  SMTP      {relay}, as the user default, with the API key as its password
  Database  {database_url}
  API key   {key}
  Admin key {admin_key}

For explain, import and doctor:

  export COUNTERFOIL_PUBLIC_URL={url} COUNTERFOIL_API_KEY={key}

Ask for an email, then open the inbox:

  curl {url}/v1/auth-emails -H 'Authorization: Bearer {key}' -H 'Content-Type: application/json' -d '{request}'

",
        dir = dir.display()
    )
}
