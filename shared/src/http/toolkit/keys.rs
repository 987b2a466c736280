//! Who is calling, and whether their key opens the route.

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::keys::Digest;

use super::{Access, Problem};
use crate::settings::Settings;
use crate::use_cases::caller::{Identity, KeyRole};
use crate::use_cases::error::ErrorCode;

pub(super) fn identify(
    settings: &Settings,
    access: Access,
    headers: &HeaderMap,
) -> Result<Identity, Problem> {
    if !access.needs_key() {
        return Ok(Identity::Anybody);
    }
    let (keys, key) = (&settings.access, presented(access, headers));
    let roles: [(KeyRole, &[Digest], &[Access]); 4] = [
        (KeyRole::Api, &keys.api_keys, &[access]),
        (KeyRole::Support, &keys.support_keys, &[Access::Support, Access::Metrics]),
        (KeyRole::Feedback, &keys.feedback_keys, &[Access::Feedback]),
        (KeyRole::Metrics, &keys.metrics_keys, &[Access::Metrics]),
    ];
    let held = roles.into_iter().filter_map(|(role, keys, opens)| {
        Some((role, 1 + keys.iter().position(|it| Some(*it) == key)?, opens.contains(&access)))
    });
    match held.min_by_key(|&(.., opens)| !opens) {
        Some((role, place, true)) => Ok(Identity::Key(role, place)),
        Some((role, ..)) => {
            Err(Problem::new(ErrorCode::Forbidden, format!("A {role} key cannot call this route")))
        }
        None => Err(Problem::in_field(
            ErrorCode::Unauthorized,
            "Authorization",
            "must be `Bearer` and a valid key",
        )),
    }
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
