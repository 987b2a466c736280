//! Who is calling, and whether their key opens the route.

use std::sync::Arc;

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, Method};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_rules::api_keys::{ApiKey, KeyRole};
use counterfoil_rules::keys::Digest;
use counterfoil_rules::text::{cut, one_line, without_invisible};

use super::{Access, Problem, Route};
use crate::use_cases::app::App;
use crate::use_cases::caller::Identity;
use crate::use_cases::error::ErrorCode;

const LONGEST_ACTOR: usize = 255;

pub(super) async fn identify(
    app: &App,
    route: &Route,
    headers: &HeaderMap,
) -> Result<Identity, Problem> {
    let access = route.access;
    if !access.needs_key() {
        return Ok(Identity::default());
    }
    let unknown = || {
        Problem::in_field(
            ErrorCode::Unauthorized,
            "Authorization",
            "must be `Bearer` and a valid key",
        )
    };
    let secret = presented(access, headers).ok_or_else(unknown)?;
    let key = match from_settings(app, access, &secret) {
        Some(key) => key,
        None => app.key_cache.recognize(&app.db, &secret).await?.ok_or_else(unknown)?,
    };
    if !opens(key.role, access) {
        return Err(Problem::forbidden(format!("This route is not open to {} keys", key.role)));
    } else if key.brand.is_some() && !route.keeps_to_a_brand {
        return Err(Problem::forbidden(
            "This route spans brands, so it is not open to a key with a brand",
        ));
    } else if route.method != Method::GET && is_from_another_site(headers) {
        return Err(Problem::forbidden("A page of another site cannot call this route"));
    }
    Ok(Identity { key: Some(key), actor: actor(headers)? })
}

fn opens(role: KeyRole, access: Access) -> bool {
    match role {
        KeyRole::Admin => true,
        KeyRole::Application => access != Access::Admin,
        KeyRole::Support => matches!(access, Access::Support | Access::Metrics),
        KeyRole::Feedback => access == Access::Feedback,
        KeyRole::Metrics => access == Access::Metrics,
    }
}

fn from_settings(app: &App, access: Access, secret: &str) -> Option<Arc<ApiKey>> {
    let hash = Digest::of(secret);
    let held = app.settings.access.keys.iter().filter(|(its, _)| *its == hash).map(|(_, key)| key);
    held.min_by_key(|key| !opens(key.role, access)).cloned()
}

fn presented(access: Access, headers: &HeaderMap) -> Option<String> {
    let header = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, value) = header.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        Some(value.trim().to_owned())
    } else if scheme.eq_ignore_ascii_case("basic") && access == Access::Feedback {
        // A login in the webhook's URL is all that some providers can be given.
        let login = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
        Some(login.split_once(':')?.1.to_owned())
    } else {
        None
    }
}

/// A proxy may add the key to whatever comes with a person's cookie, as a forged form does.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site == "cross-site" || site == "same-site")
}

/// With two, one could be the browser's own, beside the proxy's.
fn actor(headers: &HeaderMap) -> Result<Option<Arc<str>>, Problem> {
    let mut given = headers.get_all("x-actor").iter();
    let (first, None) = (given.next(), given.next()) else {
        return Err(Problem::invalid("X-Actor", "must be given once"));
    };
    let text =
        first.map(|it| one_line(&without_invisible(&String::from_utf8_lossy(it.as_bytes()))));
    Ok(text.filter(|it| !it.trim().is_empty()).map(|it| cut(it.trim(), LONGEST_ACTOR).into()))
}
