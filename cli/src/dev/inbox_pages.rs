//! The inbox, for people and for their tests.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use counterfoil_rules::addresses::Address;
use counterfoil_shared::use_cases::app::App;
use minijinja::context;
use minijinja::value::Serde;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::inbox::{Inbox, Message};
use super::layout::{PageReply, parse, render};

const LONGEST_WAIT: Duration = Duration::from_mins(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InboxFilter {
    receipt_id: Option<String>,
    to: Option<String>,
    /// Only messages with a higher `id`.
    after: Option<u64>,
    /// The run of `dev` that gave out that id. After another run, every message is new.
    run: Option<Uuid>,
    wait: Option<String>,
}

pub async fn messages(State(inbox): State<Arc<Inbox>>, RawQuery(query): RawQuery) -> PageReply {
    let filter: InboxFilter = parse(query)?;
    let wait = filter.wait.as_deref().map_or(Ok(Duration::ZERO), humantime::parse_duration).ok();
    let wait = wait.filter(|&wait| wait <= LONGEST_WAIT);
    let wait = wait
        .ok_or((StatusCode::BAD_REQUEST, "wait must be a duration such as 5s, up to 1m".into()))?;
    // An address has no spaces, so one that arrives was a `+` that nobody escaped.
    let to = filter.to.map(|to| to.replace(' ', "+"));
    let to = to.map(|to| to.parse().map_or(to, |address: Address| address.normalized()));
    let after = filter.after.filter(|_| filter.run.is_none_or(|run| run == inbox.run));
    let wanted = |message: &Message| {
        filter.receipt_id.as_ref().is_none_or(|id| *id == message.receipt_id)
            && to.as_ref().is_none_or(|to| to.eq_ignore_ascii_case(&message.to))
            && after.is_none_or(|after| message.id > after)
    };
    let found = inbox.find(wanted, wait).await;
    let body = json!({ "messages": found.iter().map(Arc::as_ref).collect::<Vec<_>>() });
    Ok(([(CONTENT_TYPE, "application/json")], body.to_string()).into_response())
}

#[derive(Deserialize)]
struct ShownEmail {
    id: Option<u64>,
}

pub async fn page(
    State((app, inbox)): State<(Arc<App>, Arc<Inbox>)>,
    RawQuery(query): RawQuery,
) -> PageReply {
    let choice: ShownEmail = parse(query)?;
    let found = inbox.find(|_| true, Duration::ZERO).await;
    let messages: Vec<&Message> = found.iter().map(Arc::as_ref).collect();
    let shown = messages.iter().find(|message| Some(message.id) == choice.id).or(messages.first());
    let (run, fault) = (inbox.run.to_string(), app.templates.reload().err());
    render(
        include_str!("../../pages/inbox.html"),
        context! { messages => Serde(&messages), shown => Serde(shown), chosen => choice.id, run, fault },
    )
}
