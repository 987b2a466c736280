//! The state machine, over a model of what `save_deliveries` keeps.

mod blocks;
mod properties;
mod sizes;
mod waits;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::circuit::Circuit;
use super::*;
use crate::context::Entropy;
use crate::flows::Flows;
use crate::keys::KeyRing;

const START: Timestamp = Timestamp::constant(1_000_000, 0);
const TIMEOUT: Duration = Duration::from_secs(10);
const SLOTS: usize = 4;
const MINUTE: Duration = Duration::from_mins(1);
const ACCEPTED: SendResult = SendResult::Accepted { message_id: None };

struct World {
    now: Timestamp,
    transports: Vec<&'static str>,
    emails: Vec<Value>,
    tries: BTreeMap<(Uuid, u64), Value>,
    circuits: BTreeMap<String, Circuit>,
    blamed_at: BTreeMap<String, Timestamp>,
    jitter: f64,
    under_way: Vec<Job>,
    leased: u64,
}

fn id(row: &Value) -> Uuid {
    row["receipt_id"].as_str().unwrap().parse().unwrap()
}

fn moment(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

fn reason() -> DeliveryReason {
    DeliveryReason::Other("smtp_500".into())
}

fn is_unfinished(email: &Value) -> bool {
    email["state"] == "pending" || email["state"] == "sending"
}

impl World {
    fn new(transports: usize, emails: &[(u8, i64)]) -> Self {
        let email = |(&(domain, priority), n): (&(u8, i64), u128)| {
            json!({
                "receipt_id": Uuid::from_u128(n), "correlation_id": Uuid::nil(), "user_id": "ann",
                "flow": "magic_link", "email": format!("ann@d{domain}.test"), "options": {},
                "created_at": START, "due_at": START, "expires_at": START + Duration::from_hours(24),
                "state": "pending", "lane": "first", "priority": priority,
            })
        };
        Self {
            now: START,
            transports: ["a", "b", "c"][..transports].to_vec(),
            emails: emails.iter().zip(1..).map(email).collect(),
            tries: BTreeMap::new(),
            circuits: BTreeMap::new(),
            blamed_at: BTreeMap::new(),
            jitter: 0.5,
            under_way: Vec::new(),
            leased: 0,
        }
    }

    fn tries_of(&self, email: &Value) -> Vec<&Value> {
        self.tries.range((id(email), 0)..=(id(email), u64::MAX)).map(|(_, tried)| tried).collect()
    }

    fn transact<T>(
        &mut self,
        decide: impl FnOnce(Vec<Delivery>, &mut Ledger, SendingRules) -> T,
    ) -> T {
        let read = |email: &Value| {
            let (mut row, mut tries) = (email.clone(), self.tries_of(email));
            row["tries_made"] = tries.len().into();
            tries.retain(|tried| tried["outcome"] != "refused");
            row["tries"] = json!(tries);
            serde_json::from_value(row).unwrap()
        };
        let (flows, keys) = (Flows::built_in(), KeyRing::of(&["key"]));
        let rules = SendingRules {
            flows: &flows,
            brands: &[],
            domains: &Default::default(),
            keys: &keys,
            send_timeout: TIMEOUT,
            transports: &self.transports,
        };
        let mut ledger = Ledger::at(self.now, Entropy::counting());
        ledger.circuits = self.circuits.clone().into();
        ledger.blamed_at = self.blamed_at.clone();
        let decided = decide(self.emails.iter().map(read).collect(), &mut ledger, rules);
        self.save(&json!(ledger));
        self.blamed_at = ledger.blamed_at;
        decided
    }

    fn save(&mut self, ledger: &Value) {
        for moved in ledger["moves"].as_array().unwrap() {
            let email = self.emails.iter_mut().find(|email| id(email) == id(moved)).unwrap();
            assert_eq!(email["state"], moved["leaves"], "the guard would fail");
            for field in [
                "state",
                "reason",
                "due_at",
                "passed_over",
                "blocked_by",
                "blocked_at",
                "excused_until",
            ] {
                email[field] = moved[field].clone();
            }
            if moved["state"] == "sending" {
                email["lane"] = "retry".into();
            }
        }
        for tried in ledger["tries"].as_array().unwrap() {
            let earlier =
                self.tries.insert((id(tried), tried["number"].as_u64().unwrap()), tried.clone());
            let is_settled = |it: &Value| it["outcome"] != "unknown" || !it["reason"].is_null();
            assert!(earlier.filter(is_settled).is_none_or(|it| it["outcome"] == tried["outcome"]));
        }
        for (name, circuit) in ledger["circuits"].as_object().unwrap() {
            match serde_json::from_value(circuit.clone()).unwrap() {
                Some(circuit) => self.circuits.insert(name.clone(), circuit),
                None => self.circuits.remove(name),
            };
        }
    }

    fn claim(&mut self) {
        let room = |place| {
            let jobs = self.under_way.iter().filter(|job| job.transport == place);
            TransportRoom {
                slots: SLOTS,
                bytes: jobs.clone().map(|job| job.delivery.rationed_bytes()).sum(),
                busy: jobs.map(|job| job.slot_class.clone()).collect(),
                pace: None,
            }
        };
        let (mut rooms, turn): (Vec<_>, _) =
            ((0..self.transports.len()).map(room).collect(), self.leased);
        let jobs =
            self.transact(|all, ledger, rules| dispatch(all, &mut rooms, turn, ledger, rules)).jobs;
        for (place, name) in self.transports.iter().enumerate() {
            let new: Vec<_> = jobs.iter().filter(|job| job.transport == place).collect();
            if self.circuits.get(*name).is_some_and(Circuit::is_paused) {
                assert!(new.len() <= 1 && new.iter().all(|job| job.is_probe));
            }
            assert!(new.iter().all(|job| !job.delivery.is_blocked_by(name)));
            let busy = &rooms[place].busy;
            assert!(
                busy.len() <= SLOTS
                    && busy.iter().filter(|it| **it == SlotClass::Retries).count() < SLOTS
            );
        }
        self.leased += jobs.len() as u64;
        self.under_way.extend(jobs);
    }

    /// With no result, its sender has died. A result is recorded twice, as after a lost commit.
    fn finish(&mut self, place: usize, result: Option<SendResult>) {
        let job = self.under_way.remove(place);
        let Some(result) = result else { return };
        let finished = Finished {
            receipt_id: job.delivery.receipt_id,
            try_number: job.try_number,
            transport: self.transports[job.transport].into(),
            result,
            diagnostic: None,
            retry_after: None,
            domain_was_slow: false,
            probed_at: job.is_probe.then_some(job.at),
            expects_feedback: false,
            jitter: self.jitter,
        };
        let record = |all: Vec<Delivery>, ledger: &mut Ledger, rules: SendingRules| {
            let mut its = all.into_iter().find(|it| it.receipt_id == finished.receipt_id).unwrap();
            its.record(ledger, &finished, rules);
        };
        self.transact(record);
        let once = (self.emails.clone(), self.tries.clone(), self.circuits.clone());
        self.transact(record);
        assert!(once == (self.emails.clone(), self.tries.clone(), self.circuits.clone()));
    }

    /// Lets time pass. `answer` is given the transport's place and the recipient's domain.
    fn run(&mut self, time: Duration, answer: impl Fn(usize, &str) -> SendResult) {
        let end = self.now + time;
        while self.now < end {
            self.claim();
            while let Some(job) = self.under_way.first() {
                self.finish(0, Some(answer(job.transport, &job.delivery.domain())));
            }
            let due =
                self.emails.iter().filter(|it| is_unfinished(it)).map(|it| moment(&it["due_at"]));
            self.now = due.min().unwrap_or(end).min(end).max(self.now + Duration::from_secs(1));
        }
    }

    fn ask(&mut self, domain: u8) {
        let mut email = Self::new(1, &[(domain, 0)]).emails.remove(0);
        email["receipt_id"] = json!(Uuid::from_u128(self.emails.len() as u128 + 1));
        (email["created_at"], email["due_at"]) = (json!(self.now), json!(self.now));
        self.emails.push(email);
    }

    fn states(&self) -> Vec<&str> {
        self.emails.iter().map(|email| email["state"].as_str().unwrap()).collect()
    }

    fn is_paused(&self, transport: &str) -> bool {
        self.circuits.get(transport).is_some_and(Circuit::is_paused)
    }

    /// Everything is accepted from now on. Returns the priority of each email as it left.
    fn recover(&mut self, within: Duration) -> Vec<i64> {
        let (deadline, mut order) = (self.now + within, Vec::new());
        while self.emails.iter().any(is_unfinished) {
            assert!(self.now <= deadline, "mail is stuck: {:#?}", self.emails);
            self.claim();
            if self.under_way.is_empty() {
                self.now += Duration::from_secs(5);
            }
            while let Some(job) = self.under_way.first() {
                order.push(job.delivery.priority);
                self.finish(0, Some(ACCEPTED));
            }
        }
        order
    }
}
