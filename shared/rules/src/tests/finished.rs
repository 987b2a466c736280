use super::*;
use crate::content::{Content, Recognition};
use crate::flows::{FlowName, Flows, Recipient};
use crate::receipts::Decision::{Cooldown, Queued, Undeliverable};
use crate::suppressions::SuppressionReason::{Bounce, Complaint, Manual};

const LINK: &str = "LinkLinkLinkLinkLinkLink";
const CODE: &str = "CodeCodeCodeCodeCodeCode";
const RECOVER: &str = "https://git.test/user/recover?code=abc";

fn with_rules() -> Policy {
    let rule = |link: Option<&str>, subject: Option<&str>, flow: &'static str| Recognition {
        link: link.map(|link| link.parse().unwrap()),
        subject: subject.map(str::to_owned),
        flow: FlowName::new(flow),
        ttl: Duration::from_hours(3),
    };
    let recognitions = vec![
        rule(Some("https://git.test/user/recover"), None, RESET),
        rule(Some("https://git.test/verify?type=signup&token="), None, VERIFICATION),
        rule(Some("https://git.test/verify"), Some("Sign IN"), MAGIC),
        rule(None, Some("your code"), STEP_UP),
        rule(Some("https://git.test/security"), None, "new_sign_in"),
    ];
    Policy { recognitions, ..Policy::default() }
}

/// The flow, and the text and the HTML with `L` and `C` for our link and code.
fn read(policy: &Policy, body: Value) -> Result<(String, String, Option<String>), String> {
    let request = check(policy, body).map_err(|it| format!("{} {}", it.field, it.cause))?;
    let content: Content = serde_json::from_str(&request.content.unwrap().json).unwrap();
    let html = content.html.map(|html| html.filled("L", "C"));
    Ok((request.flow.name.to_string(), content.text.filled("L", "C"), html))
}

fn relayed(subject: &str, text: &str) -> Value {
    json!({"flow": null, "user_id": null, "email": ANN, "content": {"subject": subject, "text": text}})
}

#[test]
fn stand_ins_leave_gaps_and_nothing_else_is_a_template() {
    let html = format!("<a href=\"{LINK}\">{{{{ link }}}}</a> {CODE}");
    let content = json!({"subject": "Hi", "html": html, "link": LINK, "code": CODE});
    let body = json!({"flow": VERIFICATION, "user_id": 1, "method": "both", "content": content});
    let (_, text, html) = read(&Policy::default(), body).unwrap();
    assert_eq!(
        (&*text, &*html.unwrap()),
        ("{{ link }} ( L ) C\n", "<a href=\"L\">{{ link }}</a> C")
    );
}

#[test]
fn each_fault_of_content_is_named() {
    let file = |fields| {
        let sound = json!({"filename": "a", "content_type": "a/b", "base64": "AA=="});
        json!({"attachments": [merged(sound, fields)]})
    };
    for (fault, said) in [
        (json!({"text": null}), "content needs"),
        (json!({"link": null}), "content.link is required"),
        (json!({"link": "{{link}}"}), "content.link must be 24"),
        (json!({"html": "<p>"}), "content.link must appear in every body"),
        (json!({"subject": LINK}), "content.link must not be in the subject"),
        (json!({"headers": {"X-A": LINK}}), "content.link must not be in the subject or a header"),
        (json!({"code": LINK}), "content.code must differ"),
        (json!({"code": CODE, "text": format!("{LINK} {CODE}")}), "content.code appears in a body"),
        (json!({"text": LINK.repeat(1001)}), "content has its link"),
        (json!({"text": format!("{LINK}\0")}), "content.text must hold no NUL"),
        (json!({"headers": {"Bcc": ANN}}), "content.headers has Bcc, which is not passed on"),
        (json!({"headers": {"x-smtpapi": "{}"}}), "content.headers has x-smtpapi, which is not"),
        (
            json!({"headers": {"X-Receipt-Id": "1"}}),
            "content.headers has X-Receipt-Id, which is not",
        ),
        (
            json!({"headers": {"X-A": "b\r\nBcc: c"}}),
            "content.headers has X-A, which is not on one",
        ),
        (
            json!({"headers": {"X-A": "b", "x-a": "c"}}),
            "content.headers has x-a, which is given twice",
        ),
        (json!({"headers": {"X-A: b\nBcc": "c"}}), "content.headers must have names"),
        (json!({"headers": {"X-A": "b".repeat(901)}}), "content.headers has X-A, which has more"),
        (file(json!({"base64": "A"})), "content.attachments entry 1 must have `base64`"),
        (
            file(json!({"content_type": "a/b\r\nX: y"})),
            "content.attachments entry 1 must have a `content_type`",
        ),
        (
            file(json!({"content_type": "message/rfc822"})),
            "content.attachments entry 1 is a message",
        ),
        (
            file(json!({"content_id": "a\nb"})),
            "content.attachments entry 1 must have a `content_id`",
        ),
    ] {
        let content = merged(json!({"subject": "Hi", "text": LINK, "link": LINK}), fault);
        let body = json!({"flow": VERIFICATION, "user_id": 1, "content": content});
        let fault = read(&Policy::default(), body).unwrap_err();
        assert!(fault.starts_with(said), "{fault}");
    }
}

#[test]
fn an_external_link_must_appear_and_an_external_code_stays() {
    let ask = |text: &str| {
        let external = json!({"flow": RESET, "external_link": LANDING, "external_code": "1234"});
        read(&Policy::default(), merged(relayed("1234", text), external)).map(|it| it.1)
    };
    assert_eq!(ask(&format!("{LANDING}, or 1234")).unwrap(), "L, or 1234");
    assert!(ask(&format!("{LANDING}/elsewhere")).unwrap_err().starts_with("external_link appears"));
}

#[test]
fn the_first_rule_that_matches_gives_the_flow() {
    let policy = with_rules();
    for (subject, text, flow, sent) in [
        ("", &*format!("Go to {RECOVER}."), RESET, "Go to L."),
        (
            "",
            &format!("https://git.test/user/recover {RECOVER}"),
            RESET,
            "https://git.test/user/recover L",
        ),
        ("sign in", "https://git.test/verify?token=a&type=signup", VERIFICATION, "L"),
        ("Please sign in", "https://git.test/verify?type=signup", MAGIC, "L"),
        ("Your code", "123456", STEP_UP, "123456"),
        ("", "https://git.test/security", "new_sign_in", "https://git.test/security"),
    ] {
        assert_eq!(read(&policy, relayed(subject, text)), Ok((flow.into(), sent.into(), None)));
    }
    for text in [
        "https://git.test/verify?type=signup",
        "https://git.test/user/recovery",
        "https://git.test.evil.test/user/recover",
        "https://git.test@evil.test/user/recover",
        "https://git.test/user/recover/../../out?to=evil.test",
    ] {
        assert_eq!(read(&policy, relayed("", text)), Ok(("other_email".into(), text.into(), None)));
    }
}

#[test]
fn a_link_in_a_name_does_not_take_the_place_of_the_real_one() {
    let mut body = relayed("", &format!("{RECOVER}defg {RECOVER}"));
    body["content"]["html"] = format!("{RECOVER}defg <a href='{RECOVER}'>").into();
    assert_eq!(read(&with_rules(), body).unwrap().1, format!("{RECOVER}defg L"));
}

#[test]
fn a_relayed_request_is_the_same_one_after_the_rules_change() {
    let fingerprint = |policy, text| json!(check(&policy, relayed("", text)).unwrap());
    assert_eq!(fingerprint(with_rules(), RECOVER), fingerprint(Policy::default(), RECOVER));
    assert_ne!(fingerprint(with_rules(), RECOVER), fingerprint(with_rules(), "Hello"));
}

#[test]
fn relayed_emails_hold_back_and_supersede_nothing() {
    let mut world = World { policy: with_rules(), ..World::new(false) };
    for _ in 0..110 {
        let receipt = world.request("other_email", relayed("", RECOVER));
        assert_eq!((receipt.flow.as_str(), receipt.decision), (RESET, Queued.into()));
    }
    let lasts_three_hours = |it: &Token| it.expires_at == it.created_at + Duration::from_hours(3);
    assert!(world.tokens.iter().all(|it| it.is_live(world.now) && lasts_three_hours(it)));
}

#[test]
fn a_relayed_email_leaves_whichever_flow_it_is_recognized_as() {
    for flow in Flows::built_in().iter().filter(|flow| flow.sent_to != Recipient::FormerAddress) {
        let mut world = World { policy: with_rules(), ..World::new(true) };
        world.policy.recognitions[0].flow = flow.name.clone();
        let receipt = world.request("other_email", relayed("", RECOVER));
        assert_eq!((&receipt.flow, receipt.decision), (&flow.name, Queued.into()));
    }
}

#[test]
fn only_a_list_is_stopped_by_a_complaint_or_an_old_bounce() {
    for (entry, hours, of_a_list, of_the_rest) in [
        (Complaint, 0, Undeliverable, Queued),
        (Bounce, 23, Undeliverable, Undeliverable),
        (Bounce, 24, Undeliverable, Queued),
        (Manual, 24, Undeliverable, Undeliverable),
    ] {
        let (mut world, mut request) = (World::new(false), relayed("", "Hello"));
        world.suppressions.push((entry, world.now));
        world.wait(hours * 3600);
        assert_eq!(world.decision("other_email", request.clone()), of_the_rest, "{entry}");
        request["content"]["headers"] = json!({"list-unsubscribe": "<https://git.test/off>"});
        assert_eq!(world.decision("other_email", request), of_a_list, "{entry}");
    }
}

#[test]
fn the_cooldown_holds_back_only_the_same_content() {
    let mut world = World::new(false);
    let says = |words: &str, link: &str| json!({"content": {"subject": "Hi", "text": format!("{words} {link}"), "link": link}});
    assert_eq!(world.decision(VERIFICATION, says("One", LINK)), Queued);
    assert_eq!(world.decision(VERIFICATION, says("One", CODE)), Cooldown);
    assert_eq!(world.decision(VERIFICATION, says("Two", LINK)), Queued);
    assert_eq!(world.decision(VERIFICATION, PLAIN), Queued);
}
