use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use counterfoil_rules::delivery::refusal::ServerReply;

use super::{Json, receipt_id, recipients};
use crate::mail::reports::{Malformed, as_message_id};

pub(super) fn read(event: Json) -> Result<Option<DeliveryReport>, Malformed> {
    let kind =
        event.get("type").string().ok_or(Malformed("a Resend event: an object with `type`"))?;
    let data = event.get("data");
    let mut headers = data.get("headers").items().into_iter().flatten();
    let ours = headers.find(|header| {
        ["x-receipt-id", "receipt_id"].contains(&&*header.get("name").text().to_ascii_lowercase())
    });
    let tagged = data.get("tags").get("receipt_id").text().parse().ok();
    let bounce = data.get("bounce");
    Ok(fate(&kind, bounce).map(|fate| {
        DeliveryReport {
            receipt_id: tagged.or_else(|| {
                receipt_id(ours.unwrap_or_default().get("value"), data.get("message_id"))
            }),
            message_id: as_message_id(&data.get("email_id").text()),
            recipients: recipients(data.get("to")),
            ..fate.into()
        }
        .saying(&diagnosis(bounce).unwrap_or(bounce.get("message").text()))
    }))
}

fn diagnosis(bounce: Json) -> Option<String> {
    bounce.get("diagnosticCode").items()?.find_map(Json::string)
}

fn fate(kind: &str, bounce: Json) -> Option<Fate> {
    let diagnosis = diagnosis(bounce);
    let message = bounce.get("message").text();
    let reply = || ServerReply::quoted(diagnosis.as_ref().unwrap_or(&message), None);
    Some(match (kind, &*bounce.get("type").text(), &*bounce.get("subType").text()) {
        ("email.delivered", ..) => Fate::Delivered,
        ("email.delivery_delayed", ..) => Fate::Delayed,
        ("email.complained", ..) => Fate::Complained,
        ("email.bounced", _, "MailboxFull") => Fate::MailboxFull,
        ("email.bounced", _, "Suppressed" | "OnAccountSuppressionList")
        | ("email.suppressed", ..) => Fate::ProviderSuppressed,
        // Resend's own words are general advice, which mentions senders and reputation.
        ("email.bounced", "Permanent", _) if diagnosis.is_none() && !reply().has_codes() => {
            Fate::NoMailbox
        }
        ("email.bounced", "Permanent", _) => Fate::of_hard_bounce(&reply()),
        ("email.bounced", ..) if reply().has_codes() => Fate::of_soft_bounce(&reply()),
        ("email.bounced" | "email.failed", ..) => Fate::Failed,
        _ => return None,
    })
}
