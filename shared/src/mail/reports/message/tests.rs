use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use proptest::sample::Index;

use counterfoil_rules::delivery::ReportKind;

use super::*;
use crate::mail::reports::{headers, seeded};

const RECEIPT: Uuid = Uuid::from_u128(7);
const GONE: &str = "Action: failed\nStatus: 5.1.1";

fn keys() -> KeyRing {
    KeyRing::new(vec!["secret".into()]).unwrap()
}

fn our_headers() -> String {
    let (name, value) = headers(RECEIPT, keys().current(), None, false).remove(0);
    format!("Subject: Hello\nX-Receipt-Id: {RECEIPT}\n{name}: {value}\n")
}

fn message(notice: &str, kind: &str, report: &str) -> String {
    format!(
        "From: postmaster@b.test\nContent-Type: multipart/report; boundary=cut\n\n\
         --cut\nContent-Type: text/plain\n\n{notice}\n\
         --cut\nContent-Type: message/{kind}\n\n{report}\n\n\
         --cut\nContent-Type: text/rfc822-headers\n\n{}\n--cut--\n",
        our_headers()
    )
}

fn bounce(notice: &str, fields: &str) -> String {
    let report =
        format!("Reporting-MTA: dns; b.test\n\nFinal-Recipient: rfc822; a@b.test\n{fields}");
    message(notice, "delivery-status", &report)
}

fn fates(message: &str) -> Vec<Option<Fate>> {
    let fate = |report: DeliveryReport| {
        assert_eq!(report.receipt_id, Some(RECEIPT));
        let unexplained =
            if report.kind == ReportKind::Send { Fate::Relayed } else { Fate::Delivered };
        report.reason.map_or(unexplained, |reason| reason.to_string().parse().unwrap())
    };
    read_message(message.as_bytes(), &keys()).unwrap().into_iter().map(|it| it.map(fate)).collect()
}

#[test]
fn a_bounce_means_what_its_action_and_the_reply_say() {
    let said = |reply| format!("Action: failed\nStatus: 5.0.0\nDiagnostic-Code: smtp; {reply}");
    for (notice, fields, fate) in [
        ("", GONE.into(), Some(Fate::NoMailbox)),
        ("", said("550 No such\n    user"), Some(Fate::NoMailbox)),
        ("", said("550-No such user, or\n550 your IP is blocked"), Some(Fate::Blocked)),
        ("", format!("{GONE}\nDiagnostic-Code: smtp; 552 5.2.2 Full"), Some(Fate::MailboxFull)),
        ("(in reply to end of\n DATA command)", said("550 No such user"), Some(Fate::Failed)),
        ("(in reply to MAIL FROM command)", said("550 5.1.1 Who?"), Some(Fate::Failed)),
        ("Address not found.", "Action: failed\nStatus: 5.0.0".into(), Some(Fate::NoMailbox)),
        ("", format!("{GONE}\nDiagnostic-Code: SMTP; 550 Go away"), Some(Fate::Failed)),
        ("", format!("{GONE}\nDiagnostic-Code: X-Local; nobody home"), Some(Fate::NoMailbox)),
        ("Sorry.", "Action: failed\nStatus: 5.0.0".into(), Some(Fate::Failed)),
        ("Host not found.", "Action: failed\nStatus: 4.4.7".into(), Some(Fate::Expired)),
        ("", "Action: Delayed (will retry)\nStatus: 5.1.1".into(), Some(Fate::Delayed)),
        ("", "Action: delivered\nStatus: 2.0.0".into(), Some(Fate::Delivered)),
        ("", "Action: relayed\nStatus: 2.0.0".into(), Some(Fate::Relayed)),
    ] {
        assert_eq!(fates(&bounce(notice, &fields)), [fate], "{notice} {fields}");
    }
}

#[test]
fn the_diagnostic_is_kept_without_its_type() {
    let bounce = bounce("", &format!("{GONE}\nDiagnostic-Code: smtp; 550 <a@b.test>\n is gone"));
    let report = read_message(bounce.as_bytes(), &keys()).unwrap().remove(0).unwrap();
    assert_eq!(report.diagnostic.unwrap().as_str(), "550 <[address]> is gone");
}

#[test]
fn each_recipient_has_a_report() {
    let fields = format!("{GONE}\n\nFinal-Recipient: rfc822;<c@b.test>\nAction: delayed");
    let reports = read_message(bounce("", &fields).as_bytes(), &keys()).unwrap();
    let named: Vec<_> = reports.into_iter().map(|it| it.unwrap().recipients.unwrap()).collect();
    assert_eq!(named, [["a@b.test"], ["c@b.test"]]);
}

#[test]
fn only_abuse_and_fraud_are_complaints() {
    let complained = Some(Fate::Complained);
    for (kind, fate) in
        [("Abuse", complained), ("fraud", complained), ("not-spam", None), ("auth-failure", None)]
    {
        let report = message("", "feedback-report", &format!("Feedback-Type: {kind}"));
        assert_eq!(fates(&report), [fate], "{kind}");
    }
}

#[test]
fn a_bounce_is_read_however_it_was_carried() {
    let plain = bounce("", GONE);
    let encoded = |encoding: &str, body: String| {
        let part = format!("Content-Transfer-Encoding: {encoding}\n\n{body}\n");
        plain.replace(&format!("\n{}", our_headers()), &part)
    };
    for carried in [
        plain.replace('\n', "\r\n"),
        format!("From MAILER-DAEMON  Mon Mar  2 09:15:02 2026\n{plain}"),
        format!("\u{feff}\n{plain}"),
        plain.replace("boundary=cut", "boundary=mangled"),
        plain.replace("X-Report-Id: ", "x-report-id:\n\t"),
        plain.replace("text/rfc822-headers", "Message/RFC822"),
        encoded("base64", BASE64_STANDARD.encode(our_headers())),
        encoded("quoted-printable", our_headers().replace('.', "=\n.")),
    ] {
        assert_ne!(carried, plain);
        assert_eq!(fates(&carried), [Some(Fate::NoMailbox)], "{carried}");
    }
}

#[test]
fn what_is_no_report_about_our_email_is_ignored() {
    let plain = bounce("", GONE);
    for other in [
        format!("Auto-Submitted: auto-replied\n\nNo such user until Monday.\n\n{}", our_headers()),
        plain.replace("X-Report-Id", "X-Other"),
        format!("Subject: Fwd\n\n--outer\nContent-Type: message/rfc822\n\n{plain}--outer--\n"),
    ] {
        assert_eq!(fates(&other), [None], "{other}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_bounce_never_names_another_receipt(
        damage in prop::collection::vec((any::<Index>(), any::<u8>()), 0..6),
        cut in any::<Option<Index>>(),
    ) {
        let mut bytes = bounce("Sorry.", GONE).into_bytes();
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(cut.map_or(bytes.len(), |cut| cut.index(bytes.len())));
        for report in read_message(&bytes, &keys()).into_iter().flatten().flatten() {
            prop_assert_eq!(report.receipt_id, Some(RECEIPT));
        }
    }

    #[test]
    fn no_wording_makes_a_delay_or_a_full_mailbox_a_bounce(text in "[ -~]{0,60}") {
        for fields in ["Action: delayed\nStatus: 5.1.1", "Action: failed\nStatus: 5.2.2"] {
            let fields = format!("{fields}\nDiagnostic-Code: smtp; 550 no such user {text}");
            prop_assert_ne!(fates(&bounce(&text, &fields)), [Some(Fate::NoMailbox)]);
        }
    }
}

#[test]
fn fuzz_bounce_messages() {
    let samples = [
        bounce("Sorry.", GONE),
        bounce(
            "(in reply to RCPT TO command)",
            "Action: failed\nDiagnostic-Code: smtp; 550-No such\n user",
        ),
        message("Spam.", "feedback-report", "Feedback-Type: abuse\nOriginal-Rcpt-To: <a@b.test>"),
    ];
    let (keys, strangers) = (keys(), KeyRing::new(vec!["another".into()]).unwrap());
    counterfoil_fuzz::bytes(&samples, |bytes| {
        let reports = |keys| read_message(bytes, keys).into_iter().flatten().flatten();
        assert!(reports(&keys).all(|report| report.receipt_id == Some(RECEIPT)));
        assert_eq!(reports(&strangers).count(), 0);
    });
}
