use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{assert_alike, rows};
use crate::harness::*;

const WITHOUT_THE_SHORT_PATH: &str = "
    ALTER FUNCTION counterfoil.vN_use_plain_links RENAME TO only_count;
    CREATE FUNCTION counterfoil.vN_use_plain_links(links jsonb, clients jsonb) RETURNS json
    LANGUAGE sql AS $$ SELECT counterfoil.only_count('[]', clients) $$";

/// Notes each use by the short path, which the answers must not show.
const NOTING_THE_SHORT_PATH: &str = "
    CREATE TABLE short_uses (used json);
    ALTER FUNCTION counterfoil.vN_use_plain_links RENAME TO unnoted;
    CREATE FUNCTION counterfoil.vN_use_plain_links(links jsonb, clients jsonb) RETURNS json LANGUAGE plpgsql AS $$
    DECLARE answer json := counterfoil.unnoted(links, clients);
    BEGIN
        INSERT INTO counterfoil.short_uses SELECT answer->'used' WHERE answer->>'used' IS NOT NULL;
        RETURN answer;
    END $$";

struct Run {
    app: App,
    random: StdRng,
    tokens: Vec<String>,
    seen: Vec<String>,
}

impl Run {
    async fn through(seed: u64, on_resend: &str, set_up: &str) -> Self {
        let settings = [
            ("IP_LIMIT", "7/720h"),
            ("TRUSTED_PROXY_HOPS", "1"),
            ("EMAIL_VERIFICATION_ON_RESEND", on_resend),
        ];
        let app = App::with(&[NO_COOLDOWN, &settings].concat()).await;
        app.db().run(set_up).await;
        let mut run =
            Self { app, random: StdRng::seed_from_u64(seed), tokens: Vec::new(), seen: Vec::new() };
        for person in 0..24 {
            let user_id = format!("user-{person}");
            run.tokens.clear();
            run.ask(VERIFICATION, &user_id, json!({"email": address_of(&user_id)})).await;
            for _ in 0..5 {
                run.step(&user_id).await;
            }
        }
        run.seen.extend(rows(&run.app).await);
        for metric in ["consumed", "replayed", "rejected"] {
            run.seen.push(run.app.metric(metric).await.to_string());
        }
        run
    }

    async fn ask(&mut self, flow: &str, user_id: &str, fields: Value) {
        let extra =
            [PLAIN, json!({"method": "both", "locale": "de"}), json!({"redirect_url": LANDING})];
        let fields =
            merged(merged(json!({}), fields), extra.choose(&mut self.random).unwrap().clone());
        let receipt = self.app.ask(flow, user_id, fields).await.json(201);
        if receipt["decision"] == "queued" {
            let receipt_id = text(&receipt["receipt_id"]);
            self.app.delivery(receipt_id, "sent").await;
            self.tokens.push(self.app.email(receipt_id).await.token());
        }
    }

    async fn step(&mut self, user_id: &str) {
        let app = &self.app;
        match self.random.random_range(0..20) {
            0 | 1 => self.ask(VERIFICATION, user_id, PLAIN).await,
            2 => {
                self.ask(VERIFICATION, user_id, json!({"hand_over": true, "redirect_url": LANDING}))
                    .await
            }
            3 => self.ask(RESET, user_id, PLAIN).await,
            4 => {
                self.ask(CHANGE, user_id, json!({"new_email": format!("new-{user_id}@acme.test")}))
                    .await
            }
            5 => {
                drop(app.update(user_id, json!({"suspended": self.random.random_bool(0.6)})).await)
            }
            6 => drop(app.update(user_id, json!({"verified": self.random.random_bool(0.5)})).await),
            7 => drop(app.revoke(user_id, json!({})).await),
            8 => app.db().pass("25 hours").await,
            _ => self.present().await,
        }
    }

    async fn present(&mut self) {
        let token = self.tokens.choose(&mut self.random).unwrap();
        let call = match self.random.random_range(0..8) {
            0 => self.app.consume(&forged(token)),
            1 | 2 => self.app.press(token),
            3 => self.app.consume(token),
            _ => self.app.consume(token).idempotent(&self.random.random_range(0..12).to_string()),
        };
        let client = format!("192.0.2.{}", self.random.random_range(0..8));
        let answer = call.header("x-forwarded-for", &client).await;
        let shown = format!(
            "{} {} {} {}",
            answer.status,
            answer.replayed(),
            answer.header("location"),
            answer.body
        );
        self.seen
            .push(self.tokens.iter().fold(shown, |shown, token| shown.replace(token, "<token>")));
    }
}

#[tokio::test]
async fn both_paths_give_the_same_answers_and_rows() {
    for (seed, on_resend) in [(1, "supersede"), (2, "keep"), (3, "keep")] {
        let (short, general) = tokio::join!(
            Run::through(seed, on_resend, NOTING_THE_SHORT_PATH),
            Run::through(seed, on_resend, WITHOUT_THE_SHORT_PATH),
        );
        assert_alike(&short.seen, &general.seen, seed);
        assert!(short.app.db().count("short_uses").await >= 5, "seed {seed}");
    }
}

#[tokio::test]
async fn a_link_that_races_a_resend_never_leaves_a_verified_user_with_a_live_one() {
    let app = App::with(&[NO_COOLDOWN, &[("EMAIL_VERIFICATION_ON_RESEND", "keep")]].concat()).await;
    let mut tokens = Vec::new();
    for n in 0..30 {
        tokens.push(app.sign_up(&format!("user-{n}")).await.token());
    }
    let answers = race(90, |n| match n % 3 {
        0 => app.ask(VERIFICATION, &format!("user-{}", n / 3), PLAIN),
        _ => app.consume(&tokens[n / 3]).idempotent(&(n / 3).to_string()),
    });
    assert_eq!(count_status(&answers.await, 200), 60);
    assert_eq!(app.count_events("verification_consumed").await, 30);
    assert_eq!(app.db().count("email_verification_tokens WHERE ended_at IS NULL").await, 0);
}
