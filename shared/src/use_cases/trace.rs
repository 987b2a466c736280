//! Leaving a trace of a request that gets no receipt.

use counterfoil_rules::events::{Event, EventType};
use counterfoil_rules::traces::Named;

use super::app::App;
use super::caller::Caller;
use super::error::ErrorCode;
use crate::store::db::{self, DbError};
use crate::store::refusals::{self, NewRefusal};
use crate::telemetry::metrics;

/// A request for an email. `holder_of` is the address by which it looked for its user.
pub(crate) async fn refused_email(
    app: &App,
    caller: Caller<'_>,
    named: Named,
    holder_of: Option<&str>,
    code: ErrorCode,
    detail: &str,
) -> Result<(), DbError> {
    let Some(trace) = named.trace(&app.keys, "emails") else { return Ok(()) };
    let event = Event {
        user_id: trace.user_id.clone(),
        flow: trace.flow.clone(),
        reason: Some(code.to_string()),
        ..caller.event(EventType::RequestRefused)
    };
    // Also past the caps, or a flood would silence the alert.
    metrics::count_event(&event);
    let refusal = NewRefusal {
        trace: &trace,
        correlation_id: caller.correlation_id,
        code: code.name(),
        detail,
    };
    record(app, &refusal, &[event], holder_of).await
}

/// A code for which no email was found. Its `verification_rejected` event is written already.
pub(super) async fn unmatched_code(
    app: &App,
    caller: Caller<'_>,
    named: Named,
    holder_of: Option<&str>,
) -> Result<(), DbError> {
    let Some(trace) = named.trace(&app.keys, "codes") else { return Ok(()) };
    let (code, detail) = (
        ErrorCode::InvalidToken.name(),
        "No email with a code is on record in that flow and scope",
    );
    record(
        app,
        &NewRefusal { trace: &trace, correlation_id: caller.correlation_id, code, detail },
        &[],
        holder_of,
    )
    .await
}

async fn record(
    app: &App,
    refusal: &NewRefusal<'_>,
    events: &[Event],
    holder_of: Option<&str>,
) -> Result<(), DbError> {
    let caps = &refusal.trace.caps;
    if caps.iter().any(|cap| app.limiter.refuse_if_known(cap).is_err()) {
        return Ok(());
    }
    let write = || refusals::record(&app.db, refusal, events, holder_of);
    if let Some(spent) = db::with_retries(write).await? {
        app.limiter.remember(&caps[spent.place], spent.seconds_left);
    }
    Ok(())
}
