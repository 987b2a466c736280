//! Nearly every request for an email has no history to weigh, so one statement can deal with it.

use counterfoil_rules::receipts::Receipt;
use counterfoil_rules::requests::EmailRequest;
use jiff::Timestamp;

use super::language;
use crate::mail::templates::Theme;
use crate::store::accounts::plain_emails::{self, Filed, Offer, Offered};
use crate::store::db::{self, DbError};
use crate::telemetry::metrics;
use crate::use_cases::app::App;
use crate::use_cases::caller::Caller;
use crate::use_cases::error::Error;

/// `None` leaves the request to the general path. The client may have been counted by then.
pub(super) async fn queue(
    app: &App,
    caller: &mut Caller<'_>,
    request: &EmailRequest<'_>,
    theme: &Theme,
) -> Result<Option<Receipt>, Error> {
    let (context, flow) = (caller.context(app, Timestamp::now()), request.flow);
    let Some(email) = request.decide_as_plain(context, || language(theme, flow, &request.options))
    else {
        return Ok(None);
    };
    let life = flow.policy.ttl.min(app.settings.access.idempotency_ttl);
    let receipt_id = Some(email.stored.receipt.receipt_id);
    let record = caller.idempotency.map(|it| it.record(&app.keys, &(), receipt_id, life));
    let offer = Offer::new(&email, record, caller.uncounted);
    let submit = || {
        let db = app.db.clone();
        app.plain_emails.submit(offer.clone(), move |all| plain_emails::queue(db.clone(), all))
    };
    match db::with_retries(submit).await {
        Ok(Offered { filed: Some(Filed { attempt_number, created_at, .. }), .. }) => {
            metrics::count_event(&email.event);
            Ok(Some(Receipt { attempt_number, created_at, ..email.stored.receipt }))
        }
        Ok(Offered { count, .. }) => {
            app.limiter.refuse_if_over(caller.uncounted.take(), count).map(|()| None)
        }
        // Another request in the batch may be the cause.
        Err(DbError::Conflict | DbError::Untranslatable | DbError::Unexpected(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
