//! `counterfoil doctor`: the running service's checks if there is a key, and otherwise those of
//! the settings here.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use counterfoil_rules::checks::{Check, CheckStatus};
use counterfoil_shared::settings::{self, PREFIX};
use counterfoil_shared::use_cases::doctor::trial::Trial;
use counterfoil_shared::use_cases::doctor::{DoctorReport, examine};
use serde_json::json;

use crate::client::Client;
use crate::serve::{Role, Service};

const ASKED_EVERY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Arguments {
    /// Also send an email to this address through each transport, and wait for its report
    #[arg(long, value_name = "ADDRESS")]
    send_to: Option<String>,
    /// How long to wait for those reports
    #[arg(long, value_name = "TIME", default_value = "60s", requires = "send_to", value_parser = humantime::parse_duration)]
    wait: Duration,
}

pub async fn run(Arguments { send_to, wait }: Arguments) -> Result<()> {
    let is_set =
        |name| std::env::var(format!("{PREFIX}{name}")).is_ok_and(|it| !it.trim().is_empty());
    let has_key = is_set("API_KEY") || is_set("API_KEY_FILE");
    ensure!(
        has_key || send_to.is_none(),
        "--send-to needs the running service, to which the reports go. Set COUNTERFOIL_PUBLIC_URL and COUNTERFOIL_API_KEY."
    );
    let DoctorReport { mut checks } = match has_key {
        true => Client::from_environment()?.get(&["doctor"], &[]).await?,
        false => examine_here().await,
    };
    print(&checks)?;
    if let Some(address) = send_to {
        let of_trials = try_out(&address, wait).await?;
        print(&of_trials)?;
        checks.extend(of_trials);
    }
    let failed = checks.iter().filter(|check| check.status == CheckStatus::Failed).count();
    ensure!(failed == 0, "{failed} of {} checks failed.", checks.len());
    Ok(())
}

fn print(checks: &[Check]) -> std::io::Result<()> {
    let mut out = std::io::stdout();
    for Check { name, status, detail, remedy } in checks {
        writeln!(out, "{:8} {name:12} {detail}", status.name())?;
        if let Some(remedy) = remedy {
            writeln!(out, "{:21} {remedy}", "")?;
        }
    }
    Ok(())
}

async fn try_out(address: &str, wait: Duration) -> Result<Vec<Check>> {
    let (client, began, mut checks) = (Client::from_environment()?, Instant::now(), Vec::new());
    let receipt_ids: Vec<String> =
        client.post(&["doctor", "emails"], &json!({"email": address})).await?;
    eprintln!(
        "Waiting up to {} for the emails and their reports.",
        humantime::format_duration(wait)
    );
    for receipt_id in receipt_ids {
        checks.extend(loop {
            let trial: Trial = client.get(&["doctor", "emails", &receipt_id], &[]).await?;
            if !trial.is_under_way || began.elapsed() >= wait {
                break trial.checks;
            }
            tokio::time::sleep(ASKED_EVERY).await;
        });
    }
    Ok(checks)
}

async fn examine_here() -> DoctorReport {
    match Service::new(settings::environment(), Role::All, |_| {}) {
        Ok(service) => examine(&service.app).await,
        Err(faults) => {
            let remedy = "Set these in the environment or in .env. To check a running service instead, set COUNTERFOIL_PUBLIC_URL and COUNTERFOIL_API_KEY.";
            DoctorReport {
                checks: vec![Check::failed(
                    "settings",
                    faults.0.join(&format!("\n{:22}", "")),
                    remedy,
                )],
            }
        }
    }
}
