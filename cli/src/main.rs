//! The `counterfoil` command.

mod audit;
mod client;
mod database;
mod dev;
mod doctor;
mod dotenv;
mod explain;
mod feedback;
mod import;
mod keys;
mod relay;
mod serve;
mod table;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use counterfoil_shared::entropy::generate_secret;

use serve::Role;

/// Verification, password reset, magic link and address change emails that act once and leave a receipt.
///
/// Settings are COUNTERFOIL_* variables, from the environment or from a .env file in this folder.
#[derive(Parser)]
#[command(name = "counterfoil", version)]
enum Command {
    /// Run everything on this machine, with a private database and an inbox page
    Dev {
        /// Where the database and the keys are kept between runs
        #[arg(long, default_value = ".counterfoil")]
        dir: PathBuf,
        /// With `api`, emails stay queued, for a Lambda function to send
        #[arg(long, value_enum, default_value_t)]
        role: Role,
        #[command(flatten)]
        urls: dev::Urls,
    },
    /// Run the API and the workers, on your own PostgreSQL and mail provider
    Serve {
        #[arg(long, value_enum, default_value_t)]
        role: Role,
    },
    /// Take emails by SMTP from software that writes its own, and hand them to the service
    Relay,
    /// Bring the database schema up to date
    Migrate,
    /// Make a restored backup safe: revoke every link and code, and move the event feed on
    AfterRestore,
    /// Print a fresh secret, fit for API_KEYS, ADMIN_KEYS, SUPPORT_KEYS or TOKEN_KEYS
    Keygen,
    /// Tell what happened to someone's emails
    Explain {
        /// An address, a user id, a receipt id, or the reference from an error page
        query: String,
        /// Print the timelines as JSON
        #[arg(long)]
        json: bool,
    },
    /// List, create or revoke stored keys. COUNTERFOIL_API_KEY must be an admin key
    Keys {
        #[command(subcommand)]
        action: Option<keys::Action>,
    },
    /// Print who read or changed what, newest first. COUNTERFOIL_API_KEY must be an admin key
    Audit(audit::Arguments),
    /// Load existing users from a CSV file, without sending any email
    Import(import::Arguments),
    /// Check the settings, database, schema, transports, DNS and backlog
    Doctor(doctor::Arguments),
    /// Post a bounce or abuse message from standard input, for a mail server's pipe
    Feedback,
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let is_closed_pipe = |error: &anyhow::Error| {
        error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
    };
    match run(Command::parse()) {
        Err(error) if !is_closed_pipe(&error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Dev { dir, role, urls } => with_settings(dev::run(&dir, role, urls)),
        Command::Serve { role } => with_settings(serve::run(role)),
        Command::Relay => with_settings(relay::run()),
        Command::Migrate => with_settings(database::migrate()),
        Command::AfterRestore => with_settings(database::after_restore()),
        Command::Explain { query, json } => with_settings(explain::run(&query, json)),
        Command::Import(arguments) => with_settings(import::run(arguments)),
        Command::Keys { action } => with_settings(keys::run(action)),
        Command::Audit(arguments) => with_settings(audit::run(arguments)),
        Command::Doctor(arguments) => with_settings(doctor::run(arguments)),
        Command::Feedback => std::process::exit(feedback::run()),
        Command::Keygen => Ok(writeln!(std::io::stdout(), "{}", generate_secret())?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "counterfoil", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}

/// `.env` goes into the environment first, while this is the only thread.
fn with_settings(command: impl Future<Output = Result<()>>) -> Result<()> {
    dotenv::load()?;
    tokio::runtime::Runtime::new()?.block_on(command)
}
