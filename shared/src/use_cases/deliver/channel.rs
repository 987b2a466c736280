//! A transport, with the sends that this process has under way on it.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use counterfoil_rules::delivery::Share;
use counterfoil_rules::limits::Limit;

use crate::mail::transports::{Transport, TransportChoice};

pub(super) struct Channel {
    pub transport: Box<dyn Transport>,
    /// The outer `None` leaves it to the transport; the inner one is `off`.
    rate: Option<Option<Limit>>,
    connections: usize,
    busy: Arc<Mutex<Vec<Share>>>,
}

/// One of a transport's connections, until this is dropped.
pub(super) struct Slot {
    busy: Arc<Mutex<Vec<Share>>>,
    share: Share,
}

impl Channel {
    pub async fn connect(
        choice: &TransportChoice,
        rate: Option<Option<Limit>>,
        connections: usize,
        timeout: Duration,
    ) -> Self {
        Self { transport: choice.connect(timeout).await, rate, connections, busy: Arc::default() }
    }

    pub async fn rate(&self) -> Option<Limit> {
        match self.rate {
            Some(chosen) => chosen,
            None => self.transport.rate().await,
        }
    }

    pub fn slots(&self) -> usize {
        self.connections.min(self.transport.connection_limit().unwrap_or(usize::MAX))
    }

    pub fn free_slots(&self) -> usize {
        self.slots().saturating_sub(locked(&self.busy).len())
    }

    pub fn busy(&self) -> Vec<Share> {
        locked(&self.busy).clone()
    }

    pub fn occupy(&self, share: Share) -> Slot {
        locked(&self.busy).push(share.clone());
        Slot { busy: Arc::clone(&self.busy), share }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut busy = locked(&self.busy);
        if let Some(place) = busy.iter().position(|share| *share == self.share) {
            busy.swap_remove(place);
        }
    }
}

fn locked(busy: &Mutex<Vec<Share>>) -> MutexGuard<'_, Vec<Share>> {
    busy.lock().expect("no holder panics")
}
