use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use counterfoil_rules::delivery::refusal::ServerReply;

use super::{Json, recipients};
use crate::mail::reports::{Malformed, as_message_id};

pub(super) fn read(event: Json) -> Result<Option<DeliveryReport>, Malformed> {
    let kind = event.get("RecordType").string();
    let kind = kind.ok_or(Malformed("a Postmark event: an object with `RecordType`"))?;
    Ok(fate(&kind, event).map(|fate| {
        DeliveryReport {
            receipt_id: event.get("Metadata").get("receipt_id").text().parse().ok(),
            message_id: as_message_id(&event.get("MessageID").text()),
            recipients: recipients(event.get("Email"))
                .or_else(|| recipients(event.get("Recipient"))),
            ..fate.into()
        }
        .saying(&event.get("Details").text())
    }))
}

fn fate(kind: &str, event: Json) -> Option<Fate> {
    let reply = || ServerReply::quoted(&event.get("Details").text(), None);
    Some(match (kind, &*event.get("Type").text()) {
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
        ("Bounce", "SMTPApiError") if event.get("Details").text().contains("inactive") => {
            Fate::ProviderSuppressed
        }
        ("Bounce", "SMTPApiError") => Fate::Failed,
        _ => return None,
    })
}
