//! The routes that only `dev` has: the inbox, and previews of every email and page.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{RawQuery, Request, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST, X_FRAME_OPTIONS};
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use counterfoil_shared::use_cases::app::App;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::inbox::{Inbox, Message};

const LONGEST_WAIT: Duration = Duration::from_mins(1);

type Reply = Result<Response, (StatusCode, String)>;

pub fn router(app: &Arc<App>, inbox: &Arc<Inbox>) -> Router {
    Router::new()
        .route("/inbox", get(inbox_page).with_state(Arc::clone(inbox)))
        .route("/inbox/messages", get(messages).with_state(Arc::clone(inbox)))
        .route("/previews", get(previews).with_state(Arc::clone(app)))
        .route_layer(from_fn(only_by_a_local_name))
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Filter {
    receipt_id: Option<String>,
    to: Option<String>,
    /// Only messages with a higher `id`.
    after: Option<u64>,
    wait: Option<String>,
}

async fn messages(State(inbox): State<Arc<Inbox>>, RawQuery(query): RawQuery) -> Reply {
    let filter: Filter = parse(query)?;
    let wait = filter.wait.as_deref().map_or(Ok(Duration::ZERO), humantime::parse_duration).ok();
    let wait = wait.filter(|&wait| wait <= LONGEST_WAIT);
    let wait = wait
        .ok_or((StatusCode::BAD_REQUEST, "wait must be a duration such as 5s, up to 1m".into()))?;
    // An address has no spaces, so one that arrives was a `+` that nobody escaped.
    let to = filter.to.map(|to| to.replace(' ', "+"));
    let wanted = |message: &Message| {
        filter.receipt_id.as_ref().is_none_or(|id| *id == message.receipt_id)
            && to.as_ref().is_none_or(|to| to.eq_ignore_ascii_case(&message.to))
            && filter.after.is_none_or(|after| message.id > after)
    };
    let found = inbox.find(wanted, wait).await;
    let body = json!({ "messages": found.iter().map(Arc::as_ref).collect::<Vec<_>>() });
    Ok(([(CONTENT_TYPE, "application/json")], body.to_string()).into_response())
}

#[derive(Deserialize)]
struct Choice {
    id: Option<u64>,
    locale: Option<String>,
    show: Option<String>,
}

async fn inbox_page(State(inbox): State<Arc<Inbox>>, RawQuery(query): RawQuery) -> Reply {
    let choice: Choice = parse(query)?;
    let found = inbox.find(|_| true, Duration::ZERO).await;
    let messages: Vec<&Message> = found.iter().map(Arc::as_ref).collect();
    let shown = messages.iter().find(|message| Some(message.id) == choice.id).or(messages.first());
    render(
        include_str!("../../pages/inbox.html"),
        context! { messages => Serde(&messages), shown => Serde(shown) },
    )
}

async fn previews(State(app): State<Arc<App>>, RawQuery(query): RawQuery) -> Reply {
    let choice: Choice = parse(query)?;
    let locale = choice.locale.as_deref().unwrap_or("en");
    let previews = app.templates.previews(locale).map_err(template_fault)?;
    let show = choice.show.or_else(|| previews.emails.first().map(|(title, _)| title.clone()));
    let values = context! {
        locale, show, locales => previews.locales, emails => Serde(previews.emails), pages => Serde(previews.pages),
    };
    render(include_str!("../../pages/previews.html"), values)
}

fn parse<T: DeserializeOwned>(query: Option<String>) -> Result<T, (StatusCode, String)> {
    serde_urlencoded::from_str(&query.unwrap_or_default())
        .map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))
}

fn render(page: &str, values: Value) -> Reply {
    let mut environment = Environment::new();
    environment
        .add_template("layout.html", include_str!("../../pages/layout.html"))
        .map_err(template_fault)?;
    Ok(Html(environment.render_named_str("page.html", page, values).map_err(template_fault)?)
        .into_response())
}

fn template_fault(error: minijinja::Error) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
