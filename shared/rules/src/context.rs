//! Everything that a rule may know besides the rows that it decides about.

use jiff::Timestamp;
use uuid::Uuid;

use crate::events::{Event, EventType};
use crate::keys::{Digest, KeyRing};
use crate::policy::Policy;

/// Where new ids and secrets come from. Tests count, and the service draws them at random.
#[derive(Clone, Copy)]
pub struct Entropy {
    /// Later ids must sort after earlier ones, since they order the receipts of one moment.
    pub id: fn() -> Uuid,
    pub nonce: fn() -> Digest,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The database's clock, read once the locks were held. For a plain email it is the service's.
    pub now: Timestamp,
    pub correlation_id: Uuid,
    /// The name of the key that called, if one did.
    pub asked_by: Option<&'a str>,
    pub policy: &'a Policy,
    pub keys: &'a KeyRing,
    pub entropy: Entropy,
}

impl Context<'_> {
    pub fn event(&self, kind: EventType) -> Event {
        Event::new((self.entropy.id)(), kind, self.now, self.correlation_id)
    }
}

#[cfg(test)]
impl Entropy {
    pub(crate) fn counting() -> Self {
        use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
        fn id() -> Uuid {
            static LAST: AtomicU64 = AtomicU64::new(1);
            Uuid::from_u64_pair(0, LAST.fetch_add(1, Relaxed))
        }
        Self { id, nonce: || Digest::of(&id().to_string()) }
    }
}
