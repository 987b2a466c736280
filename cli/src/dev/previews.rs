//! Every email and page, with made-up content.

use std::sync::Arc;

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{Html, IntoResponse};
use counterfoil_shared::mail::templates::{Preview, PreviewRequest};
use counterfoil_shared::use_cases::app::App;
use counterfoil_shared::use_cases::brands;
use minijinja::context;
use minijinja::value::Serde;
use serde::Deserialize;

use super::layout::{PageError, PageReply, parse, render};

#[derive(Default, Deserialize)]
#[serde(default)]
struct PreviewChoice {
    show: String,
    locale: String,
    brand: String,
    /// One `name=value` to a line.
    variables: String,
}

impl PreviewChoice {
    fn read(app: &App, query: Option<String>) -> Result<Self, PageError> {
        let mut choice: Self = parse(query)?;
        if choice.show.is_empty() {
            choice.show = app.templates.samples().emails.remove(0);
        }
        if choice.locale.is_empty() {
            choice.locale = app.templates.samples().default_locale;
        }
        Ok(choice)
    }

    async fn preview(&self, app: &App) -> Result<Preview, PageError> {
        let pairs = self.variables.lines().filter_map(|line| line.split_once('='));
        let request = PreviewRequest {
            title: &self.show,
            locale: &self.locale,
            variables: &pairs
                .map(|(name, value)| (name.trim().into(), value.trim().into()))
                .collect(),
            code_ttl: app.settings.code_ttl(),
        };
        let preview = brands::preview(app, self.brand.trim(), &request).await;
        let preview =
            preview.map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, error.to_string()))?;
        preview.ok_or((StatusCode::NOT_FOUND, "There is no such preview or brand.".into()))
    }
}

pub async fn page(State(app): State<Arc<App>>, RawQuery(query): RawQuery) -> PageReply {
    let fault = app.templates.reload().err();
    let choice = PreviewChoice::read(&app, query)?;
    let (mut samples, preview) = (app.templates.samples(), choice.preview(&app).await?);
    samples.brands.extend(brands::some_names(&app).await.unwrap_or_default());
    let PreviewChoice { show, locale, brand, variables } = choice;
    let values = context! {
        samples => Serde(samples), preview => Serde(preview), show, locale, brand, variables, fault,
    };
    render(include_str!("../../pages/previews.html"), values)
}

/// Without the frame around it, for a narrow window or an accessibility checker.
pub async fn alone(State(app): State<Arc<App>>, RawQuery(query): RawQuery) -> PageReply {
    let Preview { email, page, .. } = PreviewChoice::read(&app, query)?.preview(&app).await?;
    let html = email.map(|email| email.html).or(page).unwrap_or_default();
    Ok(([(CONTENT_SECURITY_POLICY, "script-src 'none'; form-action 'none'")], Html(html))
        .into_response())
}
