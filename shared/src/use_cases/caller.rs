//! What a use case knows of the request that it serves.

use std::net::IpAddr;

use counterfoil_rules::events::{Event, EventType};
use counterfoil_rules::limits::{Quota, network_of};
use counterfoil_rules::named_enum;
use jiff::Timestamp;
use uuid::Uuid;

use super::app::App;
use super::error::Error;
use super::idempotency::Idempotency;
use crate::entropy::ENTROPY;

named_enum! {
    pub enum KeyRole {
        Api = "api",
        Support = "support",
        Feedback = "feedback",
        Metrics = "metrics",
    }
}

/// Who made a request. A key is known by its place in its role's setting, from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Identity {
    Anybody,
    Key(KeyRole, usize),
}

#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub identity: Identity,
    pub correlation_id: Uuid,
    pub idempotency: Option<&'a Idempotency>,
    /// The end user's address, if that is known.
    pub client: Option<IpAddr>,
    /// Their `IP_LIMIT`, until the request has been counted. The first round trip does that.
    pub(super) uncounted: Option<Quota>,
}

impl<'a> Caller<'a> {
    pub fn new(
        identity: Identity,
        correlation_id: Uuid,
        idempotency: Option<&'a Idempotency>,
    ) -> Self {
        Self { identity, correlation_id, idempotency, client: None, uncounted: None }
    }

    /// An event that this request causes outside any account's transaction.
    pub fn event(&self, kind: EventType) -> Event {
        Event::new((ENTROPY.id)(), kind, Timestamp::now(), self.correlation_id)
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
