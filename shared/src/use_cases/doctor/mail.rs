//! Whether mail can leave, by each transport.

use counterfoil_rules::delivery::{DeliveryReason, KnownReason};
use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};

use super::Check;
use super::senders::Senders;
use crate::mail::transports::{self, SenderWording, TransportConfig};
use crate::settings::Settings;
use crate::store::db::DbError;
use crate::store::deliveries::circuits::{self, Paused, WEBHOOK};
use crate::use_cases::app::App;
use crate::use_cases::explain::reasons::{counted, provider, time};

pub(super) async fn examine(settings: &Settings, senders: &Senders) -> Vec<Check> {
    let entries = &settings.transports.entries;
    let examined = entries.iter().map(async |entry| {
        let suffix = if entries.len() > 1 { format!(":{}", entry.name) } else { String::new() };
        transport(&*entry.config, &suffix, settings, senders).await
    });
    join_all(examined).await.into_iter().flatten().collect()
}

/// A transport can answer the doctor and still refuse mail, as when its quota is spent.
pub(super) async fn pauses(app: &App) -> Result<Vec<Check>, DbError> {
    let mut names = app.settings.transports.names();
    let transports = names.len();
    names.extend(app.settings.webhook.is_some().then_some(WEBHOOK));
    let paused = circuits::paused(&app.db, &names).await?;
    let mail_has_stopped = paused.iter().filter(|it| it.name != WEBHOOK).count() == transports;
    let check = |Paused { name, reason, paused_at }: Paused| {
        let since = format!("has been paused since {}", time(paused_at));
        if name == WEBHOOK {
            let remedy =
                "Mend the receiver at COUNTERFOIL_WEBHOOK_URL. Events resume by themselves.";
            return Check::warning(
                "webhooks_paused",
                format!("The receiver {since}: {reason}."),
                remedy,
            );
        }
        let detail = format!("The transport {name} {since}: {}.", provider(Some(&reason)));
        let remedy = "Mend that cause. The next email that gets through ends the pause.";
        if mail_has_stopped {
            Check::failed("mail_paused", detail, remedy)
        } else {
            Check::warning("mail_paused", detail, remedy)
        }
    };
    let blocking = circuits::blocking(&app.db, &names).await?.into_iter().map(|(name, reason)| {
        Check::warning(
            "mail_blocked",
            format!("The transport {name} is blocking every email: {}.", provider(Some(&reason))),
            "Ask the provider whether the account is blocked. The emails wait meanwhile.",
        )
    });
    Ok(paused.into_iter().map(check).chain(blocking).collect())
}

/// `suffix` tells the checks of several transports apart.
async fn transport(
    config: &dyn TransportConfig,
    suffix: &str,
    settings: &Settings,
    senders: &Senders,
) -> Vec<Check> {
    let (name, domains) = (format!("mail{suffix}"), senders.domains());
    let patience = settings.transports.send_timeout;
    let examined = async {
        let connected = async {
            let transport = transports::connect(config, patience).await;
            transport.examine(&name, &domains).await.map(|checks| (transport, checks))
        };
        let (transport, mut checks) = by(Instant::now() + patience, connected).await?;
        let Some(wording) = config.sender_wording(suffix) else { return Ok(checks) };
        let deadline = Instant::now() + patience;
        // One after another, since a server may allow few connections.
        for (whose, address) in &senders.declared {
            let accepted = by(deadline, transport.accepts_sender(address)).await;
            checks.push(sender(&wording, whose, accepted));
        }
        let mut checked = 0;
        for (whose, address) in &senders.stored {
            let Ok(accepted) = by(deadline, transport.accepts_sender(address)).await else { break };
            checked += 1;
            if !accepted {
                // Only one customer's mail waits for it.
                let SenderWording { check, refused, if_refused, .. } = &wording;
                checks.push(Check::warning(check, format!("{whose} {refused}."), if_refused));
            }
        }
        if senders.stored_in_all > 0 {
            let all = counted(senders.stored_in_all, "sender");
            let detail = format!(
                "Stored brands have {all} of their own. The newest {checked} were checked."
            );
            checks.push(Check::ok(&wording.check, detail));
        }
        Ok(checks)
    };
    let mut checks = examined.await.unwrap_or_else(|reason| {
        let detail = format!("The mail transport cannot be used: {}.", provider(Some(&reason)));
        vec![Check::failed(&name, detail, config.remedy(&reason))]
    });
    if config.exposes_its_login() {
        checks.push(Check::warning(
            &format!("mail_login{suffix}"),
            "The SMTP login would cross the network unencrypted.",
            "Remove tls=off from the SMTP URL, or use smtps://.",
        ));
    }
    checks
}

async fn by<T>(
    deadline: Instant,
    call: impl Future<Output = Result<T, DeliveryReason>>,
) -> Result<T, DeliveryReason> {
    timeout_at(deadline, call).await.unwrap_or(Err(KnownReason::Timeout.into()))
}

fn sender(wording: &SenderWording, whose: &str, accepted: Result<bool, DeliveryReason>) -> Check {
    let SenderWording { check: name, accepted: good, refused: bad, if_refused: remedy, if_unknown } =
        wording;
    match accepted {
        Ok(true) => Check::ok(name, format!("{whose} {good}.")),
        Ok(false) => Check::failed(name, format!("{whose} {bad}."), remedy),
        Err(reason) => {
            let detail = format!("{whose} could not be checked: {}.", provider(Some(&reason)));
            Check::warning(name, detail, if_unknown)
        }
    }
}
