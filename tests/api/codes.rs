//! Six-digit codes, and how many guesses they allow.

use crate::harness::*;

async fn send_to_ann(app: &App, flow: &str, method: &str) -> Email {
    app.send(flow, "ann", json!({"email": "ann@acme.test", "method": method})).await
}

#[tokio::test]
async fn a_code_alone_comes_without_a_link_and_is_forgiving_to_type() {
    let app = App::start().await;
    let email = send_to_ann(&app, VERIFICATION, "code").await;
    let code = email.code();
    assert!(email.find_link().is_none() && !email.html.contains("token="));
    assert!(email.html.contains(code) && !email.subject().contains(code));
    app.consume_code("ann@acme.test", &email.wrong_code(0)).await.is(400);
    app.consume_code("ANN@acme.test", &format!(" {}-{} {}\n", &code[..2], &code[2..4], &code[4..]))
        .await
        .is(200);
    assert_eq!(app.user("ann").await["state"], "verified");
    app.consume_code("ann@acme.test", code).await.is(200);
    app.consume_code("ann@acme.test", &email.wrong_code(1)).await.is(400);
}

#[tokio::test]
async fn a_wrong_code_says_nothing_about_the_account() {
    let app = App::start().await;
    let wrong = send_to_ann(&app, VERIFICATION, "code").await.wrong_code(0);
    app.create_verified("done").await;
    let unknown = app.consume_code("nobody@acme.test", &wrong).await;
    unknown.problem(400, "invalid_token");
    for email in ["ann@acme.test"; 7].into_iter().chain(["done@acme.test"]) {
        assert_eq!(app.consume_code(email, &wrong).await.appearance(), unknown.appearance());
    }
}

#[tokio::test]
async fn every_flow_takes_a_code_and_using_either_half_uses_both() {
    let app = App::start().await;
    let verification = send_to_ann(&app, VERIFICATION, "both").await;
    app.redeem_code(VERIFICATION, "ann", verification.code()).await.is(200);
    assert_eq!(app.redeem(VERIFICATION, &verification.token()).await.reason(), "used");

    let magic = send_to_ann(&app, MAGIC, "both").await;
    app.redeem(MAGIC, &magic.token()).await.is(200);
    assert_eq!(app.redeem_code(MAGIC, "ann", magic.code()).await.reason(), "used");

    let reset = send_to_ann(&app, RESET, "code").await;
    let by_address = json!({"flow": RESET, "email": "ann@acme.test", "code": reset.code()});
    assert_eq!(app.post(REDEEM, by_address).await.json(200)["user_id"], "ann");

    let change =
        app.send(CHANGE, "ann", json!({"new_email": "new@acme.test", "method": "code"})).await;
    assert_eq!(
        app.redeem_code(CHANGE, "ann", change.code()).await.json(200)["email"],
        "new@acme.test"
    );
    assert!(app.newest_email(UNDO, "ann").await.find_link().is_some());
}

#[tokio::test]
async fn a_code_is_only_for_its_own_user_and_flow() {
    let app = App::start().await;
    let email = send_to_ann(&app, RESET, "code").await;
    app.create("bob", PLAIN).await;
    app.redeem_code(RESET, "bob", email.code()).await.problem(400, "invalid_token");
    app.redeem_code(MAGIC, "ann", email.code()).await.problem(400, "invalid_token");
    assert_eq!(app.redeem_code(RESET, "nobody", email.code()).await.reason(), "unknown");
    app.consume_code("ann@acme.test", email.code()).await.is(400);
    app.redeem_code(RESET, "ann", email.code()).await.is(200);
}

#[tokio::test]
async fn of_200_concurrent_wrong_codes_five_are_compared_and_the_link_survives() {
    let app = App::with(&[("ACCOUNT_LIMIT", "off")]).await;
    let email = send_to_ann(&app, RESET, "both").await;
    let answers = race(200, |n| app.redeem_code(RESET, "ann", &email.wrong_code(n))).await;
    // On a slow machine the end of the queue may be turned away, which compares nothing.
    let reasons: Vec<_> =
        answers.iter().filter(|it| it.status != 503).map(Answer::reason).collect();
    let count = |reason| reasons.iter().filter(|it| *it == reason).count();
    assert_eq!((count("wrong_code"), count("too_many_tries")), (5, reasons.len() - 5));
    assert_eq!(app.redeem_code(RESET, "ann", email.code()).await.reason(), "too_many_tries");
    assert_eq!(app.decision(RESET, "ann", json!({"method": "both"})).await, "suppressed_cooldown");
    app.redeem(RESET, &email.token()).await.is(200);
}

#[tokio::test]
async fn the_budget_of_wrong_codes_outlasts_resends() {
    let app = App::with(&[("CODE_LIMIT", "7/24h"), ("PASSWORD_RESET_COOLDOWN", "0s")]).await;
    for compared in [5, 2, 0] {
        let email = send_to_ann(&app, RESET, "both").await;
        let answers = race(10, |n| app.redeem_code(RESET, "ann", &email.wrong_code(n))).await;
        assert_eq!(answers.iter().filter(|it| it.reason() == "wrong_code").count(), compared);
    }
    let email = send_to_ann(&app, RESET, "both").await;
    assert_eq!(app.redeem_code(RESET, "ann", email.code()).await.reason(), "too_many_tries");
    let other_flow = send_to_ann(&app, MAGIC, "code").await;
    app.redeem_code(MAGIC, "ann", other_flow.code()).await.is(200);
    app.redeem(RESET, &email.token()).await.is(200);
}

#[tokio::test]
async fn only_the_newest_code_is_compared_even_when_links_are_kept() {
    let app = App::with(&[("MAGIC_LINK_COOLDOWN", "0s"), ("MAGIC_LINK_ON_RESEND", "keep")]).await;
    let older = send_to_ann(&app, MAGIC, "both").await;
    let newer = eventually("a different code", async || {
        Some(send_to_ann(&app, MAGIC, "both").await).filter(|it| it.code() != older.code())
    })
    .await;
    assert_eq!(app.redeem_code(MAGIC, "ann", older.code()).await.reason(), "wrong_code");
    app.redeem_code(MAGIC, "ann", newer.code()).await.is(200);
}
