//! The same seeded histories go to two installations, of which one cannot take the short path.
//! Every answer and every row must be the same.

use std::collections::HashMap;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::*;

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

/// Each table that a use writes, in an order that does not depend on random values.
const ROWS: [&str; 6] = [
    "SELECT to_jsonb(u) FROM users u ORDER BY user_id",
    "SELECT to_jsonb(r) FROM auth_email_attempts r ORDER BY user_id, flow, attempt_number",
    "SELECT to_jsonb(t) - '{token_hash, code_hash}'::text[] FROM email_verification_tokens t ORDER BY created_at",
    "SELECT to_jsonb(e) - '{seq, position}'::text[] FROM events e WHERE type::text NOT LIKE 'delivery%' ORDER BY seq",
    "SELECT to_jsonb(i) - 'fingerprint' || jsonb_build_object('hours', round(extract(epoch FROM expires_at - now()) / 3600))
     FROM idempotency_records i ORDER BY key_hash",
    "SELECT jsonb_build_array(bucket, hits) FROM rate_counters ORDER BY bucket",
];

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
        for query in ROWS {
            let rows = run.app.db().client().await.query(query, &[]).await.unwrap();
            run.seen.extend(rows.iter().map(|row| row.get::<_, Value>(0).to_string()));
        }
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

    /// With each id numbered by its first appearance, and each time blanked.
    fn comparable(&self) -> Vec<String> {
        let mut ids = HashMap::new();
        let mut blanked = |word: &str| match word.trim_end_matches(['"', ' ', '=', '<', '>']) {
            id if id.parse::<uuid::Uuid>().is_ok() => {
                let next = ids.len();
                format!("<id {}>", ids.entry(id.to_owned()).or_insert(next))
            }
            time if time.parse::<jiff::Timestamp>().is_ok() => "<time>".to_owned(),
            _ => word.to_owned(),
        };
        let words = |line: &String| {
            line.split_inclusive(['"', ' ', '=', '<', '>']).map(&mut blanked).collect()
        };
        self.seen.iter().map(words).collect()
    }
}

#[tokio::test]
async fn both_paths_give_the_same_answers_and_rows() {
    for (seed, on_resend) in [(1, "supersede"), (2, "keep"), (3, "keep")] {
        let (short, general) = tokio::join!(
            Run::through(seed, on_resend, NOTING_THE_SHORT_PATH),
            Run::through(seed, on_resend, WITHOUT_THE_SHORT_PATH),
        );
        for (short, general) in short.comparable().iter().zip(&general.comparable()) {
            assert_eq!(short, general, "seed {seed}");
        }
        assert_eq!(short.seen.len(), general.seen.len());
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
