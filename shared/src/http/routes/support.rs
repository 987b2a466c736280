use axum::http::Method;
use counterfoil_rules::events::Event;
use counterfoil_rules::users::{UserId, UserView};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::http::toolkit::{Access, Call, Problem, Reply, Route, end_page, handler, ok};
use crate::store::receipts::ReceiptStatus;
use crate::store::{events, receipts, search, users};
use crate::use_cases::app::App;
use crate::use_cases::doctor::{self, DoctorReport};
use crate::use_cases::explain::stats::{self, Stats};
use crate::use_cases::explain::{story, summary};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            Method::GET,
            "/v1/users/{user_id}/timeline",
            Access::Support,
            handler!(timeline),
        )
        .described(
            "getTimeline",
            "Read a user's receipts, newest first, each with its events and its story",
        )
        .with_query(&["limit", "after"])
        .answers::<Timeline>(&[200]),
        Route::new(Method::POST, "/v1/search", Access::Support, handler!(search))
            .described("search", "Find users by an address, or a user, receipt or correlation id")
            .takes::<Search>()
            .answers::<Found>(&[200]),
        Route::new(Method::GET, "/v1/stats", Access::Support, handler!(get_stats))
            .described("getStats", "Count decisions, deliveries and uses by hour")
            .with_query(&["hours"])
            .answers::<Stats>(&[200]),
        Route::new(Method::GET, "/v1/doctor", Access::Support, handler!(examine))
            .described("doctor", "Check the installation, and learn how to mend it")
            .answers::<DoctorReport>(&[200]),
    ]
}

#[derive(Serialize, ToSchema)]
struct Timeline {
    user: UserView,
    /// Sentences about the user and this page as a whole. Their wording may change.
    summary: Vec<String>,
    receipts: Vec<TimelineEntry>,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct TimelineEntry {
    #[serde(flatten)]
    status: ReceiptStatus,
    events: Vec<Event>,
    /// The above in sentences. Their wording may change.
    story: Vec<String>,
}

/// The last receipt of a page: its time in microseconds, and its id.
struct Cursor(Timestamp, Uuid);

impl std::str::FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let parsed = text.split_once('_').and_then(|(time, id)| {
            let micros = time.parse().ok().filter(|&micros| micros >= 0)?;
            Some(Self(Timestamp::from_microsecond(micros).ok()?, id.parse().ok()?))
        });
        parsed.ok_or(())
    }
}

async fn timeline(app: &App, call: &mut Call) -> Reply {
    let (user_id, query) = (call.path_user_id()?, call.query());
    let (limit, before) = (query.limit()?, query.cursor()?.map(|Cursor(time, id)| (time, id)));
    let user = users::by_id(&app.db, &user_id).await?.ok_or_else(|| Problem::not_found("user"))?;
    let mut page = receipts::newest_first(&app.db, &user_id, before, limit + 1).await?;
    let next_cursor = end_page(&mut page, limit, |last| {
        format!("{}_{}", last.receipt.created_at.as_microsecond(), last.receipt.receipt_id)
    });
    events::place(&app.db).await?;
    let mut events =
        events::by_receipt(&app.db, page.iter().map(|status| status.receipt.receipt_id).collect())
            .await?;

    let summary =
        summary::tell(app.flows(), &user, &page, next_cursor.is_some() || before.is_some());
    let told: Vec<_> = (page.iter())
        .map(|status| {
            let events = events.remove(&status.receipt.receipt_id).unwrap_or_default();
            (story::tell(app.flows(), status, &events, &page), events)
        })
        .collect();
    let receipts = page
        .into_iter()
        .zip(told)
        .map(|(status, (story, events))| TimelineEntry { status, events, story })
        .collect();
    ok(&Timeline { user, summary, receipts, next_cursor })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    #[schema(example = "someone@example.com")]
    query: String,
}

#[derive(Serialize, ToSchema)]
struct Found {
    /// At most 100.
    user_ids: Vec<UserId>,
}

async fn search(app: &App, call: &mut Call) -> Reply {
    let Search { query } = call.json()?;
    let user_ids = match query.parse() {
        Ok(address) => {
            call.hold_to_floor(app);
            search::by_address(&app.db, &address).await?
        }
        Err(_) => search::by_id(&app.db, query.trim()).await?,
    };
    ok(&Found { user_ids })
}

async fn get_stats(app: &App, call: &mut Call) -> Reply {
    ok(&stats::over(&app.db, call.query().number("hours", 1..=2160, 24)?).await?)
}

async fn examine(app: &App, _: &mut Call) -> Reply {
    ok(&doctor::examine(app).await)
}
