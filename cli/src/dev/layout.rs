//! What the pages of `dev` share.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use counterfoil_shared::mail::templates::readable_address;
use minijinja::{Environment, Value};
use serde::de::DeserializeOwned;

pub type PageError = (StatusCode, String);
pub type PageReply = Result<Response, PageError>;

pub fn parse<T: DeserializeOwned>(query: Option<String>) -> Result<T, PageError> {
    serde_urlencoded::from_str(&query.unwrap_or_default())
        .map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))
}

pub fn render(page: &str, values: Value) -> PageReply {
    let mut environment = Environment::new();
    environment.add_filter("readable_address", readable_address);
    environment
        .add_template("layout.html", include_str!("../../pages/layout.html"))
        .map_err(template_fault)?;
    Ok(Html(environment.render_named_str("page.html", page, values).map_err(template_fault)?)
        .into_response())
}

fn template_fault(error: minijinja::Error) -> PageError {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
