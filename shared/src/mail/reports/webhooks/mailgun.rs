use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use counterfoil_rules::delivery::refusal::{Reply, Step};
use serde_json::Value;

use super::{left_of_message_id, receipt_id, recipients, text};
use crate::mail::reports::{Malformed, as_message_id};

pub(super) fn read(body: &Value) -> Result<Option<DeliveryReport>, Malformed> {
    let event = &body["event-data"];
    let kind = event["event"].as_str();
    let kind = kind.ok_or(Malformed("a Mailgun event: an object with `event-data.event`"))?;
    let message_id = &event["message"]["headers"]["message-id"];
    Ok(fate(kind, event).map(|fate| DeliveryReport {
        receipt_id: receipt_id(&event["user-variables"]["receipt_id"], message_id),
        message_id: as_message_id(left_of_message_id(message_id)),
        recipients: recipients(&event["recipient"]),
        ..fate.into()
    }))
}

fn fate(kind: &str, event: &Value) -> Option<Fate> {
    Some(match (kind, text(&event["severity"])) {
        ("delivered", _) => Fate::Delivered,
        ("complained", _) => Fate::Complained,
        ("failed", "temporary") => Fate::Delayed,
        ("failed", "permanent") => failure(text(&event["reason"]), &event["delivery-status"]),
        _ => return None,
    })
}

fn failure(reason: &str, status: &Value) -> Fate {
    let (message, description) = (text(&status["message"]), text(&status["description"]));
    let said = if message.is_empty() { description } else { message };
    // The code is a number, or a string for a late bounce.
    let code = status["code"].to_string();
    let quoted = format!("{} {said}", code.trim_matches('"'));
    let reply = Reply::quoted(&quoted, status["enhanced-code"].as_str());
    match reason {
        "bounce" | "hardfail" => Fate::of_hard_bounce(&reply),
        "generic" | "" => Fate::after(&reply, Step::Rcpt),
        "old" => Fate::Expired,
        "espblock" | "blacklisted" => Fate::Blocked,
        _ if reason.starts_with("suppress-") => Fate::ProviderSuppressed,
        _ => Fate::of_soft_bounce(&reply),
    }
}
