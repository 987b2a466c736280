//! The failure page's form, which asks for the verification email again.

use axum::http::StatusCode;
use axum::response::Response;
use counterfoil_rules::addresses::Address;

use super::outcome::Outcome;
use super::visit::Visit;
use crate::http::routes::resend::resend;
use crate::http::toolkit::{Access, Call, Reply, Route};
use crate::mail::templates::Page;
use crate::use_cases::app::App;

const HERE: &str = "resend";

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/confirm/resend", Access::Page, open).on_problem(problem_page),
        Route::post("/confirm/resend", Access::Page, submit).on_problem(problem_page),
    ]
}

async fn open(app: &App, call: &mut Call) -> Reply {
    let visit = Visit::begin(app, call).await;
    let Some(outcome) = visit.revisited else {
        return Ok(visit.show(StatusCode::OK, &Page::Resend));
    };
    call.log.outcome = Some("result_shown".into());
    Ok(answer(app, &visit, outcome, StatusCode::OK))
}

async fn submit(app: &App, call: &mut Call) -> Reply {
    let visit = Visit::begin(app, call).await;
    let Ok(address) = call.form()?.get("email").unwrap_or_default().parse::<Address>() else {
        call.log.outcome = Some(Outcome::InvalidAddress.to_string());
        return Ok(answer(app, &visit, Outcome::InvalidAddress, StatusCode::BAD_REQUEST));
    };
    resend(app, call, None, &address).await?;
    Ok(answer(app, &visit, Outcome::Resent, StatusCode::OK))
}

fn problem_page(app: &App, call: &Call, status: StatusCode) -> Response {
    answer(app, &Visit::new(app, call), Outcome::of_problem(status), status)
}

fn answer(app: &App, visit: &Visit, outcome: Outcome, status: StatusCode) -> Response {
    let retry_url = format!("{HERE}?{}", visit.retry_query());
    let page = match outcome {
        Outcome::Resent => resent(app),
        Outcome::Limited | Outcome::Unavailable => {
            Page::Busy { limited: outcome == Outcome::Limited, retry_url: Some(&retry_url) }
        }
        _ => Page::InvalidAddress { email: &visit.typed },
    };
    visit.answer(HERE, outcome, status, &page)
}

/// The waits come from the settings and not from this address, which may have no account.
fn resent(app: &App) -> Page<'static> {
    let policy = &app.flows().verification().policy;
    let limit_window = policy.limit.map(|limit| limit.window).unwrap_or_default();
    Page::Resent { cooldown: policy.cooldown, limit_window }
}
