use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use counterfoil_rules::delivery::refusal::ServerReply;
use jiff::Timestamp;

use super::{Events, Json, left_of_message_id, receipt_id, recipients};
use crate::mail::reports::{Malformed, as_message_id};

pub(super) fn read(body: Json<'_>) -> Result<Events<'_>, Malformed> {
    let are_objects = body.items().is_some_and(|mut events| events.all(Json::is_object));
    let events = body.items().filter(|_| are_objects);
    Ok(Box::new(events.ok_or(Malformed("SendGrid's events: an array of objects"))?.map(report)))
}

fn report(event: Json) -> Option<DeliveryReport> {
    fate(event).map(|fate| {
        DeliveryReport {
            receipt_id: receipt_id(event.get("receipt_id"), event.get("smtp-id")),
            message_id: as_message_id(queue_id(&event.get("sg_message_id").text()))
                .or_else(|| as_message_id(&left_of_message_id(event.get("smtp-id")))),
            recipients: recipients(event.get("email")),
            last_sent_before: time_of_a_late_bounce(event),
            ..fate.into()
        }
        .saying(&event.get("reason").string().unwrap_or(event.get("response").text()))
    })
}

/// Such a bounce has lost our id and SendGrid's own, and has only the address.
fn time_of_a_late_bounce(event: Json) -> Option<Timestamp> {
    let has_no_id = event.get("receipt_id").is_null() && event.get("sg_message_id").is_null();
    let second: i64 = event.get("timestamp").as_written().parse().ok()?;
    let end_of_it = Timestamp::from_second(second.saturating_add(1)).ok();
    end_of_it.filter(|_| has_no_id && event.get("event").text() == "bounce")
}

fn fate(event: Json) -> Option<Fate> {
    let reason = event.get("reason").text();
    let reply = || ServerReply::quoted(&reason, event.get("status").string().as_deref());
    Some(match &*event.get("event").text() {
        "delivered" => Fate::Delivered,
        "deferred" => Fate::Delayed,
        "spamreport" => Fate::Complained,
        "bounce" if matches!(&*event.get("type").text(), "bounce" | "") => {
            Fate::of_hard_bounce(&reply())
        }
        "bounce" => Fate::of_soft_bounce(&reply()),
        "dropped" => match &*reason {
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
