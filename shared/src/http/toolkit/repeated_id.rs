//! `X-User-Id`, which repeats the path's user id where nothing can cut it short.
//!
//! API Gateway decodes a path and then cuts it at a `?`. So `/v1/users/7%3Fx` reaches a function
//! as `/v1/users/7`, in an event that keeps no trace of the rest.

use axum::http::Method;
use percent_encoding::percent_decode;

use super::{Call, Problem, Route};

const HEADER: &str = "X-User-Id";
/// It does not quote the path's id, which may be the wrong one.
const FORM: &str = "the same user id as the path, percent-encoded as UTF-8, \
    such as `X-User-Id: auth0%7C42` for the user `auth0|42`";

pub(super) fn check(route: &Route, call: &Call) -> Result<(), Problem> {
    if !route.names_a_user() {
        return Ok(());
    }
    let mut repeats = call.headers().get_all(HEADER).iter().peekable();
    if repeats.peek().is_none() && route.is_behind_gateway && route.method != Method::GET {
        let cause = format!("is required on AWS, whose gateway can cut a path short. Send {FORM}");
        return Err(Problem::invalid(HEADER, cause));
    }
    if repeats.all(|repeat| percent_decode(repeat.as_bytes()).eq(call.parameter.bytes())) {
        return Ok(());
    }
    Err(Problem::invalid(HEADER, format!("must be {FORM}. No user id holds any of / \\ ? # %")))
}
