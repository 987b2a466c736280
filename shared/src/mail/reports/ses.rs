//! What SES reports about an email after taking it. Its events hold the address and the subject,
//! so none is logged or stored whole.

use counterfoil_rules::delivery::feedback::DeliveryReport;
use counterfoil_rules::delivery::{DeliveryReason, ReportKind};
use serde::Deserialize;
use uuid::Uuid;

use crate::mail::provider_codes::snake_case;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SesEvent {
    event_type: String,
    mail: Mail,
    #[serde(default, alias = "complaint", alias = "deliveryDelay")]
    bounce: Details,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mail {
    message_id: String,
    destination: Vec<String>,
    tags: Tags,
}

#[derive(Deserialize)]
struct Tags {
    receipt_id: [Uuid; 1],
    r#try: [String; 1],
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    bounce_type: Option<String>,
    #[serde(alias = "bounceSubType", alias = "complaintFeedbackType", alias = "delayType")]
    cause: Option<String>,
    #[serde(default, alias = "delayedRecipients")]
    bounced_recipients: Vec<Recipient>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Recipient {
    diagnostic_code: Option<String>,
}

/// What SNS wraps a message in on its way to a queue, unless it is told to deliver it raw.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Envelope {
    pub topic_arn: String,
    pub message: String,
}

/// `None` for whatever is not about a tagged email, or says nothing against it.
pub(crate) fn parse(message: &str) -> Option<DeliveryReport> {
    let SesEvent { event_type, mail, bounce: details } = serde_json::from_str(message).ok()?;
    let (kind, class) = match (event_type.as_str(), details.bounce_type.as_deref()) {
        ("Send", _) => (ReportKind::Send, None),
        ("Delivery", _) => (ReportKind::Delivery, None),
        ("DeliveryDelay", _) => (ReportKind::Delay, Some("delayed")),
        ("Reject", _) => (ReportKind::Reject, Some("ses_content_rejected")),
        ("Bounce", Some("Permanent")) => (ReportKind::PermanentBounce, Some("permanent")),
        ("Bounce", Some(_)) => (ReportKind::TransientBounce, Some("transient")),
        ("Complaint", _) if details.cause.as_deref() != Some("not-spam") => {
            (ReportKind::Complaint, Some("complaint"))
        }
        _ => return None,
    };
    let cause = details.cause.as_deref().and_then(snake_case);
    let said = details.bounced_recipients.into_iter().find_map(|it| it.diagnostic_code);
    let report = DeliveryReport {
        diagnostic: None,
        receipt_id: Some(mail.tags.receipt_id[0]),
        try_number: Some(mail.tags.r#try[0].parse().ok()?),
        message_id: Some(mail.message_id),
        kind,
        reason: class.map(|class| {
            DeliveryReason::named(
                cause.map_or_else(|| class.to_owned(), |cause| format!("{class}_{cause}")),
            )
        }),
        recipients: Some(mail.destination),
        forwarded_from: None,
        last_sent_before: None,
    };
    Some(report.saying(&said.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bounce_and_a_delay_keep_what_the_server_said() {
        for (kind, field, list) in [
            ("Bounce", "bounce", "bouncedRecipients"),
            ("DeliveryDelay", "deliveryDelay", "delayedRecipients"),
        ] {
            let tags = serde_json::json!({"receipt_id": [uuid::Uuid::nil()], "try": ["1"]});
            let event = serde_json::json!({
                "eventType": kind, "mail": {"messageId": "1", "destination": [], "tags": tags},
                field: {"bounceType": "Transient", list: [{"diagnosticCode": "smtp; 452 a@b.test is full"}]},
            });
            let report = super::parse(&event.to_string()).unwrap();
            assert_eq!(report.diagnostic.unwrap().as_str(), "smtp; 452 [address] is full");
        }
    }
}
