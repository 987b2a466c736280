//! The console's files. They hold no data, so they need no key.

use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Redirect};

use crate::http::toolkit::{Access, Call, Problem, Reply, Route, with_policy};
use crate::use_cases::app::App;

/// A previewed email has inline styles, and its frame inherits this.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../../../console/", $name)))),+] };
}

const FILES: &[(&str, &str)] = files![
    "console.css",
    "api.js",
    "audit.js",
    "charts.js",
    "confirm.js",
    "dom.js",
    "domains.js",
    "keys.js",
    "main.js",
    "overview.js",
    "places.js",
    "receipt.js",
    "receipt-actions.js",
    "search.js",
    "suppressions.js",
    "timeline.js"
];

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/console", Access::Open, page),
        Route::get("/console/", Access::Open, without_slash),
        Route::get("/console/{file}", Access::Open, file),
    ]
}

async fn page(_: &App, _: &mut Call) -> Reply {
    Ok(with_policy(POLICY, Html(include_str!("../../../console/index.html"))))
}

/// Relative, like the page's own links, so that it holds under a proxy's path.
async fn without_slash(_: &App, _: &mut Call) -> Reply {
    Ok(Redirect::permanent("../console").into_response())
}

async fn file(_: &App, call: &mut Call) -> Reply {
    let (name, content) = FILES
        .iter()
        .find(|(name, _)| *name == call.parameter)
        .ok_or_else(|| Problem::not_found("file"))?;
    let media_type = if name.ends_with(".css") {
        "text/css; charset=utf-8"
    } else {
        "text/javascript; charset=utf-8"
    };
    Ok(with_policy(POLICY, ([(CONTENT_TYPE, media_type)], *content)))
}
