//! The same seeded histories go to two installations, of which one cannot take a short path.
//! Every answer and every row must be the same.

mod emails;
mod links;

use std::collections::HashMap;

use crate::harness::*;

/// Each table that a short path writes, without its random values, and in an order that does not
/// depend on them. Times are blanked later, so the spans between them are added.
const ROWS: [&str; 10] = [
    "SELECT to_jsonb(u) FROM users u ORDER BY user_id",
    "SELECT to_jsonb(a) FROM addresses a ORDER BY normalized_email",
    "SELECT to_jsonb(a) FROM addressees a ORDER BY normalized_email",
    "SELECT (to_jsonb(r) - 'retry_after_seconds') #- '{options, sealed}' FROM auth_email_attempts r ORDER BY receipt_id",
    "SELECT to_jsonb(t) || jsonb_build_object('token_hash', length(token_hash), 'code_hash', length(code_hash),
        'life', CASE WHEN ending IS NULL THEN expires_at - created_at END, 'code_life', code_expires_at - created_at,
        'lag', created_at - (SELECT created_at FROM auth_email_attempts r WHERE r.receipt_id = t.receipt_id))
     FROM email_verification_tokens t ORDER BY receipt_id",
    "SELECT jsonb_build_array(receipt_id, priority, brand, expires_at - created_at) FROM outbox ORDER BY receipt_id",
    "SELECT jsonb_build_array(receipt_id, fingerprint, f.expires_at - created_at)
     FROM external_fingerprints f JOIN auth_email_attempts USING (receipt_id)
     WHERE f.expires_at > now() ORDER BY receipt_id",
    "SELECT to_jsonb(e) - '{seq, position}'::text[] FROM events e WHERE type::text NOT LIKE 'delivery%' ORDER BY seq",
    "SELECT to_jsonb(i) - 'fingerprint' || jsonb_build_object('hours', round(extract(epoch FROM expires_at - now()) / 3600))
     FROM idempotency_records i WHERE expires_at > now() ORDER BY key_hash",
    "SELECT jsonb_build_array(bucket, hits) FROM rate_counters ORDER BY bucket",
];

async fn rows(app: &App) -> Vec<String> {
    let (client, mut all) = (app.db().client().await, Vec::new());
    for query in ROWS {
        let rows = client.query(query, &[]).await.unwrap();
        all.extend(rows.iter().map(|row| row.get::<_, Value>(0).to_string()));
    }
    all
}

fn assert_alike(short: &[String], general: &[String], seed: u64) {
    for (short, general) in comparable(short).iter().zip(&comparable(general)) {
        assert_eq!(short, general, "seed {seed}");
    }
    assert_eq!(short.len(), general.len(), "seed {seed}");
}

/// With each id numbered by its first appearance, and each time blanked.
fn comparable(lines: &[String]) -> Vec<String> {
    const ENDS: [char; 5] = ['"', ' ', '=', '<', '>'];
    let mut ids = HashMap::new();
    let mut blanked = |word: &str| match word.trim_end_matches(ENDS) {
        id if id.parse::<uuid::Uuid>().is_ok() => {
            let next = ids.len();
            format!("<id {}>", ids.entry(id.to_owned()).or_insert(next))
        }
        time if time.parse::<jiff::Timestamp>().is_ok() => "<time>".to_owned(),
        _ => word.to_owned(),
    };
    lines.iter().map(|line| line.split_inclusive(ENDS).map(&mut blanked).collect()).collect()
}
