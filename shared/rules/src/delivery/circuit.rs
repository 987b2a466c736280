//! A circuit breaker that all senders share. A destination that keeps failing is paused, and then
//! probed by one message at a time, in place of a backoff for each message that waits for it.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const FAILURES_TO_PAUSE: u32 = 5;
/// One domain, which a stranger may control, must not be able to pause everyone's mail.
const DOMAINS_TO_PAUSE: usize = 3;
/// So many blocked emails in a row are the transport's fault even at one domain, which may be the
/// only one that an installation writes to. They wait, and pause nothing.
pub const BLOCKS_TO_BLAME: u32 = 20;
const DOMAINS_REMEMBERED: usize = 8;
const BRANDS_REMEMBERED: usize = 64;
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// From the start of one probe to the start of the next. It bounds how late a recovery is noticed.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// What has gone wrong at one destination since its last success.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Circuit {
    failures: u32,
    domains: Vec<String>,
    brands: Vec<String>,
    blocks: Option<Blocks>,
    reason: String,
    paused_at: Option<Timestamp>,
    probe_at: Option<Timestamp>,
}

/// The emails that a transport has blocked since it last took one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Blocks {
    /// When the first of their tries began.
    since: Timestamp,
    emails: u32,
    domains: Vec<String>,
}

impl Blocks {
    fn since(since: Timestamp) -> Self {
        Self { since, emails: 0, domains: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Admission {
    All,
    Probe,
    /// For this long.
    Nothing(Duration),
}

impl Circuit {
    pub fn is_paused(&self) -> bool {
        self.paused_at.is_some()
    }

    /// `timeout` is how long a probe can take.
    pub fn admits(&self, now: Timestamp, timeout: Duration) -> Admission {
        let Some(probe_at) = self.probe_at else { return Admission::All };
        match Duration::try_from(probe_at.duration_since(now)) {
            // A longer wait dates from before the clock was stepped back.
            Ok(wait) if !wait.is_zero() && wait <= timeout + LONGEST_PAUSE => {
                Admission::Nothing(wait)
            }
            _ => Admission::Probe,
        }
    }

    /// If its sender dies, the next probe follows once this one must have ended.
    pub fn begin_probe(&mut self, now: Timestamp, timeout: Duration) {
        self.probe_at = Some(now + timeout + SHORTEST_PAUSE);
    }

    /// For a probe that began at `began`, and did not end the pause.
    pub fn schedule_probe(&mut self, began: Timestamp) {
        let Some(paused_at) = self.paused_at else { return };
        let paused_for = began.duration_since(paused_at).unsigned_abs();
        self.probe_at = Some(began + (paused_for / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }

    /// A failure that can only be the destination's own.
    pub fn fail(&mut self, reason: &str, now: Timestamp) {
        self.fail_one_of(FAILURES_TO_PAUSE, reason, now);
    }

    /// For a destination that is paused only after `tolerated` failures in a row.
    pub fn fail_one_of(&mut self, tolerated: u32, reason: &str, now: Timestamp) {
        self.failures = (self.failures + 1).min(tolerated);
        self.note(reason, self.failures == tolerated, now);
    }

    /// A failure that may be the fault of the recipient's domain.
    pub fn fail_for(&mut self, domain: &str, reason: &str, now: Timestamp) {
        self.domains.retain(|earlier| earlier != domain);
        self.domains.push(domain.to_owned());
        self.domains.drain(..self.domains.len().saturating_sub(DOMAINS_REMEMBERED));
        self.note(reason, self.domains.len() >= DOMAINS_TO_PAUSE, now);
    }

    /// For a try that began at `began`. Unless it `counts`, it brings a pause no nearer.
    pub fn block(
        &mut self,
        domain: &str,
        counts: bool,
        began: Timestamp,
        reason: &str,
        now: Timestamp,
    ) {
        let is_open = !self.blocks_all();
        let blocks = self.blocks.get_or_insert(Blocks::since(began));
        blocks.since = blocks.since.min(began);
        blocks.emails += u32::from(counts);
        if counts && is_open && !blocks.domains.iter().any(|earlier| earlier == domain) {
            blocks.domains.push(domain.to_owned());
        }
        if is_open {
            let domains = blocks.domains.clone();
            self.forget_failures();
            self.domains = if self.blocks_all() { domains } else { Vec::new() };
        }
        if self.blocks_all() {
            self.fail_for(domain, reason, now);
        }
        reason.clone_into(&mut self.reason);
    }

    pub fn has_taken_nothing_since(&self, moment: Timestamp) -> bool {
        self.blocks.as_ref().is_some_and(|blocks| blocks.since <= moment)
    }

    /// Whether the blocks since its last success are its own fault, and not their recipients'.
    pub fn is_to_blame(&self) -> bool {
        self.blocks.as_ref().is_some_and(|it| self.is_paused() || it.emails >= BLOCKS_TO_BLAME)
    }

    fn blocks_all(&self) -> bool {
        self.blocks.as_ref().is_some_and(|blocks| blocks.domains.len() >= DOMAINS_TO_PAUSE)
    }

    fn forget_failures(&mut self) {
        let (blocks, reason) = (self.blocks.take(), std::mem::take(&mut self.reason));
        *self = Self { blocks, reason, ..Self::default() };
    }

    /// Orders the domains that a probe could go to: `None`, which has not failed, is the best.
    pub fn recency_of(&self, domain: &str) -> Option<usize> {
        self.domains.iter().position(|failed| failed == domain)
    }

    /// A brand that fails again was the only one waiting, or every other has had its probe too. So
    /// the round begins anew.
    pub fn note_brand(&mut self, brand: &str) {
        if self.has_failed_for(brand) || self.brands.len() >= BRANDS_REMEMBERED {
            self.brands.clear();
        }
        self.brands.push(brand.to_owned());
    }

    pub fn has_failed_for(&self, brand: &str) -> bool {
        self.brands.iter().any(|failed| failed == brand)
    }

    fn note(&mut self, reason: &str, is_enough: bool, now: Timestamp) {
        reason.clone_into(&mut self.reason);
        if is_enough && !self.is_paused() {
            self.paused_at = Some(now);
            self.schedule_probe(now);
        }
    }
}

/// The circuits that one transaction has read, by name. It serializes to those that it changed.
#[derive(Default, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, Circuit>")]
pub struct Circuits {
    #[serde(skip)]
    known: BTreeMap<String, Circuit>,
    /// `None` for one that works again.
    #[serde(flatten)]
    changed: BTreeMap<String, Option<Circuit>>,
}

impl From<BTreeMap<String, Circuit>> for Circuits {
    fn from(known: BTreeMap<String, Circuit>) -> Self {
        Self { known, changed: BTreeMap::new() }
    }
}

impl Circuits {
    /// `None` if nothing has failed there since the last success.
    pub fn get(&self, name: &str) -> Option<&Circuit> {
        self.known.get(name)
    }

    pub fn is_paused(&self, name: &str) -> bool {
        self.get(name).is_some_and(Circuit::is_paused)
    }

    pub fn admits(&self, name: &str, now: Timestamp, timeout: Duration) -> Admission {
        self.get(name).map_or(Admission::All, |circuit| circuit.admits(now, timeout))
    }

    pub fn change(&mut self, name: &str, change: impl FnOnce(&mut Circuit)) {
        let circuit = self.known.entry(name.to_owned()).or_default();
        change(circuit);
        self.changed.insert(name.to_owned(), Some(circuit.clone()));
    }

    /// It has taken an email, whose try began at `began`. That says nothing of a block that began
    /// no earlier, since the account may have been closed in between.
    pub fn accept(&mut self, name: &str, began: Timestamp) {
        match self.get(name).and_then(|circuit| circuit.blocks.as_ref()) {
            Some(&Blocks { since, .. }) if since >= began => self.change(name, |circuit| {
                circuit.blocks = Some(Blocks::since(since));
                circuit.forget_failures();
            }),
            _ => self.close(name),
        }
    }

    /// It has refused one recipient. So it can be reached, but may still take nothing.
    pub fn answer(&mut self, name: &str) {
        match self.get(name) {
            Some(circuit) if circuit.blocks_all() => {}
            Some(Circuit { blocks: Some(_), .. }) => self.change(name, Circuit::forget_failures),
            _ => self.close(name),
        }
    }

    fn close(&mut self, name: &str) {
        if self.known.remove(name).is_some() {
            self.changed.insert(name.to_owned(), None);
        }
    }

    pub fn have_changed(&self) -> bool {
        !self.changed.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::constant(1_000_000, 0);
    const TIMEOUT: Duration = Duration::from_secs(10);

    fn paused() -> Circuit {
        let mut circuit = Circuit::default();
        for _ in 0..FAILURES_TO_PAUSE {
            assert_eq!(circuit.admits(START, TIMEOUT), Admission::All);
            circuit.fail("connection_failed", START);
        }
        circuit
    }

    #[test]
    fn two_domains_cannot_pause_a_transport_however_often_they_fail() {
        let mut circuit = Circuit::default();
        for domain in ["a.test", "b.test"].repeat(100) {
            circuit.fail_for(domain, "timeout", START);
        }
        assert!(!circuit.is_paused());
        circuit.fail_for("c.test", "timeout", START);
        assert!(circuit.is_paused());
        assert!(circuit.recency_of("d.test") < circuit.recency_of("a.test"));
        assert!(circuit.recency_of("a.test") < circuit.recency_of("c.test"));
    }

    #[test]
    fn probes_are_two_to_ten_seconds_apart_for_a_whole_day() {
        let (mut circuit, mut now) = (paused(), START);
        while now < START + Duration::from_hours(24) {
            let Admission::Nothing(wait) = circuit.admits(now, TIMEOUT) else { panic!("no pause") };
            assert!((SHORTEST_PAUSE..=LONGEST_PAUSE).contains(&wait));
            now += wait;
            assert_eq!(circuit.admits(now, TIMEOUT), Admission::Probe);
            circuit.begin_probe(now, TIMEOUT);
            assert!(matches!(circuit.admits(now + TIMEOUT, TIMEOUT), Admission::Nothing(_)));
            circuit.fail("connection_failed", now);
            circuit.schedule_probe(now);
        }
    }

    #[test]
    fn a_clock_that_steps_back_does_not_lengthen_the_pause() {
        assert_eq!(paused().admits(START - Duration::from_mins(10), TIMEOUT), Admission::Probe);
    }
}
