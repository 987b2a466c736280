//! Which key opens which route.

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::keys::Digest;

use super::{Access, Problem};
use crate::settings::Settings;
use crate::use_cases::error::ErrorCode;

pub(super) fn authorize(
    settings: &Settings,
    access: Access,
    headers: &HeaderMap,
) -> Result<(), Problem> {
    if !access.needs_key() {
        return Ok(());
    }
    let (keys, key) = (&settings.access, presented(access, headers));
    let kinds: [(&str, &[Digest], &[Access]); 4] = [
        ("An API", &keys.api_keys, &[access]),
        ("A support", &keys.support_keys, &[Access::Support, Access::Metrics]),
        ("A feedback", &keys.feedback_keys, &[Access::Feedback]),
        ("A metrics", &keys.metrics_keys, &[Access::Metrics]),
    ];
    let mut matching =
        kinds.iter().filter(|(_, keys, _)| key.is_some_and(|key| keys.contains(&key)));
    if matching.clone().any(|(.., opens)| opens.contains(&access)) {
        return Ok(());
    }
    Err(match matching.next() {
        Some((kind, ..)) => {
            Problem::new(ErrorCode::Forbidden, format!("{kind} key cannot call this route"))
        }
        None => Problem::in_field(
            ErrorCode::Unauthorized,
            "Authorization",
            "must be `Bearer` and a valid key",
        ),
    })
}

fn presented(access: Access, headers: &HeaderMap) -> Option<Digest> {
    let header = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, value) = header.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        Some(Digest::of(value.trim()))
    } else if scheme.eq_ignore_ascii_case("basic") && access == Access::Feedback {
        // A login in the webhook's URL is all that some providers can be given.
        let login = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
        Some(Digest::of(login.split_once(':')?.1))
    } else {
        None
    }
}
