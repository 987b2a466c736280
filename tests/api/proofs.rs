//! Invitations and step-up codes: credentials that are redeemed once, and change no user.

use std::collections::BTreeSet;

use crate::harness::call::Call;
use crate::harness::*;

const GUEST: &str = "guest@acme.test";

fn approve(app: &App, scope: &str, code: &str) -> Call {
    app.post(REDEEM, json!({"flow": STEP_UP, "user_id": "ann", "code": code, "scope": scope}))
}

#[tokio::test]
async fn one_of_32_redeems_of_an_invitation_is_granted_with_its_scope_and_data() {
    let app = App::start().await;
    let data = json!({"role": "admin", "nul": "\u{0}", "seats": [1, 2.5]});
    let email = app.mailed(app.invite(GUEST, json!({"scope": "team:7", "data": data}))).await;
    assert!(!email.text.contains("admin") && !email.html.contains("admin"));
    let token = email.token();
    assert!(app.press(&token).await.is(303).header("location").ends_with(&token));

    let answers = race(32, |_| app.redeem(INVITATION, &token)).await;
    let (granted, refused): (Vec<_>, Vec<_>) = answers.iter().partition(|it| it.status == 200);
    assert_eq!(granted.len(), 1);
    assert!(refused.iter().all(|answer| answer.reason() == "used"));
    let grant = granted[0].json(200);
    assert_eq!((&grant["user_id"], &grant["scope"]), (&Value::Null, &json!("team:7")));
    assert_eq!(grant["data"], data);
    assert_eq!(app.db().count("users").await + app.db().count("addresses").await, 0);
}

#[tokio::test]
async fn thirty_two_requests_to_an_unknown_address_are_numbered_and_send_one_email() {
    let app = App::start().await;
    let answers = race(32, |_| app.invite(GUEST, PLAIN)).await;
    let receipts: Vec<_> = answers.iter().map(|answer| answer.json(201)).collect();
    let numbers: BTreeSet<_> =
        receipts.iter().map(|it| it["attempt_number"].as_u64().unwrap()).collect();
    assert_eq!(numbers, (1..=32).collect());
    let queued: Vec<_> = receipts.iter().filter(|it| it["decision"] == "queued").collect();
    assert_eq!((queued.len(), app.db().count("outbox").await), (1, 1));
    assert!(queued[0]["user_id"].is_null());
}

#[tokio::test]
async fn no_credential_works_in_another_flow_or_scope() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let fields = |scope| json!({"scope": scope, "method": "both", "redirect_url": LANDING});
    let payout = app.send(STEP_UP, "ann", fields("payout:1")).await;
    let other = app.send(STEP_UP, "ann", fields("payout:2")).await;
    let by_link =
        |scope| app.post(REDEEM, json!({"flow": STEP_UP, "token": payout.token(), "scope": scope}));

    for flow in [MAGIC, RESET, INVITATION, "account_deletion"] {
        assert_eq!(app.redeem(flow, &payout.token()).await.reason(), "wrong_flow");
    }
    app.consume(&payout.token()).await.is(400);
    assert_eq!(app.redeem_code(MAGIC, "ann", payout.code()).await.reason(), "unknown");
    assert_eq!(by_link("payout:2").await.reason(), "scope_mismatch");
    assert_eq!(approve(&app, "payout:3", payout.code()).await.reason(), "unknown");
    if payout.code() != other.code() {
        assert_eq!(approve(&app, "payout:2", payout.code()).await.reason(), "wrong_code");
    }
    app.redeem(STEP_UP, &payout.token()).await.blames("scope");

    by_link("payout:1").await.is(200);
    approve(&app, "payout:2", other.code()).await.is(200);
}

#[tokio::test]
async fn wrong_codes_that_are_spread_over_scopes_stop_at_the_code_limit() {
    let app = App::with(&[("CODE_LIMIT", "6/1h")]).await;
    app.create_verified("ann").await;
    let mut emails = Vec::new();
    for n in 0..10 {
        emails.push(app.send(STEP_UP, "ann", json!({"scope": n.to_string()})).await);
    }
    let answers = race(10, |n| approve(&app, &n.to_string(), &emails[n].wrong_code(0))).await;
    assert_eq!(answers.iter().filter(|it| it.reason() == "wrong_code").count(), 6);
    assert_eq!(approve(&app, "0", emails[0].code()).await.reason(), "too_many_tries");
}

#[tokio::test]
async fn an_invitation_names_only_a_user_who_has_verified_the_address() {
    let app = App::start().await;
    let token = app.mailed(app.invite(GUEST, PLAIN)).await.token();
    app.create("squatter", json!({"email": GUEST})).await;
    assert!(app.inspect(INVITATION, &token).await.json(200)["user_id"].is_null());
    assert!(app.receipts("squatter").await.is_empty());
    app.delete("/v1/users/squatter").await.is(204);

    app.create("owner", json!({"email": GUEST, "verified": true})).await;
    let grant = app.redeem(INVITATION, &token).await.json(200);
    assert_eq!((&grant["user_id"], &grant["newly_verified"]), (&json!("owner"), &json!(false)));
    assert_eq!(app.receipts("owner").await.len(), 1);
}

#[tokio::test]
async fn two_teams_invite_one_address_and_revoking_one_leaves_the_other() {
    let app = App::start().await;
    let mut emails = Vec::new();
    for scope in ["team:1", "team:2", "team:3"] {
        emails.push(app.mailed(app.invite(GUEST, json!({"scope": scope}))).await);
    }
    let revoke = format!("/v1/receipts/{}/revoke", emails[0].receipt_id());
    for revoked in [1, 0] {
        assert_eq!(app.post(&revoke, json!({})).await.json(200), json!({"revoked": revoked}));
    }
    assert_eq!(app.redeem(INVITATION, &emails[0].token()).await.reason(), "revoked");
    app.redeem(INVITATION, &emails[1].token()).await.is(200);
    let summary = prose(&app.address_timeline(GUEST).await["summary"]);
    assert!(summary.contains("“team:2”: The newest was used"), "{summary}");
    assert!(summary.contains("“team:3”: The one to use"), "{summary}");
    app.redeem(INVITATION, &emails[2].token()).await.is(200);
}

#[tokio::test]
async fn the_cooldown_holds_back_only_a_repeat_and_the_limit_is_hard() {
    let app = App::with(&[("STEP_UP_LIMIT", "3/1h")]).await;
    app.create_verified("ann").await;
    let paying = |scope, action| json!({"scope": scope, "variables": {"action": action}});
    for (fields, decision) in [
        (paying("a", "Pay 1"), "queued"),
        (paying("a", "Pay 1"), "suppressed_cooldown"),
        (paying("b", "Pay 1"), "queued"),
        (paying("b", "Pay 2"), "queued"),
        (paying("c", "Pay 3"), "suppressed_rate_limit"),
    ] {
        let receipt = app.ask(STEP_UP, "ann", fields).await.json(201);
        assert_eq!(receipt["decision"], decision);
        if decision == "queued" {
            app.delivery(text(&receipt["receipt_id"]), "sent").await;
        }
    }
}

#[tokio::test]
async fn a_request_sets_its_own_lifetime() {
    let app = App::start().await;
    let email = app.mailed(app.invite(GUEST, json!({"ttl_seconds": 7200}))).await;
    assert!(email.text.contains("2 hours"), "{}", email.text);
    app.db().pass("121 minutes").await;
    assert_eq!(app.redeem(INVITATION, &email.token()).await.reason(), "expired");
}

#[tokio::test]
async fn a_strangers_variables_stay_text_and_hold_no_link() {
    let app = App::start().await;
    let variables = json!({"inviter": "<b>Eve</b> at evil.example/x", "team": "T".repeat(200)});
    let email = app.mailed(app.invite(GUEST, json!({"variables": variables}))).await;
    for part in [email.subject(), &email.text, &email.html] {
        assert!(!part.contains("evil.example") && !part.contains(&"T".repeat(81)), "{part}");
    }
    assert!(email.text.contains("<b>Eve</b>") && !email.html.contains("<b>Eve"));

    app.create_verified("ann").await;
    let action = "Pay ".repeat(49) + "now";
    let fields = json!({"scope": "a", "variables": {"action": action}});
    assert!(app.send(STEP_UP, "ann", fields).await.text.contains(&action));
}
