//! The failure page's form, which asks for the verification email again.

use axum::http::{Method, StatusCode};
use counterfoil_rules::addresses::Address;

use crate::http::routes::resend::resend;
use crate::http::toolkit::{Access, Call, Reply, Route, handler};
use crate::mail::templates::Page;
use crate::use_cases::app::App;

pub(crate) fn routes() -> Vec<Route> {
    vec![Route::new(Method::POST, "/confirm/resend", Access::Page, handler!(resend_from_page))]
}

async fn resend_from_page(app: &App, call: &mut Call) -> Reply {
    let Ok(address) = call.form()?.get("email").unwrap_or_default().parse::<Address>() else {
        return call.page(app, StatusCode::BAD_REQUEST, Page::InvalidAddress);
    };
    resend(app, call, None, &address).await?;
    call.page(app, StatusCode::OK, Page::Resent)
}
