//! `counterfoil import`: a CSV file, streamed to the batch route.

mod columns;
mod rows;
mod values;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Client;
use rows::{Row, Rows};

const MOST_ROWS: usize = 1000;
/// Under the route's limit of 1 MiB by more than the longest row.
const MOST_BYTES: usize = 1000 * 1000;

#[derive(Deserialize)]
struct Answer {
    results: Vec<RowResult>,
}

#[derive(Deserialize)]
struct RowResult {
    result: String,
    detail: Option<String>,
}

struct Import {
    /// `None` in a dry run.
    client: Option<Client>,
    progress: ProgressBar,
    accepted: u64,
    existing: u64,
    refused: u64,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// With the columns user_id and email, and optionally verified, verified_at and suspended
    file: PathBuf,
    /// Check the file, and load nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(Arguments { file: path, dry_run }: Arguments) -> Result<()> {
    let file = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left")?;
    let progress = ProgressBar::new(file.metadata()?.len()).with_style(style);
    let rows = Rows::open(progress.wrap_read(file)).with_context(|| path.display().to_string())?;
    if !rows.columns.ignored.is_empty() {
        progress.suspend(|| eprintln!("Ignoring the columns {:?}.", rows.columns.ignored));
    }
    let client = (!dry_run).then(Client::from_environment).transpose()?;
    let mut import = Import { client, progress, accepted: 0, existing: 0, refused: 0 };

    let outcome = import.load(rows).await;
    import.progress.finish_and_clear();
    let Import { accepted, existing, refused, .. } = import;
    if dry_run {
        println!(
            "{accepted} well formed, {refused} refused. Nothing was loaded, or compared with existing users."
        );
    } else {
        println!("{accepted} created, {existing} already there, {refused} refused.");
    }
    outcome.context("The import stopped, and is safe to run again")?;
    ensure!(
        refused == 0,
        "Mend the refused rows and run it again. Users that exist are left as they are."
    );
    Ok(())
}

impl Import {
    async fn load(&mut self, mut rows: Rows<impl std::io::Read>) -> Result<()> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        loop {
            match rows.next() {
                Ok(Some(row)) => {
                    bytes += row.user.as_ref().map_or(0, |user| user.to_string().len() + 1);
                    batch.push(row);
                }
                end => return self.send(batch).await.and(end.map(drop)),
            }
            if batch.len() == MOST_ROWS || bytes > MOST_BYTES {
                self.send(std::mem::take(&mut batch)).await?;
                bytes = 0;
            }
        }
    }

    async fn send(&mut self, batch: Vec<Row>) -> Result<()> {
        let users: Vec<&Value> = batch.iter().flat_map(|row| &row.user).collect();
        let mut results = Vec::new();
        if let Some(client) = &self.client {
            results = client
                .post::<Answer>(&["users", "batch"], &json!({ "users": users }))
                .await?
                .results;
            ensure!(results.len() == users.len(), "the service did not answer for every row");
        }
        let mut results = results.into_iter();
        for Row { line, user } in batch {
            match user.map(|_| results.next()) {
                Err(cause) => self.refuse(line, &cause),
                Ok(Some(row)) if row.result == "refused" => {
                    self.refuse(line, &row.detail.unwrap_or_default())
                }
                Ok(Some(row)) if row.result == "exists" => {
                    self.existing += 1;
                    row.detail.iter().for_each(|detail| self.tell(line, detail));
                }
                Ok(_) => self.accepted += 1,
            }
        }
        Ok(())
    }

    fn refuse(&mut self, line: u64, cause: &str) {
        self.refused += 1;
        self.tell(line, cause);
    }

    fn tell(&self, line: u64, text: &str) {
        self.progress.suspend(|| eprintln!("line {line}: {text}"));
    }
}
