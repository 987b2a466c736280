//! One user's account in memory, which keeps what `save_accounts` would, and the rules tried on it.

mod codes;
mod decision;
mod finished;
mod presentation;
mod requests;
mod revocation;
mod wildcards;

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::accounts::presentation::{Attempt, Presenter, Purpose, present};
use crate::accounts::{Account, Addressee, Changes, Grant, MailHistory, Parties, StoredAddressee};
use crate::brands::BrandRules;
use crate::context::{Context, Entropy};
use crate::fault::FieldFault;
use crate::flows::{Cause, Flow, FlowPolicy};
use crate::keys::{Digest, KeyRing};
use crate::policy::Policy;
use crate::receipts::{Decision, Receipt};
use crate::redirects::AllowedRedirects;
use crate::requests::{Allowed, AuthEmailRequest, EmailRequest, RecipientFacts, Target};
use crate::suppressions::SuppressionReason;
use crate::tokens::{OneTimeCode, Reason, Token};
use crate::users::User;

const ANN: &str = "ann@example.com";
const LANDING: &str = "https://app.example.com/landing";
const PLAIN: Value = Value::Null;
const CHANGE: &str = "email_change";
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
    fingerprints: HashMap<Uuid, Digest>,
    /// Each with the time of its entry.
    suppressions: Vec<(SuppressionReason, Timestamp)>,
    /// What other accounts have had sent to the same mailbox.
    to_neighbours: Vec<Timestamp>,
}

impl World {
    fn new(verified: bool) -> Self {
        let now = Timestamp::constant(1_000_000, 0);
        let mut user = User::new("ann".parse().unwrap(), ANN.parse().unwrap(), now);
        user.standing.verified_at = verified.then_some(now);
        Self {
            now,
            policy: Policy::default(),
            keys: KeyRing::of(&["key"]),
            user,
            tokens: Vec::new(),
            receipts: Vec::new(),
            nonces: HashMap::new(),
            fingerprints: HashMap::new(),
            suppressions: Vec::new(),
            to_neighbours: Vec::new(),
        }
    }

    fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
    }

    fn flow(&self, name: &str) -> Flow {
        self.policy.flows.find(name).unwrap().clone()
    }

    fn set(&mut self, flow: &str, change: impl FnOnce(&mut FlowPolicy)) {
        change(self.policy.flows.policies_mut().find(|(name, _)| name.as_str() == flow).unwrap().1);
    }

    fn token(&self, receipt_id: Uuid) -> &Token {
        self.tokens.iter().find(|token| token.receipt_id == receipt_id).unwrap()
    }

    fn code(&self, receipt_id: Uuid) -> OneTimeCode {
        OneTimeCode::derive(self.keys.current(), self.nonces[&receipt_id])
    }

    fn transact<T>(&mut self, work: impl for<'a> FnOnce(&mut Parties<'a>, Context<'a>) -> T) -> T {
        // The database's clock never gives two transactions the same moment.
        self.now += Duration::from_micros(1);
        let context = Context {
            now: self.now,
            correlation_id: Uuid::nil(),
            asked_by: None,
            policy: &self.policy,
            keys: &self.keys,
            entropy: Entropy::counting(),
        };
        let (own, addressed) = self.tokens.iter().cloned().partition(|it| it.user_id.is_some());
        let stored = StoredAddressee { normalized_email: ANN.into(), tally: Default::default() };
        let mut parties = Parties {
            account: Some(Account::existing(context, self.user.clone(), own)),
            addressee: Some(Addressee::new(context, stored, addressed)),
        };
        let done = work(&mut parties, context);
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
                token.expires_at = ended.expires_at.unwrap_or(token.expires_at);
            }
            let wrong = changes.wrong_tries.iter().filter(|it| it.receipt_id == token.receipt_id);
            token.wrong_tries += wrong.count() as u32;
        }
        self.receipts.extend(changes.receipts.into_iter().map(|stored| stored.receipt));
        self.fingerprints
            .extend(changes.fingerprints.iter().map(|it| (it.receipt_id, it.fingerprint)));
        self.nonces.extend(changes.queued.iter().filter_map(|it| Some((it.receipt_id, it.nonce?))));
    }

    fn change(&mut self, change: impl FnOnce(&mut Account)) {
        self.transact(|parties, _| change(parties.account.as_mut().unwrap()));
    }

    fn history(&self, flow: &Flow) -> MailHistory {
        let sent = self.tokens.iter().filter(|token| token.flow == flow.name);
        let is_recent =
            |at: &Timestamp| flow.policy.limit.is_some_and(|it| *at + it.window > self.now);
        let earlier = |it: &Token| {
            json!({
                "receipt_id": it.receipt_id, "created_at": it.created_at, "delivery": "sent",
                "fingerprint": self.fingerprints.get(&it.receipt_id),
            })
        };
        let to_mailbox =
            sent.clone().map(|token| token.created_at).chain(self.to_neighbours.clone());
        let bounce =
            self.suppressions.iter().find(|(reason, _)| *reason == SuppressionReason::Bounce);
        let history = json!({
            "suppressions": self.suppressions.iter().map(|it| it.0).collect::<Vec<_>>(),
            "bounced_at": bounce.map(|it| it.1),
            "to_user": sent.map(earlier).collect::<Value>(),
            "to_mailbox": to_mailbox.filter(is_recent).collect::<Vec<_>>(),
            "budget_spent_until": null,
        });
        serde_json::from_value(history).unwrap()
    }

    /// A `sign_up` is decided as if the user had not come yet.
    fn request(&mut self, flow: &str, fields: Value) -> Receipt {
        let policy = self.policy.clone();
        let mut body = json!({"flow": flow, "user_id": "ann"});
        if self.flow(flow).hands_over() {
            body["redirect_url"] = LANDING.into();
        }
        let request = check(&policy, merged(body, fields)).unwrap();
        let history = self.history(request.flow);
        let facts = RecipientFacts { holder: None, first_address_holder: None, history };
        self.transact(|parties, context| {
            parties.account.take_if(|_| !matches!(request.to, Target::User { .. }));
            request.decide(parties, context, facts, None).unwrap()
        })
    }

    fn decision(&mut self, flow: &str, fields: Value) -> Decision {
        self.request(flow, fields).decision.known().unwrap()
    }

    /// For a link and a code, where the flow has any.
    fn ask(&mut self, flow: &str, scope: Option<&str>) -> Receipt {
        let method = (!self.flow(flow).is_notice()).then_some("both");
        self.request(flow, json!({"method": method, "scope": scope}))
    }

    #[track_caller]
    fn queue(&mut self, flow: &str, fields: Value) -> Uuid {
        let receipt = self.request(flow, fields);
        assert_eq!(receipt.decision, Decision::Queued);
        receipt.receipt_id
    }

    fn present(&mut self, receipt_id: Uuid, attempt: Attempt) -> Result<Grant, Reason> {
        let token = self.token(receipt_id).clone();
        self.transact(|parties, _| present(parties, token, attempt))
    }

    /// In the email's own flow. Gives the reason of a refusal.
    fn refusal(
        &mut self,
        receipt_id: Uuid,
        code: Option<&OneTimeCode>,
        presenter: Presenter,
    ) -> Option<Reason> {
        let flow = self.flow(self.token(receipt_id).flow.as_str());
        self.present(receipt_id, Attempt { code, presenter, ..redeem(&flow, None) }).err()
    }

    fn use_link(&mut self, receipt_id: Uuid) -> Option<Reason> {
        self.refusal(receipt_id, None, APPLICATION)
    }
}

const APPLICATION: Presenter = Presenter::Application { binding: None, scope: None };
const ANYBODY: Presenter = Presenter::Public { typed: None };

fn merged(mut body: Value, fields: Value) -> Value {
    body.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap_or_default());
    body
}

fn check(policy: &Policy, body: Value) -> Result<EmailRequest<'_>, FieldFault> {
    let redirects = AllowedRedirects(vec![LANDING.parse().unwrap()]);
    let brand = BrandRules { redirects, ..BrandRules::default() };
    let body: AuthEmailRequest = serde_json::from_str(&body.to_string()).unwrap();
    let brand = body.brand.is_none().then_some(&brand);
    body.check(&Allowed { flows: &policy.flows, brand, recognitions: &policy.recognitions })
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
