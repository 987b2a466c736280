//! Nearly every verification link is the same case, which one statement can deal with.

use counterfoil_rules::accounts::presentation::Presenter;
use counterfoil_rules::accounts::{Grant, Honoured};
use counterfoil_rules::flows::Effect;

use super::{Credential, Presentation, Remembered};
use crate::entropy::ENTROPY;
use crate::store::accounts::plain_links::{self, PlainLink, Tried};
use crate::store::db;
use crate::telemetry::metrics;
use crate::use_cases::app::App;
use crate::use_cases::error::Error;

impl Presentation<'_> {
    /// `None` if this request cannot be that case, whatever the database holds.
    pub(super) fn plain_link(&self, app: &App) -> Option<PlainLink> {
        let (Credential::Link(token), Presenter::Public { typed: None }, Effect::Verify) =
            (&self.credential, self.presenter, self.flow.effect)
        else {
            return None;
        };
        let life = self.flow.policy.ttl.min(app.settings.access.idempotency_ttl);
        Some(PlainLink {
            flow: self.flow.name.clone(),
            token_hash: token.hash(),
            correlation_id: self.caller.correlation_id,
            consumed_id: (ENTROPY.id)(),
            verified_id: (ENTROPY.id)(),
            record: self
                .caller
                .idempotency
                .map(|it| it.record(&app.keys, &Remembered::Accepted, None, life)),
            client: self.caller.uncounted,
        })
    }
}

/// Counts the client either way. `None` leaves the link to the general path.
pub(super) async fn use_link(app: &App, link: PlainLink) -> Result<Option<Grant>, Error> {
    let submit = || {
        let db = app.db.clone();
        app.plain_links.submit(link.clone(), move |all| plain_links::use_links(db.clone(), all))
    };
    let Tried { count, used } = db::with_retries(submit).await?;
    app.limiter.refuse_if_over(link.client, count)?;
    Ok(used.map(|token| {
        metrics::count_use(token.flow.as_str());
        Grant {
            user_id: token.user_id.clone(),
            token,
            newly_verified: true,
            honoured: Honoured::FirstUse,
            untouched: false,
            queued: None,
        }
    }))
}
