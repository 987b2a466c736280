//! Carrying a refused address to the page that shows its form again. A URL would put it into the
//! logs of every proxy, so a cookie takes it there.

use axum::http::HeaderValue;
use axum::http::header::COOKIE;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use uuid::Uuid;

use crate::http::toolkit::Call;

const NAME: &str = "counterfoil_typed";
/// Longer than any address.
const LONGEST: usize = 320;
const SECONDS: u32 = 300;

pub(super) fn cut(typed: &str) -> String {
    typed[..typed.floor_char_boundary(LONGEST)].to_owned()
}

/// Only the page with that reference shows it.
pub(super) fn cookie(reference: Uuid, typed: &str, is_https: bool) -> HeaderValue {
    let typed = utf8_percent_encode(typed, NON_ALPHANUMERIC);
    let secure = if is_https { "; Secure" } else { "" };
    let cookie =
        format!("{NAME}={reference}.{typed}; Max-Age={SECONDS}; HttpOnly; SameSite=Strict{secure}");
    HeaderValue::try_from(cookie).expect("the address is percent-encoded")
}

pub(super) fn recall(call: &Call, reference: Uuid) -> Option<String> {
    let start = format!("{NAME}={reference}.");
    let mut cookies = call.header_text(COOKIE).split(';');
    let typed = cookies.find_map(|cookie| cookie.trim().strip_prefix(&start))?;
    Some(cut(&percent_decode_str(typed).decode_utf8_lossy()))
}
