//! What is kept of a request that got no receipt, so that support can still find it.

use std::net::IpAddr;
use std::time::Duration;

use serde::Serialize;

use crate::addresses::Address;
use crate::flows::FlowName;
use crate::keys::{Digest, Key, KeyRing};
use crate::limits::{Limit, Quota, network_of};
use crate::users::UserId;

const HOUR: Duration = Duration::from_hours(1);
/// Each is far below the next, so that one person's or one client's flood hides nobody else.
const FOR_A_PERSON: Limit = Limit { count: 20, window: HOUR };
const FOR_A_CLIENT: Limit = Limit { count: 200, window: HOUR };
const FOR_EVERYONE: Limit = Limit { count: 10_000, window: HOUR };

/// As much as could be read of a request.
#[derive(Default)]
pub struct Named {
    pub flow: Option<FlowName>,
    pub user_id: Option<UserId>,
    /// As it was given, since it may be the reason for the refusal.
    pub email: Option<String>,
    pub external_user_id: Option<String>,
    pub brand: Option<String>,
    pub client: Option<IpAddr>,
}

/// A row of `refusals`, without its time and its cause.
#[derive(Serialize)]
pub struct Trace {
    pub flow: Option<FlowName>,
    pub user_id: Option<UserId>,
    address_hash: Option<Digest>,
    external_user_hash: Option<Digest>,
    brand: Option<String>,
    /// It is written only while all of these last.
    pub caps: Vec<Quota>,
}

impl Named {
    /// `None` if the request names nobody. Each `kind` of request has caps of its own.
    pub fn trace(self, keys: &KeyRing, kind: &str) -> Option<Trace> {
        let key = keys.current();
        let email = self.email.as_deref().map(normalized).filter(|email| !email.is_empty());
        let user_id = self.user_id.as_ref().map(UserId::to_string);
        let person = user_id.or(email.clone()).or(self.external_user_id.clone())?;
        let cap = |limit, of: &str, subject: &str| {
            Quota::new(keys, Some(limit), &format!("traces of {kind} by {of}"), subject)
        };
        let caps = [
            cap(FOR_A_PERSON, "person", &person),
            self.client.and_then(|client| cap(FOR_A_CLIENT, "client", &network_of(client))),
            cap(FOR_EVERYONE, "all", ""),
        ];
        Some(Trace {
            flow: self.flow,
            user_id: self.user_id,
            address_hash: email.map(|email| address_hash(key, &email)),
            external_user_hash: self.external_user_id.map(|id| external_user_hash(key, &id)),
            brand: self.brand,
            caps: caps.into_iter().flatten().collect(),
        })
    }
}

/// Of any text that was given as an address.
pub fn address_hash(key: &Key, text: &str) -> Digest {
    key.hash("refused address", normalized(text).as_bytes())
}

pub fn external_user_hash(key: &Key, id: &str) -> Digest {
    key.hash("refused external user", id.as_bytes())
}

fn normalized(text: &str) -> String {
    text.parse::<Address>().map_or_else(|_| text.trim().to_lowercase(), |it| it.normalized())
}
