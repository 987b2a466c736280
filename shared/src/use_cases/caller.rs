//! What a use case knows of the request that it serves.

use std::net::IpAddr;

use counterfoil_rules::limits::{Quota, network_of};
use uuid::Uuid;

use super::app::App;
use super::error::Error;
use super::idempotency::Idempotency;

#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub correlation_id: Uuid,
    pub idempotency: Option<&'a Idempotency>,
    /// The end user's address, if that is known.
    pub client: Option<IpAddr>,
    /// Their `IP_LIMIT`, until the request has been counted. The first round trip does that.
    pub(super) uncounted: Option<Quota>,
}

impl<'a> Caller<'a> {
    pub fn new(correlation_id: Uuid, idempotency: Option<&'a Idempotency>) -> Self {
        Self { correlation_id, idempotency, client: None, uncounted: None }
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
