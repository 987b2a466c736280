//! The pages that a mailed link opens. Only the button's POST does anything, so a scanner that
//! follows the link does no harm.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use counterfoil_rules::accounts::presentation::{Presenter, Purpose};

use super::link::asks_for_address;
use super::outcome::Outcome;
use super::visit::Visit;
use crate::http::routes::tokens::accept_verdict;
use crate::http::toolkit::{Access, Call, Reply, Route};
use crate::mail::templates::Page;
use crate::use_cases::app::App;
use crate::use_cases::present::{Credential, Presentation};

const HERE: &str = "confirm";

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/confirm", Access::Page, open).on_problem(problem_page),
        Route::post("/confirm", Access::Page, press_button).on_problem(problem_page),
    ]
}

async fn open(app: &App, call: &mut Call) -> Reply {
    let visit = Visit::begin(app, call).await;
    let query = call.query();
    if let Some(outcome) = visit.revisited {
        call.log.outcome = Some("result_shown".into());
        let flow = query.get("flow").and_then(|name| app.flows().find(name));
        return Ok(match (outcome, flow) {
            (Outcome::Done, Some(flow)) => {
                visit.show(StatusCode::OK, &Page::Done { flow: &flow.name })
            }
            _ => refuse(&visit, outcome, StatusCode::OK),
        });
    }
    let Some(token) = &visit.link.token else {
        return Ok(refuse_garbled(call, &visit, query.get("token")));
    };
    let flow = visit.link.flow_or_verification(app);
    let page =
        Page::Confirm { flow: &flow.name, token: token.reveal(), typed: asks_for_address(flow) };
    Ok(visit.show(StatusCode::OK, &page))
}

async fn press_button(app: &App, call: &mut Call) -> Reply {
    let form = call.form()?;
    let mut visit = Visit::begin(app, call).await;
    let text = form.get("token").unwrap_or_default();
    let Some(token) = visit.link.token.clone() else {
        return Ok(refuse_garbled(call, &visit, Some(text)));
    };
    let caller = call.caller(None).on_behalf_of(app, Some(call.client_ip(app)))?;

    let flow = visit.link.flow_or_verification(app);
    let typed = asks_for_address(flow).then(|| form.get("email").unwrap_or_default());
    let presentation = Presentation {
        caller,
        flow,
        credential: Credential::Link(token.clone()),
        presenter: Presenter::Public { typed },
        purpose: Purpose::Press,
    };
    let answer = presentation.present(app).await?;
    let Ok(Some(grant)) = accept_verdict(call, answer) else {
        return Ok(refuse(&visit, Outcome::Failed, StatusCode::BAD_REQUEST));
    };

    let next = grant.next_url(&token);
    visit.follow_email(&flow.name, grant.token.options.locale.as_deref());
    Ok(match next {
        Some(url) => Redirect::to(&url).into_response(),
        None => visit.answer(HERE, Outcome::Done, StatusCode::OK, &Page::Done { flow: &flow.name }),
    })
}

/// Such a link leaves no event, so the log line is all that its reference can find.
fn refuse_garbled(call: &mut Call, visit: &Visit, text: Option<&str>) -> Response {
    let is_missing = text.is_none_or(|text| text.trim().is_empty());
    call.log.outcome = Some(if is_missing { "missing_token" } else { "malformed_token" }.into());
    refuse(visit, Outcome::Failed, StatusCode::BAD_REQUEST)
}

fn problem_page(app: &App, call: &Call, status: StatusCode) -> Response {
    refuse(&Visit::new(app, call), Outcome::of_problem(status), status)
}

fn refuse(visit: &Visit, outcome: Outcome, status: StatusCode) -> Response {
    let retry_url = visit.link.token.is_some().then(|| format!("{HERE}?{}", visit.retry_query()));
    let page = match outcome {
        Outcome::Limited | Outcome::Unavailable => {
            Page::Busy { limited: outcome == Outcome::Limited, retry_url: retry_url.as_deref() }
        }
        _ => visit.link.failure(&visit.typed),
    };
    visit.answer(HERE, outcome, status, &page)
}
