use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use counterfoil_rules::delivery::refusal::Reply;
use serde_json::Value;

use super::{recipients, text};
use crate::mail::reports::{Malformed, as_message_id};

pub(super) fn read(event: &Value) -> Result<Option<DeliveryReport>, Malformed> {
    let kind = event["RecordType"].as_str();
    let kind = kind.ok_or(Malformed("a Postmark event: an object with `RecordType`"))?;
    Ok(fate(kind, event).map(|fate| DeliveryReport {
        receipt_id: text(&event["Metadata"]["receipt_id"]).parse().ok(),
        message_id: as_message_id(text(&event["MessageID"])),
        recipients: recipients(&event["Email"]).or_else(|| recipients(&event["Recipient"])),
        ..fate.into()
    }))
}

fn fate(kind: &str, event: &Value) -> Option<Fate> {
    let reply = || Reply::quoted(text(&event["Details"]), None);
    Some(match (kind, text(&event["Type"])) {
        ("Delivery", _) => Fate::Delivered,
        ("SpamComplaint", _) | ("Bounce", "SpamComplaint") => Fate::Complained,
        ("Bounce", "HardBounce" | "BadEmailAddress") => Fate::of_hard_bounce(&reply()),
        ("Bounce", "Transient") => Fate::Delayed,
        ("Bounce", "SoftBounce" | "DnsError" | "Unknown") => Fate::of_soft_bounce(&reply()),
        // A spam notification comes from a filter, and not from the person.
        ("Bounce", "Blocked" | "DMARCPolicy" | "SpamNotification" | "VirusNotification") => {
            Fate::Blocked
        }
        ("Bounce", "ManuallyDeactivated") => Fate::ProviderSuppressed,
        // Over SMTP it accepts every email, and reports in this way those that it will not send.
        ("Bounce", "SMTPApiError") if text(&event["Details"]).contains("inactive") => {
            Fate::ProviderSuppressed
        }
        ("Bounce", "SMTPApiError") => Fate::Failed,
        _ => return None,
    })
}
