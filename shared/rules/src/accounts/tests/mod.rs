//! One user's account in memory, which keeps what `save_accounts` would.

mod decision;
mod presentation;

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use uuid::Uuid;

use super::decision::{Ask, decide};
use super::history::EarlierEmail;
use super::presentation::{Attempt, Presenter, Purpose, present};
use super::{Account, Changes, Grant, MailHistory, Parties};
use crate::context::{Context, Entropy};
use crate::delivery::DeliveryState;
use crate::flows::{Flow, Method};
use crate::keys::{Digest, KeyRing};
use crate::policy::Policy;
use crate::receipts::{Decision, Options, Receipt};
use crate::suppressions::SuppressionReason;
use crate::tokens::{OneTimeCode, Reason, Token};
use crate::users::User;

const VERIFICATION: &str = "email_verification";
const RESET: &str = "password_reset";
const MAGIC: &str = "magic_link";
const STEP_UP: &str = "step_up";

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default() }
}

struct World {
    now: Timestamp,
    policy: Policy,
    keys: KeyRing,
    user: User,
    tokens: Vec<Token>,
    receipts: Vec<Receipt>,
    nonces: HashMap<Uuid, Digest>,
    /// Each with the time of its entry.
    suppressions: Vec<(SuppressionReason, Timestamp)>,
}

impl World {
    fn new(verified: bool) -> Self {
        let now = Timestamp::constant(1_000_000, 0);
        let mut user = User::new("ann".parse().unwrap(), "ann@example.com".parse().unwrap(), now);
        user.standing.verified_at = verified.then_some(now);
        Self {
            now,
            policy: Policy::default(),
            keys: KeyRing::of(&["key"]),
            user,
            tokens: Vec::new(),
            receipts: Vec::new(),
            nonces: HashMap::new(),
            suppressions: Vec::new(),
        }
    }

    fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
    }

    fn flow(&self, name: &str) -> Flow {
        self.policy.flows.find(name).unwrap().clone()
    }

    fn token(&self, receipt_id: Uuid) -> &Token {
        self.tokens.iter().find(|token| token.receipt_id == receipt_id).unwrap()
    }

    fn code(&self, receipt_id: Uuid) -> OneTimeCode {
        OneTimeCode::derive(self.keys.current(), self.nonces[&receipt_id])
    }

    fn transact<T>(&mut self, work: impl FnOnce(&mut Parties) -> T) -> T {
        // The database's clock never gives two transactions the same moment.
        self.now += Duration::from_micros(1);
        let context = Context {
            now: self.now,
            correlation_id: Uuid::nil(),
            policy: &self.policy,
            keys: &self.keys,
            entropy: Entropy::counting(),
        };
        let account = Account::existing(context, self.user.clone(), self.tokens.clone());
        let mut parties = Parties { account: Some(account), addressee: None };
        let done = work(&mut parties);
        let changes = parties.into_changes();
        self.save(changes);
        done
    }

    fn save(&mut self, changes: Changes) {
        self.user = changes.users.into_iter().next().unwrap_or_else(|| self.user.clone());
        self.tokens.extend(changes.tokens.into_iter().map(|new| new.token));
        for token in &mut self.tokens {
            for ended in changes.ended.iter().filter(|it| it.receipt_id == token.receipt_id) {
                assert!(token.ending.is_none(), "the guard would fail");
                (token.ending, token.ended_at) = (Some(ended.ending.into()), Some(ended.ended_at));
                token.binding_hash = ended.binding_hash;
            }
            let wrong = changes.wrong_tries.iter().filter(|it| it.receipt_id == token.receipt_id);
            token.wrong_tries += wrong.count() as u32;
        }
        self.receipts.extend(changes.receipts.into_iter().map(|stored| stored.receipt));
        self.nonces.extend(changes.queued.iter().filter_map(|it| Some((it.receipt_id, it.nonce?))));
    }

    fn change(&mut self, change: impl FnOnce(&mut Account)) {
        self.transact(|parties| change(parties.account.as_mut().unwrap()));
    }

    fn history(&self, flow: &Flow) -> MailHistory {
        let sent = self.tokens.iter().filter(|token| token.flow == flow.name);
        let is_recent =
            |at: &Timestamp| flow.policy.limit.is_some_and(|it| *at + it.window > self.now);
        let earlier = |token: &Token| EarlierEmail {
            receipt_id: token.receipt_id,
            created_at: token.created_at,
            delivery: DeliveryState::Sent.into(),
            email: None,
            options: None,
            fingerprint: None,
            due_at: None,
            left_at: None,
            gave_its_place: false,
        };
        let bounce =
            self.suppressions.iter().find(|(reason, _)| *reason == SuppressionReason::Bounce);
        MailHistory {
            suppressions: self.suppressions.iter().map(|&(reason, _)| reason.into()).collect(),
            bounced_at: bounce.map(|&(_, at)| at),
            to_user: sent.clone().map(earlier).collect(),
            to_mailbox: sent.map(|token| token.created_at).filter(is_recent).collect(),
            budget_spent_until: None,
        }
    }

    fn ask(&mut self, flow: &str, scope: Option<&str>) -> Receipt {
        let flow = self.flow(flow);
        let history = self.history(&flow);
        self.transact(|parties| {
            let account = parties.account.as_mut().unwrap();
            let address = account.user.email.clone();
            let who = account.circumstances(&address, None);
            let ask = Ask {
                flow: &flow,
                address,
                options: Options {
                    method: Method::Both,
                    scope: scope.map(Into::into),
                    ..Options::default()
                },
                binding: None,
                external: None,
                language: "en".into(),
                is_resend: false,
                history: &history,
            };
            decide(&mut account.subject, who, ask)
        })
    }

    fn queue(&mut self, flow: &str, scope: Option<&str>) -> Uuid {
        let receipt = self.ask(flow, scope);
        assert_eq!(receipt.decision, Decision::Queued);
        receipt.receipt_id
    }

    fn present(&mut self, receipt_id: Uuid, attempt: Attempt) -> Result<Grant, Reason> {
        let token = self.token(receipt_id).clone();
        self.transact(|parties| present(parties, token, attempt))
    }
}

/// The application's redeem of a link, with no binding.
fn redeem<'a>(flow: &'a Flow, scope: Option<&'a str>) -> Attempt<'a> {
    let presenter = Presenter::Application { binding: None, scope };
    Attempt { flow, code: None, presenter, purpose: Purpose::Use }
}

/// A flow, with a scope if it needs one.
fn kind_of_email() -> impl Strategy<Value = (&'static str, Option<&'static str>)> {
    prop::sample::select(
        &[
            (VERIFICATION, None),
            (RESET, None),
            (MAGIC, None),
            (STEP_UP, Some("a")),
            (STEP_UP, Some("b")),
        ][..],
    )
}
