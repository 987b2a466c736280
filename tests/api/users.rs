//! Creating, changing and finding users.

use crate::harness::*;

#[tokio::test]
async fn put_creates_then_changes_only_what_it_names() {
    let app = App::start().await;
    app.get("/v1/users/ann").await.problem(404, "not_found");
    let created = app.create("ann", PLAIN).await;
    assert_eq!(created["user_id"], "ann");
    assert_eq!(created["email"], "ann@acme.test");
    assert_eq!(created["state"], "unverified");
    assert!(created["verified_at"].is_null() && created["pending_email"].is_null());
    assert_eq!(app.update("ann", json!({})).await, created);

    let verified = app.update("ann", json!({"verified": true})).await;
    assert_eq!(verified["state"], "verified");
    assert!(time(&verified["verified_at"]) >= time(&created["created_at"]));
    assert_eq!(app.update("ann", json!({"verified": true})).await, verified);
    assert_eq!(app.user("ann").await, verified);
    assert_eq!(app.count_events("user_verified").await, 1);
    assert_eq!(app.update("ann", json!({"verified": false})).await["state"], "unverified");
}

#[tokio::test]
async fn a_new_address_unverifies_and_revokes_but_a_new_spelling_does_not() {
    let app = App::start().await;
    app.create_verified("ann").await;
    let reset = app.send(RESET, "ann", PLAIN).await;
    assert_eq!(app.update("ann", json!({"email": "ANN@acme.test"})).await["state"], "verified");
    assert_eq!(app.token_state(reset.receipt_id()).await, "live");

    assert_eq!(app.update("ann", json!({"email": "new@acme.test"})).await["state"], "unverified");
    assert_eq!(app.token_state(reset.receipt_id()).await, "revoked");
    assert_eq!(app.count_events("email_changed").await, 1);

    let before = app.count_events("user_verified").await;
    let moved = app.update("ann", json!({"email": "newer@acme.test", "verified": true})).await;
    assert_eq!(moved["state"], "verified");
    assert_eq!(app.count_events("user_verified").await, before + 1);
    app.create("bob", json!({"email": "ann@acme.test"})).await;
}

#[tokio::test]
async fn lifting_a_suspension_restores_the_earlier_state() {
    let app = App::start().await;
    for (user_id, verified) in [("ann", true), ("bob", false)] {
        let before = app.create(user_id, json!({"verified": verified})).await;
        for _ in 0..2 {
            assert_eq!(app.update(user_id, json!({"suspended": true})).await["state"], "suspended");
        }
        assert_eq!(app.update(user_id, json!({"suspended": false})).await, before);
    }
    assert_eq!(app.count_events("user_suspended").await, 2);
    assert_eq!(app.count_events("user_unsuspended").await, 2);
}

#[tokio::test]
async fn a_taken_address_names_its_holder_and_changes_nothing() {
    let app = App::start().await;
    app.create("ann", PLAIN).await;
    let bob = app.create("bob", PLAIN).await;
    let taken = json!({"email": "Ann@acme.test"});
    for answer in [
        app.put("/v1/users/bob", merged(taken.clone(), json!({"suspended": true}))).await,
        app.put("/v1/users/new", taken.clone()).await,
        app.ask(VERIFICATION, "new", taken.clone()).await,
    ] {
        let problem = answer.problem(409, "email_taken");
        assert_eq!(problem["holder_user_id"], "ann");
        assert_eq!(problem["holder_state"], "unverified");
        assert!(!answer.body.contains("@acme.test"));
    }
    assert_eq!(app.user("bob").await, bob);
    app.get("/v1/users/new").await.is(404);
}

#[tokio::test]
async fn lookup_finds_a_user_by_normalized_address() {
    let app = App::start().await;
    let ann = app.create("ann", PLAIN).await;
    let lookup = |email| app.post("/v1/users/lookup", json!({"email": email}));
    assert_eq!(lookup(" ANN@acme.test ").await.json(200), ann);
    lookup("ann+tag@acme.test").await.problem(404, "not_found");
}

#[tokio::test]
async fn an_id_may_be_an_integer_or_any_text_that_survives_a_path() {
    let app = App::start().await;
    let ids = [
        json!(42),
        json!(u64::MAX),
        json!("auth0|5f7c 8e"),
        json!("é".repeat(255)),
        json!("a'; --+b"),
    ];
    for (index, id) in ids.into_iter().enumerate() {
        let expected = id.as_str().map_or(id.to_string(), str::to_owned);
        let body =
            json!({"flow": VERIFICATION, "user_id": id, "email": format!("u{index}@acme.test")});
        assert_eq!(app.post(AUTH_EMAILS, body).await.json(201)["user_id"], expected);
        assert_eq!(app.user(&expected).await["user_id"], expected);
    }
}

#[tokio::test]
async fn an_id_that_would_not_survive_a_path_or_a_log_is_refused() {
    let app = App::start().await;
    let long = "x".repeat(256);
    app.post(AUTH_EMAILS, json!({"flow": VERIFICATION, "user_id": 1.5})).await.blames("user_id");
    for id in ["a%2Fb", "a%40b", "a%25b", "a%0Ab", "%FF", &long] {
        app.put(&format!("/v1/users/{id}"), json!({"email": "ann@acme.test"}))
            .await
            .blames("user_id");
    }
}

#[tokio::test]
async fn of_racing_creations_one_wins() {
    let app = App::start().await;
    let same_id = race(16, |_| app.put("/v1/users/ann", json!({"email": "ann@acme.test"}))).await;
    assert_eq!((count_status(&same_id, 201), count_status(&same_id, 200)), (1, 15));
    let same_address =
        race(16, |n| app.put(&format!("/v1/users/{n}"), json!({"email": "one@acme.test"}))).await;
    assert_eq!((count_status(&same_address, 201), count_status(&same_address, 409)), (1, 15));
}

#[tokio::test]
async fn two_users_swapping_addresses_at_once_are_both_refused() {
    let app = App::start().await;
    let ids = ["ann", "bob"];
    for id in ids {
        app.create(id, PLAIN).await;
    }
    let swap = |n: usize| {
        app.put(&format!("/v1/users/{}", ids[n % 2]), json!({"email": address_of(ids[1 - n % 2])}))
    };
    for answer in race(16, swap).await {
        answer.problem(409, "email_taken");
    }
}
