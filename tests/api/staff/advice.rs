//! For random histories, doing what the summary advises works.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::harness::*;

/// Short enough to be waited out.
const LIMITS: &[(&str, &str)] = &[
    ("CODE_LIMIT", "2/3s"),
    ("EMAIL_VERIFICATION_LIMIT", "2/4s"),
    ("PASSWORD_RESET_LIMIT", "2/4s"),
    ("EMAIL_CHANGE_LIMIT", "2/4s"),
    ("STEP_UP_LIMIT", "2/4s"),
    ("PASSWORD_RESET_COOLDOWN", "0s"),
    ("STEP_UP_COOLDOWN", "0s"),
];

struct Person<'a> {
    app: &'a App,
    id: String,
    random: StdRng,
    /// What each receipt was asked for with, oldest first.
    asked: Vec<(String, Value)>,
}

impl Person<'_> {
    async fn ask(&mut self, request: Value) -> Option<Value> {
        let answer = self.app.post(AUTH_EMAILS, request.clone()).await;
        // A change to the address that they have by now is refused.
        let receipt = (answer.status == 201).then(|| answer.json(201))?;
        self.asked.push((text(&receipt["receipt_id"]).into(), request));
        self.app.settle(&self.id).await;
        Some(receipt)
    }

    async fn present(
        &self,
        receipt_id: &str,
        credential: impl Fn(&Email) -> Value,
    ) -> Option<Answer> {
        let email =
            self.app.smtp().received().into_iter().find(|it| it.receipt_id() == receipt_id)?;
        let request = &self.asked.iter().find(|it| it.0 == receipt_id)?.1;
        let about = json!({"flow": request["flow"], "scope": request["scope"]});
        Some(self.app.post(REDEEM, merged(about, credential(&email))).await)
    }

    fn credential(&self, email: &Email, by_link: bool) -> Value {
        match email.find_link().filter(|_| by_link) {
            Some(_) => json!({"token": email.token()}),
            None => json!({"user_id": self.id, "code": email.code()}),
        }
    }

    async fn live_a_little(&mut self) {
        let (app, id) = (self.app, self.id.clone());
        let wanted = format!("{id}.new@acme.test");
        let newest = self.asked.last().map(|it| it.0.clone());
        match (self.random.random_range(0..20), newest) {
            (0..=2, Some(receipt_id)) => {
                for n in 0..self.random.random_range(2..7) {
                    self.present(
                        &receipt_id,
                        |_| json!({"user_id": id, "code": format!("{n:06}")}),
                    )
                    .await;
                }
            }
            (3, Some(receipt_id)) => {
                drop(self.present(&receipt_id, |it| self.credential(it, true)).await)
            }
            (4 | 5, Some(receipt_id)) => drop(
                app.post("/v1/feedback", json!({"receipt_id": receipt_id, "type": "bounced"}))
                    .await,
            ),
            (6, _) => drop(app.post("/v1/suppressions", json!({"email": address_of(&id)})).await),
            (7, _) => drop(app.revoke(&id, json!({})).await),
            (8, _) => {
                drop(app.update(&id, json!({"email": format!("{id}.moved@acme.test")})).await)
            }
            (9, _) => {
                drop(app.put(&format!("/v1/users/{id}-rival"), json!({"email": wanted})).await)
            }
            (10, _) => {
                drop(app.update(&id, json!({"suspended": self.random.random_bool(0.3)})).await)
            }
            _ => {
                let kinds = [
                    json!({"flow": VERIFICATION}),
                    json!({"flow": RESET}),
                    json!({"flow": CHANGE, "new_email": wanted}),
                    json!({"flow": STEP_UP, "scope": (["a", "b"].choose(&mut self.random))}),
                ];
                let method = ["link", "code", "code", "both"].choose(&mut self.random);
                let common = json!({"user_id": id, "method": method, "redirect_url": LANDING});
                let request = merged(common, kinds.choose(&mut self.random).unwrap().clone());
                for _ in 0..self.random.random_range(1..4) {
                    self.ask(request.clone()).await;
                }
            }
        }
    }

    /// Returns what was advised, and whether it had to wait.
    async fn follow_advice(&mut self) -> Option<(String, bool)> {
        self.app.settle(&self.id).await;
        let timeline = self.app.timeline(&self.id).await;
        let advice = timeline["advice"].as_array().unwrap().choose(&mut self.random)?;
        let (action, mut receipt_id) =
            (text(&advice["action"]), text(&advice["receipt_id"]).to_owned());
        let told = format!("{}: {advice}, after {}", self.id, timeline["summary"]);
        let not_before = advice["not_before"].as_str().map(|_| time(&advice["not_before"]));
        let wait = not_before
            .and_then(|at| Duration::try_from(at.duration_since(jiff::Timestamp::now())).ok());
        tokio::time::sleep(wait.unwrap_or_default()).await;
        if action == "lift_block" {
            for block in column(&timeline["suppressions"], "id") {
                self.app.delete(&format!("/v1/suppressions/{}", text(&block))).await;
            }
        }
        if action == "lift_block" || action == "ask_again" {
            let request = self.asked.iter().find(|it| it.0 == receipt_id).expect(&told).1.clone();
            let receipt = self.ask(request).await.expect(&told);
            assert_eq!(receipt["decision"], "queued", "{told}");
            receipt_id = text(&receipt["receipt_id"]).into();
        }
        let used = self
            .present(&receipt_id, |it| self.credential(it, action != "use_code"))
            .await
            .expect(&told);
        assert_eq!(used.status, 200, "{told}: {}", used.body);
        Some((action.into(), not_before.is_some()))
    }
}

#[tokio::test]
async fn whatever_is_advised_works() {
    let app = App::with(LIMITS).await;
    let life = async |seed: u64| {
        let (id, random) = (format!("p{seed}"), StdRng::seed_from_u64(seed));
        app.create(&id, json!({"verified": seed.is_multiple_of(2)})).await;
        let (mut person, mut followed) =
            (Person { app: &app, id, random, asked: Vec::new() }, Vec::new());
        for _ in 0..3 {
            for _ in 0..4 {
                person.live_a_little().await;
            }
            followed.extend(person.follow_advice().await);
        }
        followed
    };
    let followed = stream::iter(0..40).map(life).buffer_unordered(8).concat().await;
    println!(
        "{} followed, of which {} waited",
        followed.len(),
        followed.iter().filter(|it| it.1).count()
    );
    assert_eq!(
        followed.iter().map(|it| it.0.as_str()).collect::<BTreeSet<_>>(),
        ["ask_again", "lift_block", "use_code", "use_link"].into()
    );
}
