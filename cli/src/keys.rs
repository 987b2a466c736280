//! `counterfoil keys`.

use std::io::{self, Write};

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::client::Client;
use crate::table;

const FIELDS: &[&str] =
    &["id", "name", "role", "brand", "created_at", "expires_at", "last_used_at"];

#[derive(clap::Subcommand)]
pub enum Action {
    /// List them, newest first. This is the default
    List {
        /// Print one line of JSON for each
        #[arg(long)]
        json: bool,
    },
    /// Make one, and print its secret, which cannot be read again
    Create {
        /// Whose it is, as the audit trail will show it
        name: String,
        /// application, support, feedback, metrics or admin
        #[arg(long)]
        role: String,
        /// Let it see nothing of any other brand
        #[arg(long)]
        brand: Option<String>,
        /// A time such as 2030-01-31T18:00:00Z
        #[arg(long)]
        expires_at: Option<Timestamp>,
    },
    /// Have every process refuse one within 10 seconds
    Revoke {
        /// Its id, or its name if no other has that
        key: String,
        /// For the audit trail
        #[arg(long)]
        reason: Option<String>,
    },
}

pub async fn run(action: Option<Action>) -> Result<()> {
    let client = Client::from_environment()?;
    let all = || client.list(&["keys"], &[], "keys", usize::MAX);
    match action.unwrap_or(Action::List { json: false }) {
        Action::List { json } => table::print(&all().await?, FIELDS, json)?,
        Action::Create { name, role, brand, expires_at } => {
            let wanted =
                json!({ "name": name, "role": role, "brand": brand, "expires_at": expires_at });
            let key: Value = client.post(&["keys"], &wanted).await?;
            let [id, secret] =
                ["id", "secret"].map(|field| key[field].as_str().unwrap_or_default());
            eprintln!("Created the key {id}. Its secret is shown this once.");
            writeln!(io::stdout(), "{secret}")?;
        }
        Action::Revoke { key, reason } => {
            let mut meant = all().await?;
            meant.retain(|it| it["id"] == key || it["name"] == key);
            let id = match &meant[..] {
                [one] => one["id"].as_str().unwrap_or_default(),
                [] => bail!(
                    "No stored key has that id or name. One from a setting is revoked by removing it there."
                ),
                several => bail!("{} keys have that name, so give the id.", several.len()),
            };
            client.delete(&["keys", id], &json!({ "reason": reason })).await?;
            eprintln!("Revoked the key {id}.");
        }
    }
    Ok(())
}
