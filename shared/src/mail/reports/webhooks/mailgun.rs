use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use counterfoil_rules::delivery::refusal::{ServerReply, Step};

use super::{Json, left_of_message_id, receipt_id, recipients};
use crate::mail::reports::{Malformed, as_message_id};

pub(super) fn read(body: Json) -> Result<Option<DeliveryReport>, Malformed> {
    let event = body.get("event-data");
    let kind = event.get("event").string();
    let kind = kind.ok_or(Malformed("a Mailgun event: an object with `event-data.event`"))?;
    let message_id = event.get("message").get("headers").get("message-id");
    Ok(fate(&kind, event).map(|fate| {
        DeliveryReport {
            receipt_id: receipt_id(event.get("user-variables").get("receipt_id"), message_id),
            message_id: as_message_id(&left_of_message_id(message_id)),
            recipients: recipients(event.get("recipient")),
            ..fate.into()
        }
        .saying(&said(event.get("delivery-status")))
    }))
}

fn fate(kind: &str, event: Json) -> Option<Fate> {
    Some(match (kind, &*event.get("severity").text()) {
        ("delivered", _) => Fate::Delivered,
        ("complained", _) => Fate::Complained,
        ("failed", "temporary") => Fate::Delayed,
        ("failed", "permanent") => {
            failure(&event.get("reason").text(), event.get("delivery-status"))
        }
        _ => return None,
    })
}

fn said(status: Json) -> String {
    let message = status.get("message").text();
    if message.is_empty() { status.get("description").text() } else { message }
}

fn failure(reason: &str, status: Json) -> Fate {
    let said = said(status);
    // The code is a number, or a string for a late bounce.
    let code = status.get("code").as_written();
    let quoted = format!("{} {said}", code.trim_matches('"'));
    let reply = ServerReply::quoted(&quoted, status.get("enhanced-code").string().as_deref());
    match reason {
        "bounce" | "hardfail" => Fate::of_hard_bounce(&reply),
        "generic" | "" => Fate::after(&reply, Step::Rcpt),
        "old" => Fate::Expired,
        "espblock" | "blacklisted" => Fate::Blocked,
        _ if reason.starts_with("suppress-") => Fate::ProviderSuppressed,
        _ => Fate::of_soft_bounce(&reply),
    }
}
