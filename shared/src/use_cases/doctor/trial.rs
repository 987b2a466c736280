//! One real email through each transport, which shows the whole way out and back.

use counterfoil_rules::addresses::Address;
use counterfoil_rules::checks::Check;
use counterfoil_rules::delivery::{DeliveryState, TryOutcome};
use counterfoil_rules::receipts::Decision;
use counterfoil_rules::requests::AuthEmailRequest;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use crate::store::receipts::{self, ReceiptStatus};
use crate::store::reports::{self, Heard, Mishap};
use crate::use_cases::app::App;
use crate::use_cases::ask::ask;
use crate::use_cases::caller::Caller;
use crate::use_cases::error::Error;
use crate::use_cases::explain::reasons;

const LIFETIME_SECONDS: u64 = 600;

/// How one of them stands.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    /// Whether waiting could still change the checks.
    pub is_under_way: bool,
    pub checks: Vec<Check>,
}

pub(crate) async fn begin(app: &App, caller: Caller<'_>, to: &Address) -> Result<Vec<Uuid>, Error> {
    let (theme, mut receipt_ids) = (app.templates.theme_or_default(None), Vec::new());
    for name in app.settings.transports.names() {
        let content = json!({
            "subject": format!("A test of the transport {name}"),
            "text": "`counterfoil doctor` sent this. Its headers show whether SPF, DKIM and DMARC passed.",
        });
        let body = json!({"flow": "other_email", "email": to, "ttl_seconds": LIFETIME_SECONDS, "content": content});
        let body: AuthEmailRequest =
            serde_json::from_str(&body.to_string()).map_err(|_| Error::Internal)?;
        let mut request = body.check(&app.allowed(Some(&theme))).map_err(Error::Faulty)?;
        request.options.only_through = Some(name.to_owned());
        receipt_ids.push(ask(app, caller.clone(), &request, &theme, None).await?.value.receipt_id);
    }
    Ok(receipt_ids)
}

pub(crate) async fn look(app: &App, receipt_id: Uuid) -> Result<Trial, Error> {
    let stored = receipts::stored(&app.db, receipt_id).await?;
    let transport =
        stored.and_then(|it| it.options.only_through).ok_or(Error::NotFound("trial"))?;
    // In this order, so that a report which has been heard shows in the status.
    let heard = reports::heard_of(&app.db, receipt_id).await?;
    let status = receipts::by_id(&app.db, receipt_id).await?.ok_or(Error::NotFound("trial"))?;
    Ok(judge(&transport, &status, &heard))
}

fn judge(transport: &str, status: &ReceiptStatus, heard: &Heard) -> Trial {
    let (sending, reporting) = (format!("send:{transport}"), format!("report:{transport}"));
    let explain = format!("`counterfoil explain {}` tells more.", status.receipt.receipt_id);
    let Some(delivery) =
        status.delivery.as_ref().filter(|_| status.receipt.decision == Decision::Queued)
    else {
        let detail = format!("No email was sent, because {}.", reasons::rule(&status.receipt));
        return Trial {
            is_under_way: false,
            checks: vec![Check::failed(&sending, detail, "Try another address.")],
        };
    };
    let reason = reasons::provider(delivery.reason.as_ref());
    let is_waiting =
        matches!(delivery.state.known(), Some(DeliveryState::Pending | DeliveryState::Sending));
    if !heard.is_reported
        && delivery.tries.iter().all(|tried| tried.outcome != TryOutcome::Accepted)
    {
        let check = match &delivery.reason {
            None => Check::failed(
                &sending,
                "No sender has got the email out.",
                "Mend the other faults here first.",
            ),
            Some(_) => {
                Check::failed(&sending, format!("The email did not leave: {reason}."), &explain)
            }
        };
        return Trial { is_under_way: is_waiting, checks: vec![check] };
    }
    let left = match delivery.state.known() {
        Some(DeliveryState::Bounced | DeliveryState::Failed) => Check::failed(
            &sending,
            format!("The email left, and was not delivered: {reason}."),
            &explain,
        ),
        _ => Check::ok(&sending, "The email left."),
    };
    let report = if heard.is_reported {
        Check::ok(&reporting, "Its report came, and found its receipt.")
    } else if heard.mishaps.contains(&Mishap::WrongKey) {
        Check::failed(
            &reporting,
            "A report came with a wrong key or none, and was refused.",
            "Give the webhook or the pipe one of COUNTERFOIL_FEEDBACK_KEYS.",
        )
    } else if heard.mishaps.contains(&Mishap::NoReceipt) {
        Check::failed(
            &reporting,
            "A report came, and matched no receipt.",
            "If the provider is behind a relay, add the option `provider` to the transport.",
        )
    } else {
        Check::failed(
            &reporting,
            "No report came, so bounces would go unnoticed too.",
            "Set up the provider's webhook with its delivery events, or your own server's pipe and COUNTERFOIL_RETURN_PATH.",
        )
    };
    Trial { is_under_way: !heard.is_reported, checks: vec![left, report] }
}
