//! Reading a body, and saying what is wrong with one without quoting it.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_LENGTH;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;
use tokio::time::timeout;

use super::Problem;
use crate::use_cases::error::ErrorCode;

const BODY_WITHIN: Duration = Duration::from_secs(5);

pub(super) async fn read(body: Body, headers: &HeaderMap, limit: usize) -> Result<Bytes, Problem> {
    let too_large = || {
        Problem::new(ErrorCode::PayloadTooLarge, format!("The body must be at most {limit} bytes"))
    };
    let declared =
        headers.get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    if declared.is_some_and(|length| length > limit) {
        return Err(too_large());
    }
    let too_slow = |_| {
        let seconds = BODY_WITHIN.as_secs();
        Problem::new(
            ErrorCode::RequestTimeout,
            format!("The body must arrive in {seconds} seconds"),
        )
    };
    match timeout(BODY_WITHIN, Limited::new(body, limit).collect()).await.map_err(too_slow)? {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(_) => {
            Err(Problem::new(ErrorCode::InvalidRequest, "The body ended early or was badly framed"))
        }
    }
}

pub(super) fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    // serde would read an array as a struct too.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Problem::new(ErrorCode::InvalidRequest, "The body must be a JSON object"));
    }
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    let parsed = serde_path_to_error::deserialize(&mut deserializer).map_err(explain)?;
    deserializer.end().map_err(|error| not_json(&error))?;
    Ok(parsed)
}

pub(crate) fn parse_value<T: DeserializeOwned>(value: &Value) -> Result<T, Problem> {
    if !value.is_object() {
        return Err(Problem::new(ErrorCode::InvalidRequest, "Each row must be a JSON object"));
    }
    serde_path_to_error::deserialize(value).map_err(explain)
}

/// A misplaced token or address can end up as a name, so only what looks like a name is repeated.
pub(super) fn quotable(name: &str) -> &str {
    let is_name = name.len() <= 32
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        && name.bytes().filter(u8::is_ascii_digit).count() < 6;
    if is_name { name } else { "(name withheld)" }
}

pub(super) fn not_json(error: &serde_json::Error) -> Problem {
    Problem::new(
        ErrorCode::InvalidRequest,
        format!("The body is not valid JSON at line {}, column {}", error.line(), error.column()),
    )
}

/// serde's messages quote the offending value, so only their fixed parts are used.
fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> Problem {
    let field = match error.path().iter().next() {
        Some(Segment::Map { key }) => quotable(key),
        _ => "body",
    };
    let text = error.inner().to_string();
    let message = text
        .rsplit_once(" at line ")
        .filter(|_| error.inner().line() > 0)
        .map_or(&*text, |(message, _)| message);
    let named = |prefix| message.strip_prefix(prefix).map(|name: &str| name.trim_matches('`'));
    let expected = message.rsplit_once(", expected ").map(|(_, expected)| expected);
    if let Some(name) = named("missing field ") {
        Problem::invalid(name, "is required")
    } else if let Some(name) = named("duplicate field ") {
        Problem::invalid(name, "is given twice")
    } else if message.starts_with("unknown field ") {
        Problem::invalid(field, "is not a field of this request")
    } else if message.starts_with("must ") {
        Problem::invalid(field, message)
    } else if let Some(expected) = expected.filter(|_| error.inner().is_data()) {
        Problem::invalid(field, format!("has the wrong type or value: expected {expected}"))
    } else if field == "body" {
        not_json(error.inner())
    } else {
        Problem::invalid(field, "has the wrong type, or is not valid JSON")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use counterfoil_rules::named_enum;
    use counterfoil_rules::users::UserId;

    named_enum! {
        enum Flow {
            MagicLink = "magic_link",
        }
    }

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code, reason = "only the errors matter")]
    struct Sample {
        flow: Flow,
        user_id: Option<UserId>,
        verified: Option<bool>,
    }

    #[test]
    fn errors_name_the_field_and_quote_no_value() {
        for (body, start) in [
            (r#"{}"#, "`flow` is required"),
            (r#"{"flow":null}"#, "`flow` has the wrong type"),
            (r#"{"flow":"a@b.com, expected a@b.com"}"#, "`flow` must be one of"),
            (r#"{"flow":{"magic_link":null}}"#, "`flow` has the wrong type"),
            (
                r#"{"flow":"magic_link","verified":"a@b.com"}"#,
                "`verified` has the wrong type or value: expected a boolean",
            ),
            (r#"{"flow":"magic_link","user_id":"a@b.com"}"#, "`user_id` must hold no"),
            (r#"{"flow":"magic_link","flow":"magic_link"}"#, "`flow` is given twice"),
            (r#"{"folw":1}"#, "`folw` is not a field"),
            (r#"{"a@b.com":1}"#, "`(name withheld)` is not a field"),
            (r#"{"flow":"magic_link"} a@b.com"#, "The body is not valid JSON"),
            (r#"["magic_link",null,null]"#, "The body must be a JSON object"),
        ] {
            let detail = parse_json::<Sample>(body.as_bytes()).unwrap_err().detail;
            assert!(detail.starts_with(start) && !detail.contains("a@b"), "{body}: {detail}");
        }
    }
}
