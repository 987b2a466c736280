//! The routes that only `dev` has: the inbox, and previews of every email and page.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, HOST, X_FRAME_OPTIONS};
use axum::middleware::{Next, from_fn, map_request_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use counterfoil_shared::use_cases::app::App;

use super::inbox::Inbox;
use super::{inbox_pages, previews};

pub fn add_to(service: Router, app: &Arc<App>, inbox: &Arc<Inbox>) -> Router {
    let own = Router::new()
        .route("/", get(async || Redirect::to("inbox")))
        .route("/inbox", get(inbox_pages::page).with_state((Arc::clone(app), Arc::clone(inbox))))
        .route("/inbox/messages", get(inbox_pages::messages).with_state(Arc::clone(inbox)))
        .route("/previews", get(previews::page).with_state(Arc::clone(app)))
        .route("/previews/alone", get(previews::alone).with_state(Arc::clone(app)))
        .route_layer(from_fn(only_by_a_local_name));
    service.merge(own).layer(map_request_with_state(Arc::clone(app), reload_templates))
}

/// After a mistake the last good templates stay in use, and the inbox and the previews name it.
async fn reload_templates(State(app): State<Arc<App>>, request: Request) -> Request {
    app.templates.reload().ok();
    request
}

/// Otherwise any web site could point its own name at this machine, and read the inbox.
async fn only_by_a_local_name(request: Request, next: Next) -> Response {
    let host = request.headers().get(HOST).and_then(|host| host.to_str().ok()?.parse().ok());
    let is_local = host.is_some_and(|authority: axum::http::uri::Authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    });
    if !is_local {
        return (StatusCode::FORBIDDEN, "Open this page at localhost or 127.0.0.1.")
            .into_response();
    }
    ([(CACHE_CONTROL, "no-store"), (X_FRAME_OPTIONS, "DENY")], next.run(request).await)
        .into_response()
}
