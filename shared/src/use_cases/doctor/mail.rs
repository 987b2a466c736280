//! Whether mail can leave.

use counterfoil_rules::delivery::{DeliveryReason, KnownReason};

use super::{Check, PATIENCE};
use crate::mail::transports::Health;
use crate::mail::transports::TransportChoice;
use crate::mail::transports::ses::SesAccount;
use crate::settings::Settings;
use crate::use_cases::explain::reasons::provider;

pub(super) async fn examine(settings: &Settings) -> Vec<Check> {
    let choice = &settings.transports.choice;
    let check =
        async { choice.connect(PATIENCE).await.check(settings.brand.mail_from.as_ref()).await };
    match tokio::time::timeout(PATIENCE, check).await.unwrap_or(Err(KnownReason::Timeout.into())) {
        Ok(Health::Smtp) => vec![Check::ok("mail", "The SMTP server answers.")],
        Ok(Health::Ses { account, sender_verified }) => ses(&account, sender_verified),
        Err(reason) => vec![unreachable(choice, &reason)],
    }
}

fn unreachable(choice: &TransportChoice, reason: &DeliveryReason) -> Check {
    let remedy = match choice {
        TransportChoice::Smtp(_) => {
            "Check the host, port, TLS mode and login in COUNTERFOIL_SMTP_URL."
        }
        TransportChoice::Ses(_) => {
            "Check the AWS region, credentials and the right to ses:GetAccount, or set COUNTERFOIL_SMTP_URL to send by SMTP."
        }
    };
    Check::failed(
        "mail",
        format!("The mail transport cannot be used: {}.", provider(Some(reason))),
        remedy,
    )
}

fn ses(account: &SesAccount, sender_verified: Option<Result<bool, DeliveryReason>>) -> Vec<Check> {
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
    if let Some(verified) = sender_verified {
        checks.push(match verified {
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
    checks
}
