use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::toolkit::{Access, Call, Problem, Reply, Route, end_page, handler, ok};
use crate::store::suppressions::Suppression;
use crate::use_cases::app::App;
use crate::{store, use_cases};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(Method::GET, "/v1/suppressions", Access::Support, handler!(list_suppressions))
            .described(
                "listSuppressions",
                "List the addresses that bounced or complained, newest first",
            )
            .with_query(&["limit", "after"])
            .answers::<SuppressionPage>(&[200]),
        Route::new(
            Method::DELETE,
            "/v1/suppressions/{id}",
            Access::Support,
            handler!(lift_suppression),
        )
        .described("liftSuppression", "Let mail go to this entry's address again"),
    ]
}

#[derive(Serialize, ToSchema)]
struct SuppressionPage {
    suppressions: Vec<Suppression>,
    next_cursor: Option<String>,
}

async fn list_suppressions(app: &App, call: &mut Call) -> Reply {
    let query = call.query();
    let limit = query.limit()?;
    let mut suppressions =
        store::suppressions::newest_first(&app.db, query.cursor()?, limit + 1).await?;
    let next_cursor = end_page(&mut suppressions, limit, |last| last.id.to_string());
    ok(&SuppressionPage { suppressions, next_cursor })
}

async fn lift_suppression(app: &App, call: &mut Call) -> Reply {
    let id = call.path_parameter().parse().map_err(|_| Problem::not_found("suppression"))?;
    use_cases::suppressions::lift(app, id).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}
