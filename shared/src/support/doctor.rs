//! The faults that a first day brings, each with how to mend it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::reasons::{counted, provider, span};
use crate::db::{DbError, schema};
use crate::delivery::ses::Ses;
use crate::delivery::{Smtp, backlog};
use crate::settings::Settings;
use crate::{App, webhooks};

/// Short enough for the route to answer while something hangs.
const PATIENCE: Duration = Duration::from_millis(3500);
const LONGEST_WAIT_SECONDS: f64 = 300.0;
const LONGEST_SILENCE_SECONDS: f64 = 180.0;

named_enum! {
    pub enum CheckStatus {
        Ok = "ok",
        Warning = "warning",
        Failed = "failed",
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = DoctorReport)]
pub struct Report {
    pub checks: Vec<Check>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub name: String,
    pub status: CheckStatus,
    pub detail: String,
    /// Null when all is well.
    pub remedy: Option<String>,
}

impl Check {
    fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.into(), status: CheckStatus::Ok, detail: detail.into(), remedy: None }
    }

    pub fn failed(name: &str, detail: impl Into<String>, remedy: &str) -> Self {
        Self {
            name: name.into(),
            status: CheckStatus::Failed,
            detail: detail.into(),
            remedy: Some(remedy.into()),
        }
    }

    fn warning(name: &str, detail: impl Into<String>, remedy: &str) -> Self {
        Self { status: CheckStatus::Warning, ..Self::failed(name, detail, remedy) }
    }
}

pub async fn examine(app: &App) -> Report {
    let (stored, mail) = tokio::join!(
        tokio::time::timeout(PATIENCE, database(app)),
        tokio::time::timeout(PATIENCE, mail(&app.settings))
    );
    let stored = stored.unwrap_or(Err(DbError::TimedOut)).unwrap_or_else(|error| match error {
        DbError::SchemaBehind => vec![
            Check::ok("database", "The database answers."),
            Check::failed("schema", format!("The schema is missing, or behind version {}.", schema::version()), "Run `counterfoil migrate`, or on AWS deploy again."),
        ],
        _ => vec![Check::failed("database", format!("The database cannot be used: {error}."), "Check COUNTERFOIL_DATABASE_URL, and that PostgreSQL runs and can be reached from here.")],
    });
    let mail = mail.unwrap_or_else(|_| vec![unreachable_mail(&app.settings, "timeout")]);
    Report { checks: [settings(&app.settings)].into_iter().chain(stored).chain(mail).collect() }
}

fn settings(settings: &Settings) -> Check {
    let is_local =
        |url: url::Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    if settings.public_url.starts_with("http://")
        && !settings.public_url.parse().is_ok_and(is_local)
    {
        return Check::warning(
            "settings",
            "Links use plain HTTP, so their tokens can be read on the way.",
            "Give COUNTERFOIL_PUBLIC_URL an https:// address.",
        );
    }
    Check::ok("settings", "Every setting is valid.")
}

async fn database(app: &App) -> Result<Vec<Check>, DbError> {
    schema::ensure_usable(&app.db).await?;
    let mut checks = vec![
        Check::ok("database", "The database answers."),
        Check::ok("schema", "The schema is up to date."),
    ];
    let backlog = backlog(&app.db).await?;
    let waiting = format!(
        "{} waiting, the oldest for {}.",
        counted(backlog.waiting as usize, "email"),
        span(backlog.oldest_due_seconds)
    );
    checks.push(match backlog.waiting {
        0 => Check::ok("backlog", "No email is waiting."),
        _ if backlog.waiting_for_a_key > 0 => {
            Check::failed("backlog", format!("{waiting} {} cannot be sent without a removed key.", backlog.waiting_for_a_key), "Put the old key back at the end of COUNTERFOIL_TOKEN_KEYS.")
        }
        _ if backlog.oldest_due_seconds > LONGEST_WAIT_SECONDS => {
            Check::failed("backlog", waiting, "Mend the other faults here first. `last_refusal` in /v1/stats has the provider's reason.")
        }
        _ => Check::ok("backlog", waiting),
    });
    let start_one = "Run `counterfoil serve` with the role all or worker. On AWS, see that the poller's schedule is on, and read its log.";
    checks.push(match backlog.seconds_since_poll {
        Some(silence) if silence <= LONGEST_SILENCE_SECONDS => {
            Check::ok("poller", "The outbox is being polled.")
        }
        Some(silence) => Check::failed(
            "poller",
            format!("Nothing has polled the outbox for {}.", span(silence)),
            start_one,
        ),
        None => Check::failed("poller", "Nothing has ever polled the outbox.", start_one),
    });
    let failing = webhooks::sql::count_failing(&app.db).await?;
    if failing > 0 {
        let detail = format!("{} failed more than once.", counted(failing as usize, "webhook"));
        checks.push(Check::warning(
            "webhooks",
            detail,
            "See that COUNTERFOIL_WEBHOOK_URL answers 2xx within 5 seconds, without a redirect.",
        ));
    }
    Ok(checks)
}

async fn mail(settings: &Settings) -> Vec<Check> {
    let checked = match &settings.smtp {
        Some(server) => Smtp::new(server.clone())
            .probe()
            .await
            .map(|()| vec![Check::ok("mail", "The SMTP server answers.")]),
        None => ses(settings).await,
    };
    checked.unwrap_or_else(|reason| vec![unreachable_mail(settings, &reason)])
}

fn unreachable_mail(settings: &Settings, reason: &str) -> Check {
    let remedy = match settings.smtp {
        Some(_) => "Check the host, port, TLS mode and login in COUNTERFOIL_SMTP_URL.",
        None => {
            "Check the AWS region, credentials and the right to ses:GetAccount, or set COUNTERFOIL_SMTP_URL to send by SMTP."
        }
    };
    Check::failed(
        "mail",
        format!("The mail transport cannot be used: {}.", provider(Some(reason))),
        remedy,
    )
}

async fn ses(settings: &Settings) -> Result<Vec<Check>, String> {
    let ses = Ses::connect(settings, PATIENCE).await;
    let account = ses.account().await?;
    let mut checks = vec![if !account.may_send {
        Check::failed(
            "mail",
            "SES has paused sending for this account.",
            "Read the notice on the SES account dashboard, and answer it.",
        )
    } else if account.daily_quota_spent {
        Check::failed(
            "mail",
            "The SES account has spent its daily quota.",
            "Ask for a higher one in Service Quotas. Emails wait meanwhile.",
        )
    } else {
        Check::ok("mail", "SES answers, and the account may send.")
    }];
    checks.push(if account.in_sandbox {
        Check::failed(
            "ses_sandbox",
            "The SES account is in the sandbox, so only verified recipients get mail.",
            "Request production access in the SES console, in this region.",
        )
    } else {
        Check::ok("ses_sandbox", "The SES account has production access.")
    });
    if let Some(sender) = &settings.mail_from {
        checks.push(match ses.is_verified(sender).await {
            Ok(true) => Check::ok("ses_sender", "The sender is verified."),
            Ok(false) => Check::failed(
                "ses_sender",
                "The sender is not verified in SES.",
                "Verify the domain of COUNTERFOIL_MAIL_FROM as an SES identity, in this region.",
            ),
            Err(reason) => Check::warning(
                "ses_sender",
                format!("The sender could not be checked: {}.", provider(Some(&reason))),
                "Allow ses:GetEmailIdentity.",
            ),
        });
    }
    Ok(checks)
}
