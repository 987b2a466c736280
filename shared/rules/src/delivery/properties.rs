//! The state machine against any sequence of results, over a model of what `save_deliveries` keeps.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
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

struct World {
    now: Timestamp,
    transports: Vec<&'static str>,
    emails: Vec<Value>,
    tries: BTreeMap<(Uuid, u64), Value>,
    circuits: BTreeMap<String, Circuit>,
    under_way: Vec<Job>,
    leased: u64,
}

fn id(row: &Value) -> Uuid {
    row["receipt_id"].as_str().unwrap().parse().unwrap()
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
            keys: &keys,
            send_timeout: TIMEOUT,
            transports: &self.transports,
        };
        let mut ledger = Ledger::at(self.now, Entropy::counting());
        ledger.circuits = self.circuits.clone().into();
        let decided = decide(self.emails.iter().map(read).collect(), &mut ledger, rules);
        self.save(&json!(ledger));
        decided
    }

    fn save(&mut self, ledger: &Value) {
        for moved in ledger["moves"].as_array().unwrap() {
            let email = self.emails.iter_mut().find(|email| id(email) == id(moved)).unwrap();
            assert_eq!(email["state"], moved["leaves"], "the guard would fail");
            for field in ["state", "reason", "due_at", "passed_over", "blocked_by"] {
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
        let outlet = |place| {
            let jobs = self.under_way.iter().filter(|job| job.transport == place);
            Outlet { slots: SLOTS, busy: jobs.map(|job| job.share.clone()).collect(), pace: None }
        };
        let (mut outlets, turn): (Vec<_>, _) =
            ((0..self.transports.len()).map(outlet).collect(), self.leased);
        let jobs = self
            .transact(|all, ledger, rules| dispatch(all, &mut outlets, turn, ledger, rules))
            .jobs;
        for (place, name) in self.transports.iter().enumerate() {
            let new: Vec<_> = jobs.iter().filter(|job| job.transport == place).collect();
            if self.circuits.get(*name).is_some_and(Circuit::is_paused) {
                assert!(new.len() <= 1 && new.iter().all(|job| job.is_probe));
            }
            assert!(new.iter().all(|job| !job.delivery.is_blocked_by(name)));
            let busy = &outlets[place].busy;
            assert!(
                busy.len() <= SLOTS
                    && busy.iter().filter(|it| **it == Share::Retries).count() < SLOTS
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
            domain_was_slow: false,
            probed_at: job.is_probe.then_some(job.at),
            expects_feedback: false,
            jitter: 0.5,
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
                self.finish(0, Some(SendResult::Accepted { message_id: None }));
            }
        }
        order
    }
}

fn any_result() -> impl Strategy<Value = Option<SendResult>> {
    let reason = || DeliveryReason::Other("smtp_500".into());
    let suspect = prop_oneof![Just(Suspect::Transport), Just(Suspect::TransportOrDomain)];
    prop_oneof![
        1 => Just(None),
        1 => Just(Some(SendResult::Accepted { message_id: None })),
        1 => Just(Some(SendResult::Bounced(reason()))),
        1 => Just(Some(SendResult::Rejected(reason()))),
        1 => Just(Some(SendResult::Deferred(reason()))),
        2 => Just(Some(SendResult::Blocked(reason()))),
        1 => Just(Some(SendResult::Crowded(reason()))),
        20 => suspect.clone().prop_map(move |it| Some(SendResult::Faulted(reason(), it))),
        4 => suspect.prop_map(move |it| Some(SendResult::Unknown(reason(), it))),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn after_any_faults_every_email_ends_for_a_cause_that_its_tries_show(
        transports in 1..=3usize,
        emails in prop::collection::vec((0..4u8, 0..3i64), 1..8),
        steps in prop::collection::vec((0..12_000u64, any::<prop::sample::Index>(), any_result()), 0..50),
    ) {
        let mut world = World::new(transports, &emails);
        for (millis, which, result) in steps {
            world.now += Duration::from_millis(millis);
            world.claim();
            if !world.under_way.is_empty() {
                world.finish(which.index(world.under_way.len()), result);
            }
        }
        world.recover(Duration::from_mins(3));
        for email in &world.emails {
            let tries = world.tries_of(email);
            let count = |outcome| tries.iter().filter(|tried| tried["outcome"] == outcome).count();
            prop_assert!(tries.iter().zip(1..).all(|(tried, number)| tried["number"] == number));
            prop_assert!(count("accepted") <= 1 && count("accepted") + count("unknown") <= 3);
            match (email["state"].as_str().unwrap(), email["reason"].as_str()) {
                ("sent", None) => prop_assert!(count("accepted") + count("unknown") > 0),
                ("failed", Some("outcome_unknown")) => prop_assert_eq!(count("unknown"), 3),
                ("failed" | "bounced", Some("smtp_500")) => {
                    prop_assert!(tries.last().unwrap()["outcome"] == "refused" && count("accepted") == 0);
                }
                other => prop_assert!(false, "it ended as {other:?}"),
            }
        }
    }

    #[test]
    fn an_outage_of_any_length_ends_no_email_and_mail_resumes_within_fifteen_seconds(
        transports in 1..=3usize,
        emails in prop::collection::vec((0..4u8, 0..3i64), 1..8),
        seconds in 1..90u64,
    ) {
        let mut world = World::new(transports, &emails);
        for _ in 0..seconds {
            world.now += Duration::from_secs(1);
            world.claim();
            while !world.under_way.is_empty() {
                let down = SendResult::Faulted(KnownReason::ConnectionFailed.into(), Suspect::Transport);
                world.finish(0, Some(down));
            }
        }
        prop_assert!(world.tries.len() as u64 <= transports as u64 * (9 + seconds / 2));
        prop_assert_eq!(world.recover(Duration::from_secs(15)).len(), emails.len());
    }

    #[test]
    fn urgent_mail_goes_first_and_no_flow_waits_long_for_a_turn(
        priorities in prop::collection::vec(0..3i64, 1..20),
        has_waited: bool,
    ) {
        let emails: Vec<_> = priorities.iter().map(|&priority| (0, priority)).collect();
        let mut world = World::new(1, &emails);
        world.now += Duration::from_secs(if has_waited { 60 } else { 0 });
        let order = world.recover(Duration::ZERO);
        prop_assert_eq!(order.first(), priorities.iter().min());
        prop_assert!(has_waited || order.is_sorted());
        for priority in priorities.iter().filter(|_| has_waited) {
            prop_assert!(order.iter().take(12).any(|it| it == priority));
        }
    }
}
