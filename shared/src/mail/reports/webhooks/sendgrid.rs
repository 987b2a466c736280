use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use counterfoil_rules::delivery::refusal::Reply;
use serde_json::Value;

use super::{left_of_message_id, receipt_id, recipients, text};
use crate::mail::reports::{Malformed, Reports, as_message_id};

pub(super) fn read(body: &Value) -> Result<Reports, Malformed> {
    let events = body.as_array().filter(|events| events.iter().all(Value::is_object));
    let events = events.ok_or(Malformed("SendGrid's events: an array of objects"))?;
    Ok(events.iter().map(report).collect())
}

fn report(event: &Value) -> Option<DeliveryReport> {
    fate(event).map(|fate| DeliveryReport {
        // A late bounce has lost the unique arguments.
        receipt_id: receipt_id(&event["receipt_id"], &event["smtp-id"]),
        message_id: as_message_id(queue_id(text(&event["sg_message_id"])))
            .or_else(|| as_message_id(left_of_message_id(&event["smtp-id"]))),
        recipients: recipients(&event["email"]),
        ..fate.into()
    })
}

fn fate(event: &Value) -> Option<Fate> {
    let reason = text(&event["reason"]);
    let reply = || Reply::quoted(reason, event["status"].as_str());
    Some(match text(&event["event"]) {
        "delivered" => Fate::Delivered,
        "deferred" => Fate::Delayed,
        "spamreport" => Fate::Complained,
        "bounce" if matches!(text(&event["type"]), "bounce" | "") => Fate::of_hard_bounce(&reply()),
        "bounce" => Fate::of_soft_bounce(&reply()),
        "dropped" => match reason {
            "Bounced Address" | "Spam Reporting Address" | "Unsubscribed Address" | "Invalid" => {
                Fate::ProviderSuppressed
            }
            _ => Fate::Failed,
        },
        _ => return None,
    })
}

/// `sg_message_id` is the id that its SMTP server gave, followed by where it was processed.
fn queue_id(id: &str) -> &str {
    let ends = [".filter", ".recvd", "."].into_iter();
    ends.filter_map(|end| id.split_once(end)).next().map_or(id, |(queue_id, _)| queue_id)
}
