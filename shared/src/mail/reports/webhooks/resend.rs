use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use counterfoil_rules::delivery::refusal::Reply;
use serde_json::Value;

use super::{receipt_id, recipients, text};
use crate::mail::reports::{Malformed, as_message_id};

pub(super) fn read(event: &Value) -> Result<Option<DeliveryReport>, Malformed> {
    let kind = event["type"].as_str().ok_or(Malformed("a Resend event: an object with `type`"))?;
    let data = &event["data"];
    let mut headers = data["headers"].as_array().into_iter().flatten();
    let ours = headers.find(|header| {
        ["x-receipt-id", "receipt_id"].contains(&&*text(&header["name"]).to_ascii_lowercase())
    });
    Ok(fate(kind, &data["bounce"]).map(|fate| DeliveryReport {
        receipt_id: receipt_id(&ours.unwrap_or(&Value::Null)["value"], &data["message_id"]),
        message_id: as_message_id(text(&data["email_id"])),
        recipients: recipients(&data["to"]),
        ..fate.into()
    }))
}

fn fate(kind: &str, bounce: &Value) -> Option<Fate> {
    let diagnosis =
        bounce["diagnosticCode"].as_array().into_iter().flatten().find_map(Value::as_str);
    let reply = || Reply::quoted(diagnosis.unwrap_or(text(&bounce["message"])), None);
    Some(match (kind, text(&bounce["type"]), text(&bounce["subType"])) {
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
