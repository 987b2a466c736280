//! `counterfoil feedback`: posts a bounce or abuse message that a mail server pipes in.

use std::io::{self, Read};

use anyhow::{Context, Error, anyhow};
use counterfoil_shared::use_cases::report::MOST_REPORT_BYTES;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use serde_json::Value;

use crate::client::Client;

/// From `sysexits.h`. A mail server keeps the message after the second, and drops it after any other.
const EX_DATAERR: i32 = 65;
const EX_TEMPFAIL: i32 = 75;

enum PostFailure {
    /// The message itself is at fault.
    Lasting(Error),
    /// Wrong settings too, so that no bounce is lost before they are mended.
    Passing(Error),
}

impl<E: Into<Error>> From<E> for PostFailure {
    fn from(error: E) -> Self {
        Self::Passing(error.into())
    }
}

/// Returns the exit status.
pub fn run() -> i32 {
    let (status, error) = match read_and_post() {
        Ok(()) => return 0,
        Err(PostFailure::Lasting(error)) => (EX_DATAERR, error),
        Err(PostFailure::Passing(error)) => (EX_TEMPFAIL, error),
    };
    eprintln!("{error:#}");
    status
}

fn read_and_post() -> Result<(), PostFailure> {
    let mut message = Vec::new();
    let mut input = io::stdin().take(MOST_REPORT_BYTES as u64 + 1);
    input.read_to_end(&mut message).context("standard input cannot be read")?;
    if message.len() > MOST_REPORT_BYTES {
        return Err(PostFailure::Lasting(anyhow!("The message is over 1 MiB.")));
    }
    crate::dotenv::load()?;
    tokio::runtime::Runtime::new()?.block_on(post(message))
}

/// Once only: the mail server has a queue for trying again.
async fn post(message: Vec<u8>) -> Result<(), PostFailure> {
    let client = Client::from_environment()?;
    let (place, request) =
        (&client.place, client.request(Method::POST, &["feedback", "email"], &[]));
    let request = request.header(CONTENT_TYPE, "message/rfc822");
    let response = (request.body(message).send().await)
        .map_err(reqwest::Error::without_url)
        .with_context(|| format!("cannot reach {place}"))?;

    let status = response.status();
    let answer: Value = response.json().await.unwrap_or_default();
    let refused =
        || anyhow!("{place} answered {status}. {}", answer["detail"].as_str().unwrap_or_default());
    match status {
        StatusCode::OK if answer["applied"].is_u64() => {
            println!("Applied {}, ignored {}.", answer["applied"], answer["ignored"]);
            Ok(())
        }
        StatusCode::OK => Err(anyhow!("{place} does not answer as Counterfoil does").into()),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            Err(anyhow!("COUNTERFOIL_API_KEY is not a feedback key or an API key of {place}")
                .into())
        }
        // A proxy's 400 says nothing about the message.
        _ if answer["code"] == "invalid_request" => Err(PostFailure::Lasting(refused())),
        _ => Err(refused().into()),
    }
}
