//! The pages that a mailed link opens. Only the button's POST does anything, so a scanner that
//! follows the link does no harm.

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect};
use counterfoil_rules::accounts::presentation::{Presenter, Purpose};
use counterfoil_rules::flows::{Confirm, Flow};
use counterfoil_rules::tokens::LinkToken;

use crate::http::routes::tokens::accept_verdict;
use crate::http::toolkit::{Access, Call, Reply, Route, handler};
use crate::mail::templates::Page;
use crate::use_cases::app::App;
use crate::use_cases::present::{Credential, Presentation};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(Method::GET, "/confirm", Access::Page, handler!(show_button)),
        Route::new(Method::POST, "/confirm", Access::Page, handler!(press_button)),
    ]
}

async fn show_button(app: &App, call: &mut Call) -> Reply {
    let query = call.query();
    let text = query.get("token").unwrap_or_default();
    let Some(token) = LinkToken::parse(text) else { return failure(app, call, text) };
    let flow = flow_of(app, text);
    call.page(
        app,
        StatusCode::OK,
        Page::Confirm { flow: &flow.name, token: token.reveal(), typed: asks_for_address(flow) },
    )
}

async fn press_button(app: &App, call: &mut Call) -> Reply {
    let form = call.form()?;
    let text = form.get("token").unwrap_or_default();
    let Some(token) = LinkToken::parse(text) else { return failure(app, call, text) };
    let client = call.client_ip(app);
    app.admit_client(client).await?;

    let flow = flow_of(app, text);
    let typed = asks_for_address(flow).then(|| form.get("email").unwrap_or_default());
    let presentation = Presentation {
        correlation_id: call.id,
        idempotency: None,
        flow,
        credential: Credential::Link(token.clone()),
        presenter: Presenter::Public { typed },
        purpose: Purpose::Press,
        client: Some(client),
    };
    let answer = presentation.present(app).await?;
    let Ok(Some(grant)) = accept_verdict(call, answer) else { return failure(app, call, text) };

    let next = grant.next_url(&token);
    call.fallback_locale = grant.token.options.locale;
    match next {
        Some(url) => Ok(Redirect::to(&url).into_response()),
        None => call.page(app, StatusCode::OK, Page::Done { flow: &flow.name }),
    }
}

/// A token with no known prefix is looked up like any other, so that its refusal leaves an event.
fn flow_of<'a>(app: &'a App, text: &str) -> &'a Flow {
    claimed_flow(app, text).unwrap_or(app.flows().verification())
}

fn claimed_flow<'a>(app: &'a App, text: &str) -> Option<&'a Flow> {
    LinkToken::claims(text, app.flows(), app.settings.brand.names()).flow
}

fn asks_for_address(flow: &Flow) -> bool {
    flow.policy.confirm == Confirm::Typed
}

/// Depends on the prefix alone, and so tells nothing about the token.
fn failure(app: &App, call: &Call, text: &str) -> Reply {
    let flow = claimed_flow(app, text);
    call.page(
        app,
        StatusCode::BAD_REQUEST,
        Page::Failure {
            flow: flow.map(|flow| &flow.name),
            typed: flow.is_some_and(asks_for_address),
        },
    )
}
