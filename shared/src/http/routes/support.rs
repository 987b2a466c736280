use counterfoil_rules::addresses::Address;
use counterfoil_rules::audit::AuditAction;
use counterfoil_rules::users::UserView;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::addressed::AddressedRequest;
use crate::http::toolkit::{Access, Call, Problem, Reply, Route, ok};
use crate::store::users;
use crate::use_cases::app::App;
use crate::use_cases::explain::TimelineSubject;
use crate::use_cases::explain::search::{self, Found};
use crate::use_cases::explain::stats::{self, Stats};
use crate::use_cases::explain::timeline::{self, History, Wanted};

const LONGEST_TICKET: usize = 256 * 1024;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/users/{user_id}/timeline", Access::Support, user_timeline)
            .described(
                "getTimeline",
                "Read a user's receipts, newest first, each with its events and its story",
            )
            .audited_as(AuditAction::ReadTimeline)
            .with_query(&["limit", "after", "reference"])
            .answers::<Timeline>(&[200]),
        Route::post("/v1/addresses/timeline", Access::Support, address_timeline)
            .described("getAddressTimeline", "Read an address's receipts that have no user")
            .keeps_to_a_brand()
            .audited_as(AuditAction::ReadTimeline)
            .with_query(&["limit", "after", "reference"])
            .takes::<AddressedRequest>()
            .answers::<AddressTimeline>(&[200]),
        Route::post("/v1/search", Access::Support, search)
            .described("search", "Find users and addresses by an address, an id or a reference")
            .keeps_to_a_brand()
            .audited_as(AuditAction::Search)
            .up_to(LONGEST_TICKET)
            .takes::<Search>()
            .answers::<Found>(&[200]),
        Route::get("/v1/stats", Access::Support, get_stats)
            .described("getStats", "Count decisions, deliveries and uses by hour")
            .keeps_to_a_brand()
            .with_query(&["hours"])
            .answers::<Stats>(&[200]),
    ]
}

#[derive(Serialize, ToSchema)]
struct Timeline {
    user: UserView,
    #[serde(flatten)]
    history: History,
}

#[derive(Serialize, ToSchema)]
struct AddressTimeline {
    /// For an external user, where their newest email went, and null if there is none.
    #[schema(required = true)]
    email: Option<Address>,
    #[serde(flatten)]
    history: History,
}

fn wanted(call: &Call) -> Result<Wanted, Problem> {
    let query = call.query();
    let reference = query.get("reference").map(str::parse).transpose();
    Ok(Wanted {
        limit: query.limit()?,
        after: query.cursor()?,
        within: call.identity.confinement(),
        reference: reference.map_err(|_| Problem::invalid("reference", "must be a UUID"))?,
    })
}

async fn user_timeline(app: &App, call: &mut Call) -> Reply {
    let (user_id, wanted) = (call.path_user_id()?, wanted(call)?);
    let user = users::by_id(&app.db, app.flows(), &user_id)
        .await?
        .ok_or_else(|| Problem::not_found("user"))?;
    let history = timeline::read(app, TimelineSubject::User(&user), wanted).await?;
    ok(&Timeline { user, history })
}

async fn address_timeline(app: &App, call: &mut Call) -> Reply {
    let (mut addressed, wanted) = (AddressedRequest::read(call)?, wanted(call)?);
    addressed.with_users = wanted.within.as_ref().is_some_and(|within| within.with_users);
    call.hold_to_floor(app);
    let email = addressed.address(&app.db).await?;
    let history =
        timeline::read(app, TimelineSubject::Addressed(&addressed, email.as_ref()), wanted).await?;
    call.log.receipt_id = history.newest_receipt();
    ok(&AddressTimeline { email, history })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// An address or an id, or a piece of text that holds one.
    #[schema(example = "someone@example.com")]
    query: String,
}

async fn search(app: &App, call: &mut Call) -> Reply {
    let Search { query } = call.json()?;
    let found = search::find(app, &query, call.identity.confinement().as_ref()).await?;
    call.log.user_id = found.all.user_ids.first().cloned();
    if found.all.email.is_some() {
        call.hold_to_floor(app);
    }
    ok(&found)
}

async fn get_stats(app: &App, call: &mut Call) -> Reply {
    ok(&stats::over(app, call.query().number("hours", 1..=2160, 24)?, call.identity.brand())
        .await?)
}
