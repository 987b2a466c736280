//! `counterfoil import`: an export of users, streamed to the batch route.

mod columns;
mod csv_records;
mod json_records;
mod mongodb;
mod rows;
mod tally;
mod times;
mod user;
mod values;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Client;
use rows::{FileRow, Layout, Rows};
use tally::{ImportTally, RowResult};

const MOST_ROWS: usize = 1000;
/// Verifying locks each account, which takes the service longer than creating one.
const MOST_ROWS_TO_VERIFY: usize = 200;
/// Under the route's limit of 1 MiB by more than the longest row.
const MOST_BYTES: usize = 1000 * 1000;

#[derive(clap::Args)]
pub struct Arguments {
    /// CSV or JSON with an id and an address for each user, as your auth system exports it
    file: PathBuf,
    /// Check the file, and load nothing
    #[arg(long)]
    dry_run: bool,
    /// Also verify users who are already there, if the file says that the same address is verified
    #[arg(long)]
    verify_existing: bool,
    #[command(flatten)]
    layout: Layout,
}

#[derive(Deserialize)]
struct BatchAnswer {
    results: Vec<RowResult>,
}

struct Import {
    /// `None` in a dry run.
    client: Option<Client>,
    verify_existing: bool,
    tally: ImportTally,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { file: path, dry_run, verify_existing, layout } = arguments;
    let file = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left")?;
    let progress = ProgressBar::new(file.metadata()?.len()).with_style(style);
    let rows = Rows::open(progress.wrap_read(file), &layout)
        .with_context(|| path.display().to_string())?;
    progress.suspend(|| {
        if let Some(line) = rows.header_below_notes {
            eprintln!("Skipping what is above the header, which is row {line} of the file.");
        }
        rows.columns.remarks().iter().for_each(|remark| eprintln!("{remark}"));
    });
    let client = (!dry_run).then(Client::from_environment).transpose()?;
    let mut import = Import { client, verify_existing, tally: ImportTally::new(progress) };

    let outcome = import.load(rows).await;
    import.tally.print(dry_run, verify_existing);
    outcome.context("The import stopped, and is safe to run again")?;
    ensure!(
        import.tally.counts.refused == 0,
        "Mend the refused rows and run it again. Users that exist are left as they are."
    );
    Ok(())
}

impl Import {
    async fn load(&mut self, mut rows: Rows) -> Result<()> {
        let most_rows = if self.verify_existing { MOST_ROWS_TO_VERIFY } else { MOST_ROWS };
        let (mut batch, mut bytes) = (Vec::new(), 0);
        loop {
            match rows.next() {
                Ok(Some(row)) => {
                    bytes += row.user.as_ref().map_or(0, |user| user.row.to_string().len() + 1);
                    batch.push(row);
                }
                end => return self.send(batch).await.and(end.map(drop)),
            }
            if batch.len() == most_rows || bytes > MOST_BYTES {
                self.send(std::mem::take(&mut batch)).await?;
                bytes = 0;
            }
        }
    }

    async fn send(&mut self, batch: Vec<FileRow>) -> Result<()> {
        let users: Vec<&Value> =
            batch.iter().flat_map(|row| &row.user).map(|user| &user.row).collect();
        let mut results = Vec::new();
        if let Some(client) = &self.client {
            let body = json!({ "users": users, "verify_existing": self.verify_existing });
            results = client.post::<BatchAnswer>(&["users", "batch"], &body).await?.results;
            ensure!(results.len() == users.len(), "the service did not answer for every row");
        }
        let mut results = results.into_iter();
        for FileRow { line, user } in batch {
            match user {
                Ok(user) => self.tally.count(line, &user, results.next()),
                Err(refusal) => self.tally.refuse(line, refusal),
            }
        }
        Ok(())
    }
}
