//! Whose turn it is. First tries go before the rest and urgent mail before other mail, but every
//! fourth turn goes round whatever that order would keep waiting.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;

use super::Delivery;
use crate::content::{LARGEST_REQUEST, SMALL};

const OTHERS_TURN_IN: u64 = 4;
/// Less urgent mail gives way wholly until it has waited this long.
const GIVES_WAY_FOR: Duration = Duration::from_secs(10);
/// After a domain's last slow answer. Longer than the first retries take, so that they keep it slow.
pub const SLOW_FOR: Duration = Duration::from_mins(5);

/// Of large emails on one transport, so that they take neither all its connections nor all the memory.
const MOST_BYTES_UNDER_WAY: usize = 2 * LARGEST_REQUEST + LARGEST_REQUEST / 4;

/// The lowest goes first. Large emails have queues of their own, after all others, since one that
/// waits for room would hold up its queue.
pub(crate) fn priority(urgency: Duration, content_bytes: usize) -> u64 {
    let sizes_passed =
        [SMALL, LARGEST_REQUEST / 4].iter().filter(|&&it| content_bytes > it).count();
    urgency.as_secs() + ((sizes_passed as u64) << 32)
}

named_enum! {
    #[derive(Default)]
    pub enum Lane {
        #[default]
        First = "first",
        /// Not tried yet, and told that no transport works.
        Paused = "paused",
        Retry = "retry",
        /// The recipient's domain is slow.
        Held = "held",
    }
}

/// The part of a transport's connections that a send counts against.
#[derive(Clone, Debug, PartialEq)]
pub enum SlotClass {
    FirstTries,
    Retries,
    SlowDomain(String),
}

impl SlotClass {
    /// How many of `slots` one slow domain may take.
    pub fn of_a_slow_domain(slots: usize) -> usize {
        (slots / 4).max(1)
    }

    /// A quarter of the slots is kept for first tries to domains that answer promptly.
    pub(super) fn fits(&self, busy: &[Self], slots: usize) -> bool {
        let stuck = busy.iter().filter(|slot_class| **slot_class != Self::FirstTries).count();
        let has_spare = stuck < (slots * 3 / 4).max(1);
        let alike = busy.iter().filter(|slot_class| *slot_class == self).count();
        busy.len() < slots
            && match self {
                Self::FirstTries => true,
                Self::Retries => has_spare,
                Self::SlowDomain(_) => has_spare && alike < Self::of_a_slow_domain(slots),
            }
    }
}

impl Delivery {
    /// Zero for a small email.
    pub fn rationed_bytes(&self) -> usize {
        self.content.as_ref().map(|it| it.bytes).filter(|&bytes| bytes > SMALL).unwrap_or_default()
    }

    pub(super) fn fits_beside(&self, bytes_under_way: usize) -> bool {
        let own = self.rationed_bytes();
        own == 0 || bytes_under_way == 0 || own + bytes_under_way <= MOST_BYTES_UNDER_WAY
    }

    pub(super) fn slot_class(&self) -> SlotClass {
        match self.lane {
            Lane::First | Lane::Paused => SlotClass::FirstTries,
            Lane::Retry => SlotClass::Retries,
            Lane::Held => SlotClass::SlowDomain(self.domain()),
        }
    }
}

/// The emails that could be sent now, in queues from the foremost to the last.
pub(super) struct Queues<T>(Vec<VecDeque<T>>);

impl<T: AsRef<Delivery>> Queues<T> {
    pub fn new(emails: Vec<T>) -> Self {
        let mut queues = BTreeMap::<_, Vec<T>>::new();
        for email in emails {
            let Delivery { lane, priority, .. } = *email.as_ref();
            let key = match lane {
                Lane::First | Lane::Paused => (Lane::First, priority),
                Lane::Retry => (lane, priority),
                // These come in the order in which their domains should be served.
                Lane::Held => (lane, 0),
            };
            queues.entry(key).or_default().push(email);
        }
        let in_order = queues.into_iter().map(|((lane, _), mut queue)| {
            if lane != Lane::Held {
                queue.sort_by_key(|email| email.as_ref().due_at);
            }
            queue.into()
        });
        Self(in_order.collect())
    }

    /// `turn` counts the emails that this sender has leased.
    pub fn take(&mut self, turn: u64, now: Timestamp) -> Option<T> {
        self.0.retain(|queue| !queue.is_empty());
        let has_waited = |place: &usize| {
            let head = self.0[*place][0].as_ref();
            head.slot_class() != SlotClass::FirstTries || head.due_at + GIVES_WAY_FOR <= now
        };
        let others: Vec<usize> = (1..self.0.len()).filter(has_waited).collect();
        let place = if (turn + 1).is_multiple_of(OTHERS_TURN_IN) && !others.is_empty() {
            others[(turn / OTHERS_TURN_IN) as usize % others.len()]
        } else {
            0
        };
        self.0.get_mut(place)?.pop_front()
    }

    /// Out of turn. Of equals, the foremost.
    pub fn take_least<K: Ord>(&mut self, key: impl Fn(&Delivery) -> K) -> Option<T> {
        let places = self.0.iter().enumerate().flat_map(|(queue, emails)| {
            emails.iter().enumerate().map(move |(place, email)| (queue, place, email))
        });
        let (queue, place, _) = places.min_by_key(|(.., email)| key(email.as_ref()))?;
        self.0[queue].remove(place)
    }
}
