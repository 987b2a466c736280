use counterfoil_rules::delivery::feedback::{DeliveryReport, Fate};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::Provider::*;
use super::*;
use crate::mail::reports::seeded;

const GONE: &str = "550 5.1.1 Nobody lives here";
const SPAM: &str = "550 5.7.1 We take this for spam";

fn first_report(provider: Provider, body: &Value) -> Option<DeliveryReport> {
    read_webhook(provider, &to_raw_value(body).unwrap()).unwrap().next().unwrap()
}

#[track_caller]
fn assert_fate(provider: Provider, body: Value, fate: Option<Fate>) {
    let meaning = |report: DeliveryReport| (report.kind, report.reason);
    let read = first_report(provider, &body);
    assert_eq!(read.map(meaning), fate.map(|fate| meaning(fate.into())), "{body}");
}

#[test]
fn postmarks_bounces() {
    for (kind, details, fate) in [
        ("HardBounce", GONE, Some(Fate::NoMailbox)),
        ("HardBounce", "", Some(Fate::NoMailbox)),
        ("HardBounce", SPAM, Some(Fate::Blocked)),
        ("BadEmailAddress", "", Some(Fate::NoMailbox)),
        ("SoftBounce", GONE, Some(Fate::Failed)),
        ("SoftBounce", "smtp;552 5.2.2 No room", Some(Fate::MailboxFull)),
        ("Transient", "", Some(Fate::Delayed)),
        ("DnsError", "", Some(Fate::Failed)),
        ("DMARCPolicy", "", Some(Fate::Blocked)),
        ("SpamNotification", "", Some(Fate::Blocked)),
        ("SMTPApiError", "Found inactive addresses", Some(Fate::ProviderSuppressed)),
        ("AutoResponder", "", None),
    ] {
        let event = json!({"RecordType": "Bounce", "Type": kind, "Details": details});
        assert_fate(Postmark, event, fate);
    }
}

#[test]
fn sendgrids_bounces() {
    for (event, kind, reason, fate) in [
        ("bounce", "bounce", GONE, Some(Fate::NoMailbox)),
        ("bounce", "bounce", SPAM, Some(Fate::Blocked)),
        ("bounce", "bounce", "554 No", Some(Fate::Failed)),
        ("bounce", "blocked", GONE, Some(Fate::Failed)),
        ("dropped", "", "Bounced Address", Some(Fate::ProviderSuppressed)),
        ("dropped", "", "Invalid SMTPAPI header", Some(Fate::Failed)),
        ("processed", "", "", None),
    ] {
        assert_fate(Sendgrid, json!([{"event": event, "type": kind, "reason": reason}]), fate);
    }
}

#[test]
fn mailguns_failures() {
    for (severity, reason, code, message, fate) in [
        ("permanent", "bounce", json!(550), "No such user", Fate::NoMailbox),
        ("permanent", "generic", json!("5.1.1"), "Gone", Fate::NoMailbox),
        ("permanent", "bounce", json!(554), "5.7.1 Go away", Fate::Blocked),
        ("permanent", "generic", json!(null), "", Fate::Failed),
        ("permanent", "espblock", json!(550), "No such user", Fate::Blocked),
        ("permanent", "suppress-bounce", json!(605), "", Fate::ProviderSuppressed),
        ("permanent", "old", json!(602), "", Fate::Expired),
        ("temporary", "generic", json!(450), "No such user", Fate::Delayed),
    ] {
        let event = json!({
            "event": "failed", "severity": severity, "reason": reason,
            "delivery-status": {"code": code, "message": message},
        });
        assert_fate(Mailgun, json!({"event-data": event}), Some(fate));
    }
}

#[test]
fn resends_bounces() {
    for (bounce, fate) in [
        (
            json!({"type": "Permanent", "message": "This harms a sender's reputation"}),
            Fate::NoMailbox,
        ),
        (json!({"type": "Permanent", "diagnosticCode": [null, SPAM]}), Fate::Blocked),
        (json!({"type": "Transient", "subType": "MailboxFull"}), Fate::MailboxFull),
        (json!({"type": "Permanent", "subType": "Suppressed"}), Fate::ProviderSuppressed),
        (json!({"type": "Permanent", "diagnosticCode": ["Mailbox is full"]}), Fate::MailboxFull),
        (json!({"type": "Permanent", "diagnosticCode": ["Blocked as spam"]}), Fate::Blocked),
        (json!({"type": "Permanent", "diagnosticCode": ["Gone"]}), Fate::NoMailbox),
        (json!({"type": "Undetermined"}), Fate::Failed),
        (json!(null), Fate::Failed),
    ] {
        assert_fate(
            Resend,
            json!({"type": "email.bounced", "data": {"bounce": bounce}}),
            Some(fate),
        );
    }
}

#[test]
fn sendgrids_id_is_cut_to_the_one_that_its_smtp_server_gave() {
    for (id, queue_id) in [("Ab3_x.recvd-77f-1.0", "Ab3_x"), ("1a.2b.filter9.3.0", "1a.2b")] {
        let body = json!([{"event": "delivered", "sg_message_id": id}]);
        let report = first_report(Sendgrid, &body).unwrap();
        assert_eq!(report.message_id.as_deref(), Some(queue_id));
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i16>().prop_map(Value::from),
        "\\PC{0,20}".prop_map(Value::from),
        "[a-z<]{1,5}@[a-z>]{1,5}".prop_map(Value::from),
        select(&[GONE, SPAM]).prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            (select(&["code", "message", "receipt_id", "name"]), inner)
                .prop_map(|(key, value)| json!({key: value})),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn json_reads_the_same_in_place_as_in_a_tree(values in prop::collection::vec(any_json(), 0..4)) {
        let tree = json!({"a\"]": "},", "list": values, "z": 1});
        for text in [format!("{tree}"), format!("{tree:#}").replace("list", "l\\u0069st")] {
            let body = Json::from(serde_json::from_str::<&RawValue>(&text).unwrap());
            let items = body.get("list").items().unwrap();
            let read: Vec<Value> = items.map(|it| it.as_written().parse().unwrap()).collect();
            prop_assert_eq!(&read, &values);
            prop_assert_eq!(body.get("z").as_written(), "1");
            let missing = [body.get("},"), body.get("list").get("z")];
            prop_assert!(missing.into_iter().all(Json::is_null));
        }
    }

    #[test]
    fn a_bounce_with_fields_of_any_shape_is_read_and_its_reason_and_id_hold_none_of_its_text(
        [a, b, c, d] in prop::array::uniform4(any_json()),
    ) {
        for (provider, body) in [
            (Postmark, json!({
                "RecordType": "Bounce", "Type": "HardBounce",
                "Details": a, "MessageID": b, "Email": c, "Metadata": d,
            })),
            (Sendgrid, json!([{
                "event": "bounce", "reason": a, "sg_message_id": b, "smtp-id": c, "status": d,
            }])),
            (Mailgun, json!({"event-data": {
                "event": "failed", "severity": "permanent",
                "reason": a, "message": {"headers": {"message-id": b}}, "delivery-status": c,
            }})),
            (Resend, json!({"type": "email.bounced", "data": {
                "bounce": a, "email_id": b, "to": c, "headers": d,
            }})),
        ] {
            let report = first_report(provider, &body).unwrap();
            prop_assert!(report.reason.unwrap().to_string().parse::<Fate>().is_ok());
            prop_assert!(!report.message_id.unwrap_or_default().contains(['@', ' ']));
        }
    }
}

#[test]
fn each_provider_passes_on_what_the_server_said() {
    let said = "550 5.1.1 No ann@acme.test here";
    for (provider, body) in [
        (Postmark, json!({"RecordType": "Bounce", "Type": "HardBounce", "Details": said})),
        (Sendgrid, json!([{"event": "bounce", "reason": said}])),
        (Sendgrid, json!([{"event": "deferred", "response": said}])),
        (
            Mailgun,
            json!({"event-data": {"event": "failed", "severity": "permanent", "delivery-status": {"message": said}}}),
        ),
        (Resend, json!({"type": "email.bounced", "data": {"bounce": {"diagnosticCode": [said]}}})),
    ] {
        let report = first_report(provider, &body).unwrap();
        assert_eq!(report.diagnostic.unwrap().as_str(), "550 5.1.1 No [address] here", "{body}");
    }
}
