//! One request, as a handler sees it.

use std::net::IpAddr;

use axum::body::Bytes;
use axum::http::header::{CONNECTION, CONTENT_TYPE, RETRY_AFTER};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::Response;
use counterfoil_rules::users::UserId;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::time::Instant;
use uuid::Uuid;

use super::Problem;
use super::parameters::Parameters;
use super::response::{self, IDEMPOTENT_REPLAYED, REQUEST_ID};
use super::{Reply, Route, body, client_ip};
use crate::use_cases::app::App;
use crate::use_cases::brands::PageBrand;
use crate::use_cases::caller::{Caller, Identity};
use crate::use_cases::error::ErrorCode;
use crate::use_cases::idempotency::{Answer, Idempotency};

pub(crate) struct Call {
    /// The `X-Request-Id`, which is the correlation id of whatever this request causes.
    pub id: Uuid,
    /// The route's one `{parameter}`, decoded; empty if it is not UTF-8.
    pub parameter: String,
    pub log: LogFields,
    pub identity: Identity,
    /// Kept here, so that a page about a problem is in the same brand.
    pub page_brand: Option<PageBrand>,
    pub(super) body: Bytes,
    pub(super) floor: Option<Instant>,
    pub(super) replayed: bool,
    pub route: &'static str,
    parts: Parts,
}

#[derive(Default)]
pub(crate) struct LogFields {
    pub outcome: Option<String>,
    /// Also the id of the token's record.
    pub receipt_id: Option<Uuid>,
    /// Logged only when the caller has a key.
    pub user_id: Option<UserId>,
}

impl LogFields {
    pub fn about(&mut self, receipt_id: Uuid, outcome: impl ToString) {
        (self.receipt_id, self.outcome) = (Some(receipt_id), Some(outcome.to_string()));
    }
}

impl Call {
    pub(super) fn new(route: &'static str, parameter: String, parts: Parts) -> Self {
        Self {
            id: Uuid::now_v7(),
            parameter,
            log: LogFields::default(),
            identity: Identity::default(),
            page_brand: None,
            body: Bytes::new(),
            floor: None,
            replayed: false,
            route,
            parts,
        }
    }

    pub(super) fn headers(&self) -> &HeaderMap {
        &self.parts.headers
    }

    /// Any word can be sent as a method, so only the usual ones are fit for the log.
    pub(super) fn method(&self) -> &str {
        let method = self.parts.method.as_str();
        if ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"].contains(&method) {
            method
        } else {
            "(other)"
        }
    }

    pub fn caller<'a>(&self, idempotency: Option<&'a Idempotency>) -> Caller<'a> {
        Caller::new(self.identity.clone(), self.id, idempotency)
    }

    pub fn client_ip(&self, app: &App) -> IpAddr {
        client_ip::of(&self.parts, app.settings.access.trusted_proxy_hops)
    }

    pub fn path_user_id(&mut self) -> Result<UserId, Problem> {
        let user_id: UserId =
            self.parameter.parse().map_err(|cause| Problem::invalid("user_id", cause))?;
        Ok(self.log.user_id.insert(user_id).clone())
    }

    pub fn path_receipt_id(&mut self) -> Result<Uuid, Problem> {
        let receipt_id = self.parameter.parse().map_err(|_| Problem::not_found("receipt"))?;
        Ok(*self.log.receipt_id.insert(receipt_id))
    }

    /// The brand that a request means: the one that it names, or else its key's.
    pub fn brand(&self, named: Option<String>) -> Result<Option<String>, Problem> {
        match (self.identity.brand(), named) {
            (Some(own), Some(named)) if own != named => {
                Err(Problem::in_field(ErrorCode::Forbidden, "brand", "is not this key's brand"))
            }
            (own, named) => Ok(named.or(own.map(str::to_owned))),
        }
    }

    pub fn query(&self) -> Parameters {
        Parameters::parse(self.parts.uri.query().unwrap_or_default().as_bytes())
    }

    pub fn has_body(&self) -> bool {
        !self.body.is_empty()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        self.require_media_type("application/json")?;
        body::parse_json(&self.body)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// JSON of any shape, for a body that is another system's to define.
    pub fn raw_json(&self) -> Result<&RawValue, Problem> {
        self.require_media_type("application/json")?;
        serde_json::from_slice(&self.body).map_err(|error| body::not_json(&error))
    }

    pub fn form(&self) -> Result<Parameters, Problem> {
        self.require_media_type("application/x-www-form-urlencoded")?;
        Ok(Parameters::parse(&self.body))
    }

    fn require_media_type(&self, wanted: &str) -> Result<(), Problem> {
        let given = self.header_text(CONTENT_TYPE).split(';').next().unwrap_or_default();
        if given.trim().eq_ignore_ascii_case(wanted) {
            return Ok(());
        }
        Err(Problem::in_field(
            ErrorCode::UnsupportedMediaType,
            "Content-Type",
            format!("must be {wanted}"),
        ))
    }

    pub fn header_text(&self, name: axum::http::HeaderName) -> &str {
        self.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// `request` is the path's and the body's content as parsed, so that spelling does not count.
    pub fn idempotency(&self, request: &impl Serialize) -> Result<Option<Idempotency>, Problem> {
        let mut keys = self.headers().get_all("idempotency-key").iter();
        match (keys.next(), keys.next()) {
            (Some(_), Some(_)) => Err(Problem::invalid("Idempotency-Key", "must be given once")),
            (key, _) => key
                .map(|key| {
                    // Each brand has keys of its own, or one could spoil another's.
                    let brand =
                        self.identity.brand().map(|brand| format!("{brand} ")).unwrap_or_default();
                    Idempotency::new(&(brand + self.route), key.as_bytes(), request)
                        .map_err(Problem::from)
                })
                .transpose(),
        }
    }

    /// Unwraps an answer, and marks the response if it is a replay.
    pub fn accept<T>(&mut self, answer: Answer<T>) -> T {
        self.replayed = answer.replayed;
        answer.value
    }

    /// Holds the response back until `RESPONSE_FLOOR` from now, and returns that moment. It starts
    /// here and not on arrival, or a caller could use it up by sending the body slowly.
    pub fn hold_to_floor(&mut self, app: &App) -> Option<Instant> {
        let floor = app.settings.access.response_floor;
        self.floor = (!floor.is_zero()).then(|| Instant::now() + floor);
        self.floor
    }

    /// As `hold_to_floor`, for a request that may queue an email.
    pub async fn hold_to_floor_and_wake(&mut self, app: &App) -> Option<Instant> {
        app.prepare_to_wake().await;
        self.hold_to_floor(app)
    }

    pub(super) fn finish(&self, app: &App, route: &Route, reply: Reply) -> Response {
        let mut response = reply.unwrap_or_else(|problem| {
            let retry_after =
                problem.retry_after.map(|wait| wait.as_secs_f64().ceil().max(1.0) as u64);
            let status = response::status_of(problem.code);
            let as_page = route.problem_page.map(|page| page(app, self, status));
            let mut response = as_page.unwrap_or_else(|| response::problem(problem, self.id));
            response.headers_mut().extend(retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
            if status == StatusCode::REQUEST_TIMEOUT {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            response
        });
        response.headers_mut().insert(REQUEST_ID, response::id_header(self.id));
        if self.replayed {
            response.headers_mut().insert(IDEMPOTENT_REPLAYED, HeaderValue::from_static("true"));
        }
        response
    }
}
