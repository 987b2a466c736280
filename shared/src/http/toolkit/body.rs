//! Reading a body, and saying what is wrong with one without quoting it.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_LENGTH;
use counterfoil_rules::content::{LARGEST_REQUEST, SMALL};
use counterfoil_rules::text::quotable;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout, timeout_at};

use super::Problem;
use crate::use_cases::error::ErrorCode;

const BODY_WITHIN: Duration = Duration::from_secs(5);
/// For each MiB that has arrived.
const MORE_TIME: Duration = Duration::from_secs(4);
/// Times the limit. Closing on unread data resets the connection, and a caller that is still writing
/// would then try again instead of reading its 413.
const DISCARDED_UP_TO: usize = 8;
/// In bytes, for the bodies that are not small. Each is copied several times while it is at work.
static ROOM: Semaphore = Semaphore::const_new(2 * LARGEST_REQUEST + LARGEST_REQUEST / 4);

/// A large body comes with its share of the room, which is held until the request is answered.
pub(super) async fn read(
    mut body: Body,
    headers: &HeaderMap,
    limit: usize,
) -> Result<(Bytes, Option<SemaphorePermit<'static>>), Problem> {
    let declared =
        headers.get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    if let Some(length) = declared.filter(|&length| length > limit) {
        if length <= limit * DISCARDED_UP_TO {
            timeout(BODY_WITHIN, async { while let Some(Ok(_)) = body.frame().await {} })
                .await
                .ok();
        }
        return Err(Problem::too_large(limit));
    }
    let too_slow = |_| {
        let cause = "The body must arrive in 5 seconds, and 4 more for each MiB";
        Problem::new(ErrorCode::RequestTimeout, cause)
    };
    let broken =
        |_| Problem::new(ErrorCode::InvalidRequest, "The body ended early or was badly framed");
    let (mut bytes, mut share, mut began) = (Vec::new(), None, Instant::now());
    loop {
        let deadline = began + BODY_WITHIN + MORE_TIME.mul_f64(bytes.len() as f64 / 1_048_576.0);
        let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(too_slow)? else {
            return Ok((bytes.into(), share));
        };
        let data = frame.map_err(broken)?.into_data().unwrap_or_default();
        if bytes.len() + data.len() > limit {
            return Err(Problem::too_large(limit));
        } else if bytes.len() + data.len() > SMALL && share.is_none() {
            let size = declared.unwrap_or(limit);
            let granted = timeout(BODY_WITHIN, ROOM.acquire_many(size.min(LARGEST_REQUEST) as u32));
            let busy = || Problem::unavailable("Too many large requests are at work; try again");
            share = Some(granted.await.ok().and_then(Result::ok).ok_or_else(busy)?);
            began = Instant::now();
            bytes.reserve_exact(size.saturating_sub(bytes.len()));
        }
        bytes.extend_from_slice(&data);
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

pub(super) fn not_json(error: &serde_json::Error) -> Problem {
    Problem::new(
        ErrorCode::InvalidRequest,
        format!("The body is not valid JSON at line {}, column {}", error.line(), error.column()),
    )
}

/// serde's messages quote the offending value, so only their fixed parts are used.
fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> Problem {
    let keys = error.path().iter().filter_map(|segment| match segment {
        Segment::Map { key } => Some(quotable(key)),
        _ => None,
    });
    let keys: Vec<_> = keys.take(3).collect();
    let (field, path) = (*keys.first().unwrap_or(&"body"), keys.join("."));
    let text = error.inner().to_string();
    let message = text
        .rsplit_once(" at line ")
        .filter(|_| error.inner().line() > 0)
        .map_or(&*text, |(message, _)| message);
    let named = |prefix| message.strip_prefix(prefix).map(|name: &str| name.trim_matches('`'));
    let expected = message.rsplit_once(", expected ").map(|(_, expected)| expected);
    if let Some(name) = named("missing field ") {
        Problem::invalid(format!("{path}.{name}").trim_start_matches('.'), "is required")
    } else if let Some(name) = named("duplicate field ") {
        Problem::invalid(name, "is given twice")
    } else if message.starts_with("unknown field ") {
        Problem::invalid(&path, "is not a field of this request")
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
