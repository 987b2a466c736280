//! `counterfoil audit`.

use std::num::NonZero;

use anyhow::Result;

use crate::client::Client;
use crate::table;

const FIELDS: &[&str] = &[
    "created_at",
    "key",
    "actor",
    "action",
    "user_id",
    "receipt_id",
    "suppression_id",
    "target_key",
    "brand",
    "reason",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Only what the key of this name did
    #[arg(long)]
    key: Option<String>,
    /// Only this action, such as read_timeline or lift_suppression
    #[arg(long)]
    action: Option<String>,
    /// Only what concerned this user
    #[arg(long)]
    user_id: Option<String>,
    /// How many entries to print at most
    #[arg(long, default_value = "100")]
    limit: NonZero<usize>,
    /// Print one line of JSON for each
    #[arg(long)]
    json: bool,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { key, action, user_id, limit, json } = arguments;
    let filters = [("key", &key), ("action", &action), ("user_id", &user_id)];
    let query: Vec<_> =
        filters.into_iter().filter_map(|(name, it)| Some((name, it.as_deref()?))).collect();
    let entries =
        Client::from_environment()?.list(&["audit"], &query, "entries", limit.get()).await?;
    Ok(table::print(&entries, FIELDS, json)?)
}
