//! What SES reports about an email after taking it. Its events hold the address and the subject,
//! so none is logged or stored.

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
    Some(DeliveryReport {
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
    })
}
