//! What a use case knows of the request that it serves.

use std::net::IpAddr;
use std::sync::Arc;

use counterfoil_rules::api_keys::{ApiKey, Confinement};
use counterfoil_rules::audit::{AuditAction, AuditEntry, Concerned};
use counterfoil_rules::context::Context;
use counterfoil_rules::events::{Event, EventType};
use counterfoil_rules::limits::{Quota, network_of};
use counterfoil_rules::receipts::Receipt;
use jiff::Timestamp;
use uuid::Uuid;

use super::app::App;
use super::error::Error;
use super::idempotency::Idempotency;
use crate::entropy::ENTROPY;

/// Who made a request. A public route knows neither.
#[derive(Clone, Default)]
pub(crate) struct Identity {
    pub key: Option<Arc<ApiKey>>,
    /// The person whom the key's holder says that it acts for.
    pub actor: Option<Arc<str>>,
}

impl Identity {
    pub fn brand(&self) -> Option<&str> {
        self.key.as_ref()?.brand.as_deref()
    }

    pub fn confinement(&self) -> Option<Confinement> {
        self.key.as_ref()?.confinement()
    }
}

#[derive(Clone)]
pub(crate) struct Caller<'a> {
    pub identity: Identity,
    pub correlation_id: Uuid,
    pub idempotency: Option<&'a Idempotency>,
    /// The end user's address, if that is known.
    pub client: Option<IpAddr>,
    /// Their `IP_LIMIT`, until the request has been counted. The first round trip does that.
    pub(super) uncounted: Option<Quota>,
    /// Why they make a change, for its audit entry.
    pub reason: Option<String>,
}

impl<'a> Caller<'a> {
    pub fn new(
        identity: Identity,
        correlation_id: Uuid,
        idempotency: Option<&'a Idempotency>,
    ) -> Self {
        Self { identity, correlation_id, idempotency, client: None, uncounted: None, reason: None }
    }

    pub fn context<'b>(&'b self, app: &'b App, now: Timestamp) -> Context<'b> {
        Context {
            now,
            correlation_id: self.correlation_id,
            asked_by: self.identity.key.as_ref().map(|key| key.name.as_str()),
            policy: &app.settings.policy,
            keys: &app.keys,
            entropy: ENTROPY,
        }
    }

    /// An event that this request causes outside any account's transaction.
    pub fn event(&self, kind: EventType) -> Event {
        Event::new((ENTROPY.id)(), kind, Timestamp::now(), self.correlation_id)
    }

    pub fn audit(&self, action: AuditAction) -> AuditEntry {
        let key = self.identity.key.as_ref().expect("every audited route needs a key");
        AuditEntry {
            id: (ENTROPY.id)(),
            created_at: Timestamp::now(),
            key: key.name.clone(),
            key_id: key.id,
            actor: self.identity.actor.as_deref().map(str::to_owned),
            action: action.into(),
            reason: self.reason.clone(),
            correlation_id: self.correlation_id,
            about: Concerned::default(),
        }
    }

    /// Whether the receipt exists, as far as this caller may know.
    pub fn sees(&self, receipt: &Receipt) -> bool {
        self.identity.confinement().is_none_or(|within| within.sees(receipt))
    }

    /// Refuses a client who is already known to be over the limit.
    pub fn on_behalf_of(self, app: &App, client: Option<IpAddr>) -> Result<Self, Error> {
        let limit = app.settings.access.ip_limit;
        let uncounted =
            client.and_then(|it| Quota::new(&app.keys, limit, "client", &network_of(it)));
        uncounted.map_or(Ok(()), |quota| app.limiter.refuse_if_known(&quota))?;
        Ok(Self { client, uncounted, ..self })
    }
}
