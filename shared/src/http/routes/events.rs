use counterfoil_rules::audit::AuditAction;
use counterfoil_rules::events::Event;
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::toolkit::{Access, Call, Problem, Reply, Route, ok};
use crate::store::events::{self, Filter};
use crate::use_cases::app::App;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/events", Access::Support, list_events)
            .described("listEvents", "Follow the events, oldest first")
            .audited_as(AuditAction::ReadEvents)
            .with_query(&["limit", "after", "type", "user_id", "correlation_id"])
            .answers::<EventPage>(&[200]),
    ]
}

#[derive(Serialize, ToSchema)]
struct EventPage {
    events: Vec<Event>,
    /// Always present: pass it as `after` to resume, now or later.
    next_cursor: String,
}

async fn list_events(app: &App, call: &mut Call) -> Reply {
    let query = call.query();
    let after: i64 = query.cursor()?.unwrap_or(0);
    let filter = Filter {
        kind: query.parsed("type")?,
        user_id: query.parsed("user_id")?,
        correlation_id: query
            .parsed::<uuid::Uuid>("correlation_id")
            .map_err(|_| Problem::invalid("correlation_id", "must be a UUID"))?,
    };
    let limit = query.limit()?;
    call.log.user_id = filter.user_id.clone();
    events::place(&app.db).await?;
    let placed = events::after(&app.db, after, &filter, limit).await?;
    if placed.is_empty() && after > events::newest_position(&app.db).await? {
        return Err(Problem::invalid(
            "after",
            "is beyond the newest event; after a restore of the database, run `counterfoil after-restore`",
        ));
    }
    let next_cursor = placed.last().map_or(after, |last| last.position).to_string();
    ok(&EventPage { events: placed.into_iter().map(|placed| placed.event).collect(), next_cursor })
}
