use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{assert_alike, rows};
use crate::harness::*;

const WITHOUT_THE_SHORT_PATH: &str = "
    ALTER FUNCTION counterfoil.vN_queue_plain_emails RENAME TO only_count;
    CREATE FUNCTION counterfoil.vN_queue_plain_emails(emails jsonb, clients jsonb) RETURNS json
    LANGUAGE sql AS $$ SELECT counterfoil.only_count('[]', clients) $$";

/// Sends each statement twice, as a lost connection would, and notes what the short path wrote.
const REPEATING_THE_SHORT_PATH: &str = "
    CREATE TABLE short_emails (written json);
    ALTER FUNCTION counterfoil.vN_queue_plain_emails RENAME TO once;
    CREATE FUNCTION counterfoil.vN_queue_plain_emails(emails jsonb, clients jsonb) RETURNS json LANGUAGE plpgsql AS $$
    DECLARE answer jsonb := counterfoil.once(emails, clients);
    BEGIN
        IF answer->'written' <> '[]' THEN
            INSERT INTO counterfoil.short_emails VALUES (answer->'written'->0);
            answer := jsonb_set(answer, '{written}', (counterfoil.once(emails, '[]')->'written')::jsonb);
        END IF;
        RETURN answer;
    END $$";

/// Few people share few addresses, of which some share a mailbox.
fn request(random: &mut StdRng, group: usize) -> Value {
    let tag = ["", "", "+a", "+b"].choose(random).unwrap();
    let email = format!("Person{group}-{}{tag}@acme.test", random.random_range(0..2));
    let link = format!("{LANDING}?token={}", random.random_range(0..3));
    let kinds = [
        json!({"flow": VERIFICATION, "user_id": format!("user-{group}-{}", random.random_range(0..3))}),
        json!({"flow": VERIFICATION, "user_id": format!("user-{group}"), "method": "both", "locale": "de"}),
        json!({"flow": RESET, "external_link": link, "external_user_id": "7"}),
        json!({"flow": RESET, "external_link": link, "ttl_seconds": 86400}),
        json!({"flow": MAGIC, "external_code": "123456"}),
        json!({"flow": "invitation", "redirect_url": LANDING, "scope": "team", "data": {"role": 1}}),
    ];
    let client_ip = format!("192.0.2.{}", random.random_range(0..12));
    merged(kinds.choose(random).unwrap().clone(), json!({"email": email, "client_ip": client_ip}))
}

async fn history(seed: u64, limit: &str, set_up: &str) -> (App, Vec<String>) {
    let app = App::with(&[
        ("IP_LIMIT", "8/720h"),
        ("EMAIL_VERIFICATION_LIMIT", limit),
        ("PASSWORD_RESET_LIMIT", limit),
        ("EMAIL_VERIFICATION_COOLDOWN", "3h"),
        ("PASSWORD_RESET_COOLDOWN", "3h"),
        ("INVITATION_COOLDOWN", "3h"),
        // Receipts cannot be made older, so only this flow's are ever forgotten.
        ("MAGIC_LINK_COOLDOWN", "0s"),
        ("MAGIC_LINK_LIMIT", "off"),
    ])
    .await;
    app.db().run(set_up).await;
    let (mut random, mut seen) = (StdRng::seed_from_u64(seed), Vec::new());
    for step in 0..120 {
        let body = request(&mut random, step / 15);
        match random.random_range(0..20) {
            0 => drop(app.post("/v1/suppressions", json!({"email": body["email"]})).await),
            1..5 => app.db().pass("2 hours").await,
            _ => {}
        }
        let mut call = app.post("/v1/auth-emails", body);
        if random.random_bool(0.5) {
            call = call.idempotent(&random.random_range(0..60).to_string());
        }
        let answer = call.await;
        let mut body: Value = serde_json::from_str(&answer.body).unwrap();
        if body["decision"] == "queued" {
            app.delivery(text(&body["receipt_id"]), "sent").await;
        }
        // It depends on how long the run has taken.
        body["retry_after_seconds"].take();
        seen.push(format!("{} {} {body}", answer.status, answer.replayed()));
    }
    seen.extend(rows(&app).await);
    seen.push(app.metric("decision_queued").await.to_string());
    (app, seen)
}

#[tokio::test]
async fn both_paths_give_the_same_answers_and_rows() {
    let mut to_known_addresses = 0;
    for (seed, limit) in [(1, "1/1h"), (2, "2/5h"), (3, "off")] {
        let ((app, short), (_, general)) = tokio::join!(
            history(seed, limit, REPEATING_THE_SHORT_PATH),
            history(seed, limit, WITHOUT_THE_SHORT_PATH),
        );
        assert_alike(&short, &general, seed);
        assert!(app.db().count("short_emails").await >= 20, "seed {seed}");
        to_known_addresses += app.db().count("short_emails WHERE written->>1 <> '1'").await;
    }
    assert!(to_known_addresses >= 2);
}

#[tokio::test]
async fn sign_ups_that_race_for_one_mailbox_keep_to_its_limit() {
    let app = App::with(&[("EMAIL_VERIFICATION_LIMIT", "1/1h")]).await;
    let answers = race(60, |n| {
        app.ask(
            VERIFICATION,
            &format!("user-{n}"),
            json!({"email": format!("box{}+{n}@acme.test", n / 6)}),
        )
    });
    assert_eq!(count_status(&answers.await, 201), 60);
    assert_eq!(app.db().count("outbox").await, 10);
}
