//! A transport, with the sends that this process has under way on it.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use counterfoil_rules::delivery::{Job, SlotClass};
use counterfoil_rules::limits::Limit;

use crate::mail::transports::{self, Transport};
use crate::settings::transports::TransportEntry;

/// For each connection that the settings give, or for each of the usual 16 if they give fewer.
const MOST_STANDING_ASIDE: usize = 4;

pub(super) struct MeteredTransport {
    pub transport: Box<dyn Transport>,
    /// The outer `None` leaves it to the transport; the inner one is `off`.
    rate: Option<Option<Limit>>,
    connections: usize,
    load: Arc<Mutex<Load>>,
}

#[derive(Default)]
struct Load {
    busy: Vec<SlotClass>,
    /// Sends that only wait for a late answer, on connections beside the usual ones.
    aside: usize,
    most_aside: usize,
    bytes: usize,
}

/// One of a transport's connections, until this is dropped.
pub(super) struct Slot {
    load: Arc<Mutex<Load>>,
    /// `None` while it stands aside.
    slot_class: Option<SlotClass>,
    bytes: usize,
}

impl MeteredTransport {
    pub async fn connect(entry: &TransportEntry, timeout: Duration) -> Self {
        let TransportEntry { rate, connections, is_capped, .. } = *entry;
        let most_aside = if is_capped { 0 } else { MOST_STANDING_ASIDE * connections.max(16) };
        let load = Arc::new(Mutex::new(Load { most_aside, ..Load::default() }));
        Self {
            transport: transports::connect(&*entry.config, timeout).await,
            rate,
            connections,
            load,
        }
    }

    pub async fn rate(&self) -> Option<Limit> {
        match self.rate {
            Some(chosen) => chosen,
            None => self.transport.rate().await,
        }
    }

    pub fn slots(&self) -> usize {
        self.connections.min(self.servers_limit())
    }

    pub fn free_slots(&self) -> usize {
        self.slots().saturating_sub(self.busy().len())
    }

    /// The sends that stand aside count too, where the server's own limit leaves them no other room.
    pub fn busy(&self) -> Vec<SlotClass> {
        let (load, room) =
            (locked(&self.load), self.servers_limit().saturating_sub(self.connections));
        [load.busy.clone(), vec![SlotClass::FirstTries; load.aside.saturating_sub(room)]].concat()
    }

    pub fn bytes(&self) -> usize {
        locked(&self.load).bytes
    }

    pub fn occupy(&self, job: &Job) -> Slot {
        let (mut load, bytes) = (locked(&self.load), job.delivery.rationed_bytes());
        load.busy.push(job.slot_class.clone());
        load.bytes += bytes;
        Slot { load: Arc::clone(&self.load), slot_class: Some(job.slot_class.clone()), bytes }
    }

    fn servers_limit(&self) -> usize {
        self.transport.connection_limit().unwrap_or(usize::MAX)
    }
}

impl Slot {
    /// Lets another send have its place, unless too many have done so.
    pub fn stand_aside(&mut self) {
        let mut load = locked(&self.load);
        if let Some(slot_class) = self.slot_class.take_if(|_| load.aside < load.most_aside) {
            load.release(&slot_class);
            load.aside += 1;
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut load = locked(&self.load);
        load.bytes -= self.bytes;
        match &self.slot_class {
            Some(slot_class) => load.release(slot_class),
            None => load.aside -= 1,
        }
    }
}

impl Load {
    fn release(&mut self, slot_class: &SlotClass) {
        if let Some(place) = self.busy.iter().position(|busy| busy == slot_class) {
            self.busy.swap_remove(place);
        }
    }
}

fn locked(load: &Mutex<Load>) -> MutexGuard<'_, Load> {
    load.lock().expect("no holder panics")
}
