use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::Problem;
use super::problem::Particulars;
use crate::use_cases::error::ErrorCode;

pub(super) const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
pub(super) const IDEMPOTENT_REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

/// No `form-action`: Chrome would apply it to the redirect, and to the application's own after it.
const PAGE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

pub(crate) type Reply = Result<Response, Problem>;

#[derive(Serialize, ToSchema)]
pub(crate) struct Acknowledgement {
    pub status: &'static str,
    pub message: &'static str,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub(crate) struct ProblemBody {
    title: &'static str,
    status: u16,
    code: ErrorCode,
    detail: String,
    #[serde(flatten)]
    #[schema(inline)]
    particulars: Particulars,
}

pub(crate) fn ok(body: &impl Serialize) -> Reply {
    Ok(json(StatusCode::OK, body))
}

pub(crate) fn json(status: StatusCode, body: &impl Serialize) -> Response {
    typed_json(status, "application/json", body)
}

fn typed_json(status: StatusCode, media_type: &'static str, body: &impl Serialize) -> Response {
    let body = serde_json::to_vec(body).expect("responses have string keys");
    (status, [(CONTENT_TYPE, HeaderValue::from_static(media_type))], body).into_response()
}

pub(super) fn status_of(code: ErrorCode) -> StatusCode {
    StatusCode::from_u16(code.status_and_title().0).expect("each code has a real status")
}

pub(super) fn problem(problem: Problem, request_id: Uuid) -> Response {
    let Problem { code, detail, mut particulars, .. } = problem;
    particulars.correlation_id.get_or_insert(request_id);
    let (status, title) = code.status_and_title();
    let body = ProblemBody { title, status, code, detail, particulars: *particulars };
    let mut response = typed_json(status_of(code), "application/problem+json", &body);
    if code == ErrorCode::Unauthorized {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

pub(crate) fn page(status: StatusCode, html: String) -> Response {
    with_policy(PAGE_POLICY, (status, Html(html)))
}

/// For anything that a browser renders.
pub(crate) fn with_policy(
    content_security_policy: &'static str,
    response: impl IntoResponse,
) -> Response {
    ([(CONTENT_SECURITY_POLICY, content_security_policy), (X_FRAME_OPTIONS, "DENY")], response)
        .into_response()
}

pub(super) fn id_header(id: Uuid) -> HeaderValue {
    HeaderValue::from_str(id.hyphenated().encode_lower(&mut Uuid::encode_buffer()))
        .expect("a UUID is ASCII")
}

/// Outermost, so that a CORS preflight, which reaches no handler, gets them too.
pub(super) async fn with_common_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.entry(REQUEST_ID).or_insert_with(|| id_header(Uuid::now_v7()));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
