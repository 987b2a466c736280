use counterfoil_rules::delivery::SendResult::*;
use serde_json::{Value, json};

use super::*;
use crate::mail::reports::Provider::*;
use crate::mail::transports::SharedOptions;
use crate::mail::transports::ses::{SesOptions, SesSuppression};

/// The class of the result, and its reason or the provider's id.
fn judged(provider: Provider, status: u16, json: Value) -> String {
    let answer = HttpAnswer { status, headers: Default::default(), json };
    let result = answer.result(dialect(provider).reading(&answer));
    let class = match result {
        Accepted { .. } => "accepted",
        Rejected(_) => "fails",
        Deferred(_) => "waits",
        Declined(_) => "declined",
        Blocked(_) => "blocked",
        Crowded(_) => "throttled",
        Faulted(..) => "fault",
        Unknown(..) => "unknown",
        Bounced(_) | SenderRefused(_) => unreachable!("no answer alone shows that"),
    };
    let detail =
        result.reason().map_or(result.message_id().unwrap_or_default().into(), ToString::to_string);
    format!("{class} {}", detail.trim_start_matches("provider_"))
}

#[test]
fn postmarks_answers() {
    let success = json!({"MessageID": "b7bc2f4a", "Message": "Accepted, with a delay"});
    assert_eq!(judged(Postmark, 200, success), "accepted b7bc2f4a");
    for (status, code, text, expected) in [
        (422, 406, "Found inactive addresses: a@b.test", "declined suppressed"),
        (422, 300, "Invalid 'To' address: 'a@b'.", "fails invalid_address"),
        (422, 300, "Invalid 'From' address: 'to'@b.test", "fault sender_refused"),
        (422, 300, "Invalid metadata", "blocked http_422"),
        (401, 10, "", "fault key_refused"),
        (422, 400, "", "fault sender_refused"),
        (422, 401, "", "fault sender_refused"),
        (422, 405, "", "fault quota"),
        (422, 411, "", "declined content_refused"),
        (422, 412, "", "fault account_refused"),
        (422, 413, "", "fault account_refused"),
    ] {
        assert_eq!(judged(Postmark, status, json!({"ErrorCode": code, "Message": text})), expected);
    }
}

#[test]
fn resends_answers() {
    assert_eq!(judged(Resend, 200, json!({"id": "49a3999c"})), "accepted 49a3999c");
    for (status, name, text, expected) in [
        (422, "validation_error", "Invalid `to` field.", "fails invalid_address"),
        (422, "validation_error", "Invalid `from` field.", "fault sender_refused"),
        (403, "validation_error", "The b.test domain is not verified.", "fault sender_refused"),
        (403, "validation_error", "You can only send testing emails", "fault account_refused"),
        (400, "validation_error", "API key is invalid", "fault key_refused"),
        (401, "missing_api_key", "", "fault key_refused"),
        (403, "invalid_api_key", "", "fault key_refused"),
        (409, "concurrent_idempotent_requests", "", "waits busy"),
        (409, "invalid_idempotent_request", "", "waits busy"),
        (422, "invalid_attachment", "", "declined content_refused"),
        (429, "rate_limit_exceeded", "", "throttled throttled"),
        (429, "daily_quota_exceeded", "", "fault quota"),
        (429, "monthly_quota_exceeded", "", "fault quota"),
    ] {
        assert_eq!(judged(Resend, status, json!({"name": name, "message": text})), expected);
    }
}

#[test]
fn sendgrids_answers() {
    for (status, field, text, expected) in [
        (202, "", "", "accepted "),
        (400, "personalizations.0.to.0.email", "", "fails invalid_address"),
        (400, "attachments.0.content", "", "declined content_refused"),
        (400, "subject", "", "blocked http_400"),
        (401, "", "The authorization grant is invalid", "fault key_refused"),
        (401, "", "Maximum credits exceeded", "fault quota"),
        (403, "from", "", "fault sender_refused"),
    ] {
        let errors = json!({"errors": [{"field": field, "message": text}]});
        assert_eq!(judged(Sendgrid, status, errors), expected);
    }
}

#[test]
fn mailguns_answers() {
    assert_eq!(judged(Mailgun, 200, json!({"id": "<2026.1@b.test>"})), "accepted 2026.1");
    for (status, text, expected) in [
        (400, "'to' parameter is not a valid address", "fails invalid_address"),
        (400, "to parameter is not a valid address", "fails invalid_address"),
        (400, "from parameter is missing", "fault sender_refused"),
        (400, "reply-to parameter is not valid", "blocked http_400"),
        (404, "Domain not found: b.test", "fault sender_refused"),
        (429, "daily request limit exceeded", "fault quota"),
    ] {
        assert_eq!(judged(Mailgun, status, json!({"message": text})), expected);
    }
}

#[test]
fn an_answer_that_cannot_be_read_is_judged_by_its_status() {
    for &provider in Provider::ALL {
        for (status, expected) in [
            (200, "unknown answer_unreadable"),
            (307, "fault http_307"),
            (400, "blocked http_400"),
            (401, "fault key_refused"),
            (413, "declined content_refused"),
            (429, "throttled throttled"),
            (500, "unknown http_500"),
            (503, "fault http_503"),
            (504, "unknown http_504"),
        ] {
            for body in [Value::Null, json!([1]), json!({"id": 7, "errors": 1, "ErrorCode": "x"})] {
                assert_eq!(judged(provider, status, body), expected, "{provider}");
            }
        }
    }
}

#[test]
fn a_wait_is_read_in_each_form() {
    let wait = |name: &'static str, value: String| {
        let headers = [(name.parse().unwrap(), value.parse().unwrap())].into_iter().collect();
        HttpAnswer { status: 429, headers, json: Value::Null }
            .retry_after()
            .map(|it| it.as_secs() / 60)
    };
    let later = Timestamp::now() + Duration::from_secs(150);
    assert_eq!(wait("retry-after", "150".into()), Some(2));
    assert_eq!(
        wait("retry-after", later.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string()),
        Some(2)
    );
    assert_eq!(wait("x-ratelimit-reset", later.as_second().to_string()), Some(2));
    assert_eq!(wait("retry-after", "-1".into()), None);
}

#[test]
fn a_bad_url_is_refused_with_its_cause_and_without_its_key() {
    let ses = SesOptions { configuration_set: None, suppression_list: SesSuppression::Off };
    let shared = SharedOptions { helo: Default::default(), return_path: None, ses };
    for (url, cause) in [
        ("http://HUNTER2@api.resend.com", "loopback"),
        ("https://api.resend.com", "key before the @"),
        ("https://HUNTER2%0A@api.resend.com", "key before the @"),
        ("https://HUNTER2@api.example.com", "`provider`"),
        ("https://HUNTER2@api.resend.com/emails", "no path"),
        ("https://HUNTER2@api.resend.com?domain=a.test", "only for Mailgun"),
        ("https://HUNTER2@api.resend.com?tls=off", "unknown option"),
    ] {
        let said = read(url, &shared).unwrap().err().unwrap();
        assert!(said.contains(cause) && !said.contains("HUNTER2"), "{said}");
    }
    let entry = read("https://api:HUNTER2@api.eu.mailgun.net", &shared).unwrap().unwrap();
    assert_eq!(
        (entry.config.provider(), &*entry.usual_name),
        (Some(Mailgun), "api.eu.mailgun.net")
    );
}
