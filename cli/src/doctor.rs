//! `counterfoil doctor`: the running service's checks if there is a key, and otherwise those of
//! the settings here.

use std::io::Write;

use anyhow::{Result, ensure};
use counterfoil_rules::checks::{Check, CheckStatus};
use counterfoil_shared::settings::{self, PREFIX};
use counterfoil_shared::use_cases::doctor::{DoctorReport, examine};

use crate::client::Client;
use crate::serve::{Role, Service};

pub async fn run() -> Result<()> {
    let is_set =
        |name| std::env::var(format!("{PREFIX}{name}")).is_ok_and(|it| !it.trim().is_empty());
    let report = if is_set("API_KEY") || is_set("API_KEY_FILE") {
        Client::from_environment()?.get(&["doctor"], &[]).await?
    } else {
        examine_here().await
    };
    let mut out = std::io::stdout();
    for Check { name, status, detail, remedy } in &report.checks {
        writeln!(out, "{:8} {name:12} {detail}", status.name())?;
        if let Some(remedy) = remedy {
            writeln!(out, "{:21} {remedy}", "")?;
        }
    }
    let failed = report.checks.iter().filter(|check| check.status == CheckStatus::Failed).count();
    ensure!(failed == 0, "{failed} of {} checks failed.", report.checks.len());
    Ok(())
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
