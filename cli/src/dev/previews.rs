//! Every email and page, with made-up content.

use std::sync::Arc;

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use counterfoil_shared::mail::templates::PreviewRequest;
use counterfoil_shared::use_cases::app::App;
use minijinja::context;
use minijinja::value::Serde;
use serde::Deserialize;

use super::layout::{Reply, parse, render};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    show: Option<String>,
    locale: Option<String>,
    brand: String,
    /// One `name=value` to a line.
    variables: String,
}

pub async fn page(State(app): State<Arc<App>>, RawQuery(query): RawQuery) -> Reply {
    let Choice { show, locale, brand, variables } = parse(query)?;
    let (fault, samples) = (app.templates.reload().err(), app.templates.samples());
    let show = show.unwrap_or_else(|| samples.emails[0].clone());
    let locale = locale.unwrap_or_else(|| "en".into());
    let pairs = variables.lines().filter_map(|line| line.split_once('='));
    let preview = app.templates.preview(&PreviewRequest {
        title: &show,
        brand: &brand,
        locale: &locale,
        variables: &pairs.map(|(name, value)| (name.trim().into(), value.trim().into())).collect(),
        code_ttl: app.settings.code_ttl(),
    });
    let preview =
        preview.ok_or((StatusCode::NOT_FOUND, "There is no such preview or brand.".into()))?;
    let values = context! {
        samples => Serde(samples), preview => Serde(preview), show, locale, brand, variables, fault,
    };
    render(include_str!("../../pages/previews.html"), values)
}
