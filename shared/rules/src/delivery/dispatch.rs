//! Giving the emails that are due to the transports that have room for them.

use std::time::Duration;

use jiff::Timestamp;

use super::circuit::Admission;
use super::fairness::{Lane, Queues, SlotClass};
use super::sending::{Job, Ready, SendingRules};
use super::{Delivery, Ledger, Pace};

/// One transport as this sender finds it. They come in the order of `SendingRules::transports`.
pub struct TransportRoom {
    /// How many sends it may have under way. Zero for a moment after it let no connection in.
    pub slots: usize,
    pub busy: Vec<SlotClass>,
    /// The sum of their `rationed_bytes`.
    pub bytes: usize,
    pub pace: Option<Pace>,
}

impl TransportRoom {
    fn has_room(&self, now: Timestamp) -> bool {
        self.busy.len() < self.slots && self.pace.as_ref().is_none_or(|pace| pace.has_room(now))
    }
}

#[derive(Default)]
pub struct Dispatched {
    pub jobs: Vec<Job>,
    /// Whether emails left the heads of their queues unsent, which may have uncovered others.
    pub has_cleared: bool,
    /// The transport that a new email would get.
    pub preferred: Option<usize>,
    pub obstacle: Option<Obstacle>,
}

/// Why nothing more can be sent, and for how long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    Pace(Duration),
    /// Until the next probe of any transport.
    AllPaused(Duration),
}

/// `turn` counts the emails that this sender has leased before.
pub fn dispatch(
    deliveries: Vec<Delivery>,
    rooms: &mut [TransportRoom],
    turn: u64,
    ledger: &mut Ledger,
    rules: SendingRules,
) -> Dispatched {
    let (now, examined) = (ledger.now, deliveries.len());
    let ready: Vec<_> =
        deliveries.into_iter().filter_map(|delivery| delivery.prepare(ledger, rules)).collect();
    let mut done = Dispatched { has_cleared: ready.len() < examined, ..Dispatched::default() };
    let mut queues = Queues::new(ready);

    while let Some(mut email) = next(&mut queues, turn + done.jobs.len() as u64, ledger, rules) {
        let Some(chosen) = route(&email.delivery, rooms, ledger, rules) else {
            if rules.pause_of_all(ledger).is_some() {
                ledger.tells_of_pause |= email.delivery.lane == Lane::First;
            } else {
                email.delivery.wait_for_a_transport(ledger);
                done.has_cleared = true;
            }
            continue;
        };
        let (name, room) = (rules.transports[chosen], &mut rooms[chosen]);
        let slot_class = email.delivery.slot_class();
        if !slot_class.fits(&room.busy, room.slots) || !email.delivery.fits_beside(room.bytes) {
            continue;
        }
        let Some(at) = room.pace.as_mut().map_or(Some(now), |pace| pace.reserve(now)) else {
            // Mail for another transport must not wait for this one's pace.
            if preferred(rooms, ledger, rules) == Some(chosen) {
                done.obstacle = rooms[chosen].pace.as_ref().map(|it| Obstacle::Pace(it.wait(now)));
            }
            continue;
        };
        room.busy.push(slot_class);
        room.bytes += email.delivery.rationed_bytes();
        let is_probe = ledger.circuits.is_paused(name);
        if is_probe {
            ledger.circuits.change(name, |circuit| circuit.begin_probe(at, rules.send_timeout));
        }
        done.jobs.push(email.lease(ledger, chosen, at, is_probe, rules));
    }

    let paced = rules.transports.iter().zip(&*rooms);
    ledger.slots = paced
        .filter_map(|(&name, it)| Some((name.to_owned(), it.pace.as_ref()?.next_slot)))
        .collect();
    done.has_cleared |= ledger.tells_of_pause;
    done.preferred = preferred(rooms, ledger, rules);
    done.obstacle = rules.pause_of_all(ledger).map(Obstacle::AllPaused).or(done.obstacle);
    done
}

/// A probe is of a brand that has not just failed, and goes to the domain that failed least recently.
/// So neither one brand's sender nor one domain can prolong a pause.
fn next(
    queues: &mut Queues<Ready>,
    turn: u64,
    ledger: &Ledger,
    rules: SendingRules,
) -> Option<Ready> {
    let first_usable = rules.transports.iter().find(|name| rules.may_use(name, ledger));
    match first_usable.and_then(|name| ledger.circuits.get(name)).filter(|it| it.is_paused()) {
        Some(circuit) => queues.take_least(|delivery| {
            (circuit.has_failed_for(delivery.brand()), circuit.recency_of(&delivery.domain()))
        }),
        None => queues.take(turn, ledger.now),
    }
}

/// The first transport that is not paused and has not failed this email, or else one that has.
fn route(
    delivery: &Delivery,
    rooms: &[TransportRoom],
    ledger: &Ledger,
    rules: SendingRules,
) -> Option<usize> {
    let names = rules.transports.iter().enumerate();
    let usable =
        names.filter(|(_, name)| rules.may_use(name, ledger) && !delivery.is_blocked_by(name));
    // Mail waits for a working transport's turn, but not for the turn to probe a paused one.
    let is_shut = |room: &TransportRoom, name| {
        room.slots == 0 || (ledger.circuits.is_paused(name) && !room.has_room(ledger.now))
    };
    let best = usable
        .min_by_key(|&(place, name)| (is_shut(&rooms[place], name), delivery.has_passed(name)));
    best.map(|(place, _)| place)
}

fn preferred(rooms: &[TransportRoom], ledger: &Ledger, rules: SendingRules) -> Option<usize> {
    let mut transports = rules.transports.iter().zip(rooms);
    transports.position(|(name, room)| room.slots > 0 && !ledger.circuits.is_paused(name))
}

impl SendingRules<'_> {
    pub(super) fn may_use(&self, transport: &str, ledger: &Ledger) -> bool {
        self.pause_of(transport, ledger).is_none()
    }

    /// How long until some transport can be used or probed, if none can now.
    pub(super) fn pause_of_all(&self, ledger: &Ledger) -> Option<Duration> {
        self.transports.iter().map(|name| self.pause_of(name, ledger)).min().flatten()
    }

    fn pause_of(&self, transport: &str, ledger: &Ledger) -> Option<Duration> {
        match ledger.circuits.admits(transport, ledger.now, self.send_timeout) {
            Admission::Nothing(wait) => Some(wait),
            Admission::All | Admission::Probe => None,
        }
    }
}
